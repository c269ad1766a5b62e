package stack

import (
	"context"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Approve lets the plan with this digest be applied, by any worker of the pool.
func (s *Service) Approve(ctx context.Context, actor tenant.Actor, runID, digest string) (Run, error) {
	return s.changeRun(ctx, actor, tenant.Approve, "run.approve", runID, func(l *locked) error {
		if err := l.awaitsApproval(); err != nil {
			return err
		}
		if digest != l.run.PlanDigest {
			return fault.New(fault.WrongDigest, "That is not the digest of this run's plan. Review the plan, and approve the digest shown with it.")
		}
		l.run.ApprovedBy, l.run.ApprovedFor = actor.Name, actor.OnBehalfOf
		return l.move(ctx, Queued, "Approved by "+actor.Name+", and waiting for a worker.")
	})
}

// Reject ends a run that awaits approval, and leaves its stack as it was.
func (s *Service) Reject(ctx context.Context, actor tenant.Actor, runID string) (Run, error) {
	return s.changeRun(ctx, actor, tenant.Approve, "run.reject", runID, func(l *locked) error {
		if err := l.awaitsApproval(); err != nil {
			return err
		}
		return l.move(ctx, Rejected, "Rejected by "+actor.Name+"; nothing was applied.")
	})
}

func (l *locked) awaitsApproval() error {
	if l.run.Status != AwaitingApproval {
		return fault.New(fault.WrongStatus, "Run %s does not await approval: its status is %s.", l.run.ID, l.run.Status)
	}
	return nil
}
