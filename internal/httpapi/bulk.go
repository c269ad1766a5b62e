package httpapi

import (
	"bytes"
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/bulk"
)

// OrderInBulk implements POST /v1/bulk-orders.
func (s *Server) OrderInBulk(ctx context.Context, r api.OrderInBulkRequestObject) (api.OrderInBulkResponseObject, error) {
	p := r.Params
	report, err := s.Bulk.Order(ctx, actorOf(ctx), bulk.Order{
		Workspace: p.Workspace, Item: p.Item, Version: orZero(p.Version), Key: orZero(p.Key), Ignore: orZero(p.Ignore), DryRun: orZero(p.DryRun),
		Sheet: orZero(p.Sheet), Update: orZero(p.Update), File: r.Body,
	})
	return api.OrderInBulk202JSONResponse(toBulkOrder(report)), err
}

// GetBulkOrder implements GET /v1/bulk-orders/{id}.
func (s *Server) GetBulkOrder(ctx context.Context, r api.GetBulkOrderRequestObject) (api.GetBulkOrderResponseObject, error) {
	report, err := s.Bulk.Get(ctx, actorOf(ctx), r.ID)
	return api.GetBulkOrder200JSONResponse(toBulkOrder(report)), err
}

// GetEmptySheet implements GET /v1/catalog/{item}/versions/{version}/sheet.
func (s *Server) GetEmptySheet(ctx context.Context, r api.GetEmptySheetRequestObject) (api.GetEmptySheetResponseObject, error) {
	version, err := s.Catalog.Version(ctx, actorOf(ctx), r.Item, r.Version)
	if err != nil {
		return nil, err
	}
	file, err := bulk.EmptySheet(&version.Schema)
	return api.GetEmptySheet200ApplicationVndOpenxmlformatsOfficedocumentSpreadsheetmlSheetResponse{
		Body: bytes.NewReader(file), ContentLength: int64(len(file)),
	}, err
}

func toBulkOrder(r bulk.Report) api.BulkOrder {
	b := api.BulkOrder{ID: r.ID, Workspace: r.Workspace, Item: r.Item, Version: r.Version, Key: r.Key, Notes: r.Notes, Rows: each(r.Rows, func(row bulk.Row) api.BulkRow {
		return api.BulkRow{
			Row: row.Number, Key: row.Key, Outcome: api.RowOutcome(row.Outcome), Changed: row.Changed, Values: each(row.Values, toInputChange),
			StackID: row.StackID, StackStatus: api.StackStatus(row.StackStatus), RunID: row.RunID, Status: api.RunStatus(row.Status), Message: row.Message,
		}
	})}
	b.Progress, b.Done = r.Progress()
	return b
}
