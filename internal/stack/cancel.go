package stack

import (
	"context"

	"github.com/stackyard/stackyard/internal/fault"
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
		if l.run.CancelledBy != "" && (l.run.CancelForced || !force) {
			return nil
		}
		l.run.CancelledBy, l.run.CancelForced = actor.Name, force
		leased, err := l.IsLeased(ctx, actor.TenantID, runID)
		if err != nil {
			return err
		}
		if !leased {
			return l.move(ctx, Cancelled, cancelledEarly(l.run.CancelledBy))
		}
		l.run.Message = "Stopping, at the request of " + actor.Name + "."
		if err := l.save(ctx); err != nil {
			return err
		}
		if err := l.Announce(ctx, stopSubject(runID)); err != nil {
			return err
		}
		return l.record(ctx, "run.cancel_requested")
	})
}

func cancelledEarly(by string) string { return "Cancelled by " + by + "; nothing was applied." }
