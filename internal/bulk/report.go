package bulk

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Report says what became of each row, and how far the orders have come.
type Report struct {
	ID        string   `json:"id"` // empty for a dry run
	Workspace string   `json:"workspace"`
	Item      string   `json:"item"`
	Version   string   `json:"version"`
	Key       string   `json:"key"`
	Rows      []Row    `json:"rows"`
	Notes     []string `json:"notes,omitempty"` // of the rows that are no orders
}

// An Outcome says whether a row's key had a live stack already.
type Outcome string

// The outcomes. A new row is ordered, and a changed one is updated if the order says so.
const (
	New       Outcome = "new"
	Unchanged Outcome = "unchanged"
	Changed   Outcome = "changed"
)

// A Row is one row of the file.
type Row struct {
	Number  int     `json:"number"`
	Key     string  `json:"key"`
	Outcome Outcome `json:"outcome"`
	StackID string  `json:"stack_id,omitempty"`

	// Of a row that is not new, as things stood when the file came.
	Changed     []string              `json:"changed,omitempty"` // the inputs that differ from its stack's
	StackStatus lifecycle.StackStatus `json:"stack_status,omitempty"`

	// Values are the inputs of a new row, or those that differ. Only a dry run has them.
	Values []lifecycle.InputChange `json:"-"`

	// Of a row that is ordered or updated.
	RunID   string              `json:"run_id,omitempty"`
	Status  lifecycle.RunStatus `json:"-"`
	Message string              `json:"-"`
}

// NeedsUpdate reports whether a row has a stack that differs from it, or has failed.
func (r Row) NeedsUpdate() bool {
	return r.Outcome == Changed || r.StackStatus == lifecycle.StackFailed
}

// Get returns a bulk order's report, with the status of each row's run.
func (s *Service) Get(ctx context.Context, actor access.Actor, id string) (Report, error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return Report{}, err
	}
	row, err := s.db.GetBulkOrder(ctx, actor.TenantID, id)
	if err != nil && !store.IsMissing(err) {
		return Report{}, fmt.Errorf("read the bulk order: %w", err)
	}
	if err != nil || !reach.Has(row.WorkspaceID) {
		return Report{}, fault.New(fault.NotFound, "There is no bulk order with the id %.80q.", id)
	}
	var report Report
	if err := json.Unmarshal(row.Report, &report); err != nil {
		return Report{}, fmt.Errorf("read the bulk order's report: %w", err)
	}
	runs, err := s.db.ListRunStatuses(ctx, actor.TenantID, row.RunIds)
	if err != nil {
		return Report{}, fmt.Errorf("read the bulk order's runs: %w", err)
	}
	byID := make(map[string]db.ListRunStatusesRow, len(runs))
	for _, run := range runs {
		byID[run.ID] = run
	}
	for i, r := range report.Rows {
		report.Rows[i].Status = lifecycle.RunStatus(byID[r.RunID].Status)
		report.Rows[i].Message = byID[r.RunID].Message
	}
	return report, nil
}

// Progress counts the rows by their run's status, and reports whether all those runs have ended.
func (r Report) Progress() (counts map[string]int, done bool) {
	counts = map[string]int{}
	done = true
	for _, row := range r.Rows {
		if row.Status != "" {
			counts[string(row.Status)]++
			done = done && row.Status.IsDone()
		}
	}
	return counts, done
}
