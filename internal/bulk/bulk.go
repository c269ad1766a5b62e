// Package bulk orders one stack for each row of a spreadsheet.
package bulk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/sheet"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Service takes bulk orders.
type Service struct {
	db     *store.Store
	stacks *stack.Service
	turns  *budget.Budget // of long sheets, each of which keeps a connection and a processor for many seconds
}

// NewService returns a Service.
func NewService(db *store.Store, stacks *stack.Service) *Service {
	return &Service{db: db, stacks: stacks, turns: budget.New(max(1, db.Connections()/4), 1, 0)}
}

// An Order asks for one stack for each row of a CSV file or a workbook.
type Order struct {
	Workspace string
	Item      string
	Version   string
	Sheet     string   // of a workbook; by default the one with headings
	Key       string   // the heading of the column that tells the rows apart
	Ignore    []string // headings of columns that are no inputs
	Update    bool     // the stacks of changed rows are updated, and failed ones are tried again
	DryRun    bool
	File      io.Reader
}

// Order checks every row, and then starts their runs in one transaction: all, or none.
// A row's stack is named ITEM-KEY, which is how the row is known when it comes again.
func (s *Service) Order(ctx context.Context, actor access.Actor, o Order) (Report, error) {
	check, err := s.stacks.NewOrderCheck(ctx, actor, o.Workspace, o.Item, o.Version)
	if err != nil {
		return Report{}, err
	}
	file, err := io.ReadAll(o.File)
	if err != nil {
		return Report{}, err
	}
	turn := s.turns.For(actor.TenantID)
	defer turn.Release()
	if isLong(file) {
		if err := turn.Need(ctx, 1); err != nil {
			return Report{}, err
		}
	}
	lastKey, err := s.db.LastBulkKey(ctx, actor.TenantID, check.Workspace.ID, o.Item)
	if err != nil && !store.IsMissing(err) {
		return Report{}, fmt.Errorf("read the last bulk order: %w", err)
	}
	l, err := readLayout(file, o, lastKey, &check.Version.Schema)
	if err != nil {
		return Report{}, err
	}
	rows, err := checkRows(ctx, l, check)
	if err != nil {
		return Report{}, err
	}
	report := Report{Workspace: check.Workspace.Name, Item: o.Item, Version: check.Version.Name, Key: l.Headings[l.key], Notes: l.notes}
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) (err error) {
		if err := tx.LockName(ctx, actor.TenantID, "bulk/"+check.Workspace.ID+"/"+o.Item); err != nil {
			return fmt.Errorf("lock the item's bulk orders: %w", err)
		}
		report.Rows, err = s.compareRows(ctx, tx, actor, o.Item, l.inputs, rows)
		if err != nil {
			return err
		}
		batch := stack.Batch{ID: store.NewID("blk"), DryRun: o.DryRun}
		if o.Update {
			if err := s.updateRows(ctx, tx, actor, batch, rows, report.Rows); err != nil {
				return err
			}
		}
		if err := s.orderRows(ctx, tx, actor, batch, rows, report.Rows); err != nil {
			return err
		}
		if o.DryRun {
			return nil
		}
		report.ID = batch.ID
		return saveReport(ctx, tx, actor, check.Workspace.ID, report)
	})
	if err != nil {
		return Report{}, err
	}
	if o.DryRun {
		return report, nil
	}
	return s.Get(ctx, actor, report.ID)
}

func isLong(file []byte) bool {
	const lines, size = 100, 64 << 10
	return sheet.IsWorkbook(file) || len(file) > size || bytes.Count(file, []byte("\n")) > lines || bytes.Count(file, []byte("\r")) > lines
}

