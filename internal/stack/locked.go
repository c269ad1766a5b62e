package stack

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A locked is a stack and one of its runs, in the transaction that holds the stack's lock.
// Every change goes through one: lock, change, save, record the event.
type locked struct {
	*store.Tx

	actor tenant.Actor
	stack db.Stack
	run   db.Run

	within   *db.Workspace // once read
	foreseen seal.Values   // of a preview that coordinates: its outputs
}

// lock takes the stack's lock and then reads the run; for "", the latest.
func lock(ctx context.Context, tx *store.Tx, actor tenant.Actor, stackID, runID string) (*locked, error) {
	stack, err := tx.LockStack(ctx, actor.TenantID, stackID)
	if err != nil {
		return nil, explain(err, "stack", stackID)
	}
	if runID == "" {
		runID = stack.RunID
	}
	run, err := tx.GetRun(ctx, actor.TenantID, runID)
	return &locked{Tx: tx, actor: actor, stack: stack, run: run}, explain(err, "run", runID)
}

// tryLock is lock for the service's own rounds. It returns nil for a stack that is in someone else's hands, which the next round will see again.
func tryLock(ctx context.Context, tx *store.Tx, tenantID, stackID, runID string) (*locked, error) {
	if _, err := tx.TryLockStack(ctx, tenantID, stackID); store.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return lock(ctx, tx, tenant.Service(tenantID), stackID, runID)
}

// changeRun calls change with a run under its lock, audits that as action, and returns the run as it is left.
func (s *Service) changeRun(ctx context.Context, actor tenant.Actor, p tenant.Permission, action, id string, change func(*locked) error) (Run, error) {
	row, err := runRow(ctx, s.db.Queries, actor, id)
	if err != nil {
		return Run{}, err
	}
	err = s.db.InTx(ctx, func(tx *store.Tx) error {
		l, err := lock(ctx, tx, actor, row.StackID, id)
		if err != nil {
			return err
		}
		if err := actor.MayOn(p, l.stack); err != nil {
			return err
		}
		if err := change(l); err != nil {
			return err
		}
		row = l.run
		return l.audit(ctx, action, tenant.Details{"plan_digest": row.PlanDigest})
	})
	if err != nil {
		return Run{}, err
	}
	return s.toRun(row)
}

// changeStack calls change with a stack under its lock, and with its latest run.
func (s *Service) changeStack(ctx context.Context, actor tenant.Actor, p tenant.Permission, id string, change func(*locked) error) error {
	if _, err := s.stackRow(ctx, actor, p, id); err != nil {
		return err
	}
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		l, err := lock(ctx, tx, actor, id, "")
		if err != nil {
			return err
		}
		return change(l)
	})
}

// eachOpenRun calls do with each of the stack's unfinished runs in turn as l's run.
func (l *locked) eachOpenRun(ctx context.Context, do func() error) error {
	open, err := l.ListOpenRuns(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil {
		return fmt.Errorf("list the stack's runs: %w", err)
	}
	defer func(own db.Run) { l.run = own }(l.run)
	for _, l.run = range open {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

// move advances the run and does all that goes with its new status.
func (l *locked) move(ctx context.Context, to RunStatus, message string) error {
	was := l.stack.Drift
	if err := advance(&l.stack, &l.run, to, message, time.Now()); err != nil {
		return err
	}
	if err := l.save(ctx); err != nil {
		return err
	}
	if err := l.record(ctx, "run."+string(to)); err != nil {
		return err
	}
	if err := cmp.Or(l.tellDrift(ctx, was), l.wake(ctx)); err != nil {
		return err
	}
	switch {
	case to == Queued:
		return l.enqueue(ctx)
	case isDone(to):
		return l.SetPlanFolder(ctx, nil, l.run.TenantID, l.run.ID)
	}
	return nil
}

// save writes both rows, and wakes whoever follows the run.
func (l *locked) save(ctx context.Context) error {
	r := l.run
	err := l.SaveRun(ctx, db.SaveRunParams{
		TenantID: r.TenantID, ID: r.ID, Status: r.Status, Message: r.Message,
		Fence: r.Fence, LostLeases: r.LostLeases, PlanDigest: r.PlanDigest, PlannedState: r.PlannedState, Changes: r.Changes,
		NeedsApproval: r.NeedsApproval, Released: r.Released, Failure: r.Failure, Denied: r.Denied, ApprovedBy: r.ApprovedBy, ApprovedFor: r.ApprovedFor,
		CancelledBy: r.CancelledBy, CancelForced: r.CancelForced,
		FormerDigests: r.FormerDigests, ExpiresAt: r.ExpiresAt, Leftovers: r.Leftovers, QueuedAt: r.QueuedAt, ApplyStartedAt: r.ApplyStartedAt, FinishedAt: r.FinishedAt,
	})
	if err != nil {
		return fmt.Errorf("save run: %w", err)
	}
	if err := l.saveStack(ctx); err != nil {
		return err
	}
	return l.Announce(ctx, r.ID)
}

func (l *locked) saveStack(ctx context.Context) error {
	s := l.stack
	err := l.SaveStack(ctx, db.SaveStackParams{
		TenantID: s.TenantID, ID: s.ID, Version: s.Version, Status: s.Status, Inputs: s.Inputs,
		StateNumber: s.StateNumber, Folder: s.Folder, RunID: s.RunID, Adopting: s.Adopting, ProtectedBy: s.ProtectedBy,
		Outputs: s.Outputs, ParentID: s.ParentID, Retained: s.Retained, Leaving: s.Leaving,
		Drift: s.Drift, DriftRunID: s.DriftRunID, DriftAt: s.DriftAt, DriftDueAt: s.DriftDueAt,
		ExpiresAt: s.ExpiresAt, ExpiryDueAt: s.ExpiryDueAt, ExpiryHeld: s.ExpiryHeld, ExpiryStopped: s.ExpiryStopped,
		OutputsState: s.OutputsState,
	})
	if err != nil {
		return fmt.Errorf("save stack: %w", err)
	}
	return nil
}

// enqueue calls a worker of the workspace's pool, or for a run that needs none its coordinator.
func (l *locked) enqueue(ctx context.Context) error {
	if l.run.Coordinates {
		return l.wake(ctx)
	}
	w, err := l.workspace(ctx)
	if err != nil {
		return err
	}
	return l.Enqueue(ctx, store.PoolQueue(w.Pool), store.RunJob{RunID: l.run.ID})
}

// workspace returns the stack's workspace, as this transaction first saw it.
func (l *locked) workspace(ctx context.Context) (*db.Workspace, error) {
	if l.within == nil {
		row, err := l.GetWorkspace(ctx, l.stack.TenantID, l.stack.WorkspaceID)
		if err != nil {
			return nil, fmt.Errorf("read workspace: %w", err)
		}
		l.within = &row
	}
	return l.within, nil
}
