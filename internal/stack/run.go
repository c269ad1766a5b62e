package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Run is one action on one stack.
type Run struct {
	ID            string
	StackID       string
	Action        Action
	Preview       bool
	Scheduled     bool
	Coordinates   bool
	Denied        bool   // by a policy
	Applied       bool   // its apply has started, so the stack has its inputs
	RootID        string // of the topmost run that coordinates it
	Path          string // its component's address from there
	Version       string
	Status        RunStatus
	Message       string
	WaitingReason string // set by GetRun alone
	PlanDigest    string
	Changes       plan.Changes
	Leftovers     Leftovers
	RequestedBy   string
	RequestedFor  string
	PreapprovedBy string
	ApprovedBy    string
	ApprovedFor   string
	CreatedAt     time.Time
	ExpiresAt     *time.Time // of a plan that needs approval, until it is applied
	FinishedAt    *time.Time
}

// Done reports whether the run has ended.
func (r Run) Done() bool { return isDone(r.Status) }

// GetRun returns a run, and for a queued one why it waits.
func (s *Service) GetRun(ctx context.Context, actor tenant.Actor, id string) (Run, error) {
	row, err := runRow(ctx, s.db.Queries, actor, id)
	if err != nil {
		return Run{}, err
	}
	run, err := s.toRun(row)
	if err == nil && run.Status == Queued {
		run.WaitingReason, err = s.explainWait(ctx, row)
	}
	return run, err
}

// ListRuns returns a stack's runs, newest first.
func (s *Service) ListRuns(ctx context.Context, actor tenant.Actor, stackID string, page store.Page) (store.List[Run], error) {
	if _, err := s.stackRow(ctx, actor, tenant.View, stackID); err != nil {
		return store.List[Run]{}, err
	}
	rows, err := s.db.ListRuns(ctx, actor.TenantID, stackID, page.Cursor, page.Rows())
	if err != nil {
		return store.List[Run]{}, fmt.Errorf("list runs: %w", err)
	}
	return store.NewList(page, rows, func(row db.Run) string { return row.ID }, s.toRun)
}

// RunIn returns a run within the caller's transaction.
func (s *Service) RunIn(ctx context.Context, tx *store.Tx, actor tenant.Actor, id string) (Run, error) {
	row, err := runRow(ctx, tx.Queries, actor, id)
	if err != nil {
		return Run{}, err
	}
	return s.toRun(row)
}

// runRow returns a run's row if the actor can view it.
func runRow(ctx context.Context, q *db.Queries, actor tenant.Actor, id string) (db.Run, error) {
	row, err := q.GetRun(ctx, actor.TenantID, id)
	return row, seen(actor, row.WorkspaceID, err, "run", id)
}

func (s *Service) toRun(row db.Run) (run Run, err error) {
	run = Run{
		ID: row.ID, StackID: row.StackID, Action: row.Action, Version: row.Version, Status: row.Status, Message: row.Message,
		PlanDigest: row.PlanDigest, RequestedBy: row.RequestedBy, RequestedFor: row.RequestedFor, ApprovedBy: row.ApprovedBy, ApprovedFor: row.ApprovedFor,
		Preview: row.Preview, Scheduled: row.Scheduled, PreapprovedBy: row.PreapprovedBy, Coordinates: row.Coordinates, RootID: row.RootID, Path: row.Path,
		Applied: row.ApplyStartedAt != nil, Denied: row.Denied, CreatedAt: row.CreatedAt, FinishedAt: row.FinishedAt,
	}
	if row.Status == AwaitingApproval || row.Status == Queued {
		run.ExpiresAt = row.ExpiresAt
	}
	if run.Changes, err = changesOf(row); err != nil {
		return run, err
	}
	leftovers, err := s.leftovers(row)
	run.Leftovers = leftovers.Shown
	return run, err
}

func changesOf(row db.Run) (changes plan.Changes, err error) {
	err = json.Unmarshal(row.Changes, &changes)
	return changes, err
}

func (s *Service) runInputs(row db.Run) (seal.Values, error) {
	return seal.OpenJSON[seal.Values](s.keys, runAt("runs.inputs", row), row.Inputs)
}

// runAt returns the place of a column in a row that is keyed by a run.
func runAt(column string, row db.Run) seal.Place { return seal.At(column, row.TenantID, row.ID) }