// compareRows holds each row against the live stack that has its name, if there is one.
func (s *Service) compareRows(ctx context.Context, tx *store.Tx, actor access.Actor, item string, inputs []string, rows []checkedRow) ([]Row, error) {
	orders := make([]stack.CheckedOrder, len(rows))
	for i, row := range rows {
		orders[i] = row.order
	}
	namesakes, err := s.stacks.FindNamesakes(ctx, tx, actor, orders, inputs)
	if err != nil {
		return nil, err
	}
	var faults fault.Fields
	results := make([]Row, len(rows))
	for i, row := range rows {
		results[i] = Row{Number: row.number, Key: row.key, Outcome: New, Values: row.order.Inputs()}
		existing := namesakes[i]
		if existing == nil {
			continue
		}
		path := fmt.Sprintf("row %d", row.number)
		switch {
		case existing.Item != item:
			faults.Add(path, "would be named %q, but a stack of the item %s already has that name", row.name, existing.Item)
		case existing.Name != row.name:
			faults.Add(path, "has a key that differs only in letter case from that of the stack %q", existing.Name)
		}
		results[i].StackID = existing.ID
		results[i].StackStatus = existing.Status
		results[i].Changed = existing.Changed
		results[i].Values = existing.Changes
		rows[i].update = existing.Update
		results[i].Outcome = Unchanged
		if len(existing.Changed) > 0 {
			results[i].Outcome = Changed
		}
	}
	return results, faults.Err()
}

// updateRows starts a run for each row that needs one, or says of all that cannot have one why not.
func (s *Service) updateRows(ctx context.Context, tx *store.Tx, actor access.Actor, batch stack.Batch, rows []checkedRow, results []Row) (err error) {
	if err := tx.LockName(ctx, actor.TenantID, "bulk updates"); err != nil { // two sheets may have the same stacks in another order
		return fmt.Errorf("lock the tenant's bulk updates: %w", err)
	}
	var faults fault.Fields
	for i, row := range rows {
		if !results[i].NeedsUpdate() {
			continue
		}
		results[i].RunID, err = s.stacks.UpdateIn(ctx, tx, actor, batch, row.update)
		if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
			faults.Add(fmt.Sprintf("row %d", row.number), "cannot be updated: %s", refusal.Message)
		} else if err != nil {
			return err
		}
	}
	return faults.Err()
}

// orderRows orders the new rows, and fills in their results.
func (s *Service) orderRows(ctx context.Context, tx *store.Tx, actor access.Actor, batch stack.Batch, rows []checkedRow, results []Row) error {
	var newRows []int
	var orders []stack.CheckedOrder
	for i, row := range rows {
		if results[i].Outcome == New {
			newRows = append(newRows, i)
			orders = append(orders, row.order)
		}
	}
	created, err := s.stacks.CreateAll(ctx, tx, actor, batch, orders)
	if err != nil {
		return explainFailure(err, rows[newRows[len(created)]])
	}
	for i, made := range created {
		results[newRows[i]].StackID = made.StackID
		results[newRows[i]].RunID = made.RunID
	}
	return nil
}

func saveReport(ctx context.Context, tx *store.Tx, actor access.Actor, workspaceID string, report Report) error {
	row := db.CreateBulkOrderParams{TenantID: actor.TenantID, ID: report.ID, WorkspaceID: workspaceID, Requester: actor.Person(), Announced: announcedDone}
	for _, r := range report.Rows {
		if r.RunID != "" {
			row.RunIds = append(row.RunIds, r.RunID)
			row.Announced = ""
		}
	}
	encoded, err := json.Marshal(report)
	if err != nil {
		return fmt.Errorf("encode the report: %w", err)
	}
	row.Report = encoded
	return tx.CreateBulkOrder(ctx, row)
}

func explainFailure(err error, row checkedRow) error {
	if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
		return fault.New(refusal.Code, "No row was ordered, because of row %d: %s", row.number, refusal.Message)
	}
	if stack.IsNameTaken(err) {
		return fault.New(fault.NameTaken, "No row was ordered, because another request has just created a stack named %q. Send the file again.", row.name)
	}
	return err
}
