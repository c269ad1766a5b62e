package stack

import (
	"cmp"
	"context"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Cancel ends a run that no worker holds. Otherwise it asks the worker, which interrupts the engine
// once, however often it is asked. With force, which is for admins, the worker kills the engine.
func (s *Service) Cancel(ctx context.Context, actor tenant.Actor, runID string, force bool) (Run, error) {
	permission, action := tenant.Manage, "run.cancel"
	if force {
		permission, action = tenant.Administer, "run.force_cancel"
	}
	return s.changeRun(ctx, actor, permission, action, runID, func(l *locked) error {
		if isDone(l.run.Status) {
			return fault.New(fault.WrongStatus, "Run %s has already ended: its status is %s.", runID, l.run.Status)
		}
		return l.stop(ctx, actor.Name, force)
	})
}

// CancelRestored cancels a run that was open in a restored backup, unless it has ended.
func CancelRestored(ctx context.Context, tx *store.Tx, actor tenant.Actor, stackID, runID string) error {
	l, err := lock(ctx, tx, actor, stackID, runID)
	if err != nil {
		return err
	}
	if err := actor.MayOn(tenant.Manage, l.stack); err != nil {
		return err
	}
	if isDone(l.run.Status) {
		return nil
	}
	if err := l.stop(ctx, aRestore, false); err != nil {
		return err
	}
	return l.audit(ctx, "run.cancel", tenant.Details{"plan_digest": l.run.PlanDigest})
}

// These stand for the canceller of a run that no person has stopped.
const (
	givingWay = "a newer run"                      // it ends superseded
	aFailure  = "the failure of another component" // applies that are under way go on
	aRestore  = "the restore of a backup"
)

// stop ends an active run at once, or asks its worker or its coordinator to.
func (l *locked) stop(ctx context.Context, by string, force bool) error {
	if l.run.CancelledBy != "" && (l.run.CancelForced || !force) {
		return nil
	}
	l.run.CancelledBy, l.run.CancelForced = by, force

	leased, err := l.IsLeased(ctx, l.run.TenantID, l.run.ID)
	if err != nil {
		return err
	}
	if !leased && (!l.run.Coordinates || l.run.Status != Waiting) {
		status, message := stoppedEarly(l.run)
		return l.move(ctx, status, message)
	}
	l.run.Message = "Stopping, at the request of " + by + "."
	if err := l.save(ctx); err != nil {
		return err
	}
	if err := cmp.Or(l.Announce(ctx, stopSubject(l.run.ID)), l.wake(ctx)); err != nil {
		return err
	}
	return l.record(ctx, "run.cancel_requested")
}

// stoppedEarly returns the end of a run that was stopped before its apply.
func stoppedEarly(run db.Run) (RunStatus, string) {
	if run.CancelledBy == givingWay {
		return Superseded, "It gave way to a newer run" + nothingApplied(run)
	}
	if run.CancelledBy == aRestore {
		return Cancelled, "Cancelled, because the database was restored from a backup in which this run was open; " +
			"it may have been applied since, so look for its resources before a retry."
	}
	return Cancelled, "Cancelled by " + run.CancelledBy + nothingApplied(run)
}
