package stack

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Run is a run as people see it.
type Run struct {
	ID             string
	StackID        string
	StackName      string
	Workspace      string
	Item           string
	Ticket         string // that has asked for it, or else the stack's external reference
	BatchID        string
	Inputs         map[string]json.RawMessage // secrets masked
	Asked          lifecycle.Asked
	Repair         Repair // its addresses masked
	NamesAddresses bool   // to target, replace, import, forget or move
	MovesTo        string // the workspace that it takes the stack to
	Decisions      []lifecycle.Decision
	Dependencies   map[string]string // the ids of their stacks, by name
	Action         lifecycle.Action
	Operation      string
	Debug          bool
	Preview        bool
	Scheduled      bool
	Coordinates    bool
	Denied         bool   // by a policy
	Applied        bool   // its apply has started, so the stack has its inputs
	RootID         string // of the topmost run that coordinates it
	Path           string // its component's address from there
	Version        string
	Status         lifecycle.RunStatus
	Message        string
	WaitingReason  string // set by GetRun alone
	PlanDigest     string
	Changes        plan.Changes
	Leftovers      record.Leftovers
	RequestedBy    string
	RequestedFor   string
	PreapprovedBy  string
	ApprovedBy     string
	ApprovedFor    string
	CreatedAt      time.Time
	ExpiresAt      *time.Time // of a plan that needs approval, until it is applied
	FinishedAt     *time.Time
}

// Done reports whether the run has ended.
func (r Run) Done() bool { return r.Status.IsDone() }

// GetRun returns a run, and for a queued one why it waits.
func (s *Service) GetRun(ctx context.Context, actor access.Actor, id string) (Run, error) {
	run, err := s.db.VisibleRun(ctx, actor, id)
	if err != nil {
		return Run{}, err
	}
	return s.explainRun(ctx, run)
}

// RunIn returns a run within the caller's transaction.
func (s *Service) RunIn(ctx context.Context, outer *store.Tx, actor access.Actor, id string) (Run, error) {
	tx := s.db.Join(outer, actor)
	run, err := tx.VisibleRun(ctx, actor, id)
	if err != nil {
		return Run{}, err
	}
	return showRun(ctx, tx.Reader, run)
}

// ListRuns returns a stack's runs, newest first.
func (s *Service) ListRuns(ctx context.Context, actor access.Actor, stackID string, page store.Page) (list store.List[Run], err error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return list, err
	}
	runs, err := s.db.RunsOf(ctx, stack, page)
	if err != nil {
		return list, err
	}
	return s.pageOf(ctx, runs, page)
}

func (s *Service) pageOf(ctx context.Context, runs []*lifecycle.Run, page store.Page) (list store.List[Run], err error) {
	shown, err := showRuns(ctx, s.db.Reader, runs)
	if err != nil {
		return list, err
	}
	return store.NewList(page, shown, func(run Run) string { return run.ID }, func(run Run) (Run, error) { return run, nil })
}

// Plan returns a run's plan and its digest.
func (s *Service) Plan(ctx context.Context, actor access.Actor, runID string) (plan.Review, string, error) {
	run, err := s.db.VisibleRun(ctx, actor, runID)
	if err != nil {
		return plan.Review{}, "", err
	}
	return s.db.ShownReview(ctx, run)
}

// PlanIn is Plan within the caller's transaction.
func (s *Service) PlanIn(ctx context.Context, outer *store.Tx, actor access.Actor, runID string) (plan.Review, error) {
	tx := s.db.Join(outer, actor)
	run, err := tx.VisibleRun(ctx, actor, runID)
	if err != nil {
		return plan.Review{}, err
	}
	review, _, err := tx.ShownReview(ctx, run)
	return review, err
}

// A runChange is a person's action on a run.
type runChange struct {
	permission access.Permission
	auditedAs  string
	details    tenant.Details
	locks      lockScope
	change     func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error
}

// changeRun makes a change under the stack's lock, audits it, and returns the run as it is left.
func (s *Service) changeRun(ctx context.Context, actor access.Actor, id string, c runChange) (shown Run, err error) {
	unlocked, err := s.db.VisibleRun(ctx, actor, id)
	if err != nil {
		return Run{}, err
	}
	if !unlocked.InTree() {
		c.locks = stackAlone
	}
	err = s.changeStack(ctx, actor, c.permission, unlocked.StackID, c.locks, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
		_, run, err := tx.LockRun(ctx, stack.ID, id)
		if err != nil {
			return err
		}
		if err := c.change(tx, stack, run); err != nil {
			return err
		}
		details := tenant.Details{"plan_digest": run.Plan.Digest}
		maps.Copy(details, c.details)
		if err := tx.Audit(ctx, c.auditedAs, run, details); err != nil {
			return err
		}
		shown, err = showRun(ctx, tx.Reader, run)
		return err
	})
	return shown, err
}
