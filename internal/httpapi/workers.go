package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/pool"
)

// ListWorkers implements GET /v1/workers.
func (s *Server) ListWorkers(ctx context.Context, r api.ListWorkersRequestObject) (api.ListWorkersResponseObject, error) {
	list, err := s.Workers.List(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListWorkers200JSONResponse{Items: each(list.Items, toWorker), NextCursor: list.Next}, err
}

func toWorker(w pool.Worker) api.Worker {
	return api.Worker{
		ID: w.ID, Host: w.Host, Pool: w.Pool, Status: api.WorkerStatus(w.Status),
		Slots: w.Slots, Busy: w.Busy, Runs: w.Runs, StartedAt: w.StartedAt, SeenAt: w.SeenAt,
	}
}
