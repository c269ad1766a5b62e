package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/tree"
)

// SavePlan records a run's plan, and says how the worker goes on.
func (s *Service) SavePlan(ctx context.Context, lease Lease, p record.Plan) (next lifecycle.AfterPlan, err error) {
	err = s.withRun(ctx, lease, func(l lockedRun) error {
		if err := l.judge(ctx, &p); err != nil {
			return err
		}
		w, err := l.tx.Workspace(ctx, l.run.WorkspaceID)
		if err != nil {
			return err
		}
		next = lifecycle.TakePlan(l.run, w, p.Review, p.StateNumber, p.FileHash)
		if next != lifecycle.ThenEnd {
			l.stack.Folder = p.Folder
		}
		if err := l.tx.SavePlan(ctx, l.run, p); err != nil {
			return err
		}
		return l.tx.Save(ctx, l.stack, l.run)
	})
	return next, err
}

// judge adds to a plan's review what only the database can tell: its claims, whether it is refused, and whether it waits.
func (l lockedRun) judge(ctx context.Context, p *record.Plan) error {
	if err := claims.Check(ctx, l.tx, l.stack.In(l.run.WorkspaceID), l.run, p); err != nil {
		return err
	}
	shown := p.Review.Masked(p.Secrets.Mask())
	if harm := shown.Harm(); l.run.Options.Harmless && harm != "" {
		p.Review.Refused = "the rollout excludes destructive upgrades, and this one would " + harm
	}
	gate, err := l.gate(ctx)
	if err != nil {
		return err
	}
	p.Review.Waits = gate.WhyWait(shown)
	return nil
}

// gate returns all that decides, as things stand now, whether the run's plan needs approval.
func (l lockedRun) gate(ctx context.Context) (gate lifecycle.Gate, err error) {
	gate = lifecycle.Gate{Stack: l.stack, Run: l.run}
	gate.Workspace, err = l.tx.Workspace(ctx, l.run.WorkspaceID)
	if err != nil {
		return gate, err
	}
	if !l.stack.IsComponent() {
		return gate, nil
	}
	gate.HasProtectedUser, err = l.tx.Queries.HasProtectedUser(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil {
		return gate, fmt.Errorf("look for protected users: %w", err)
	}
	return gate, nil
}

// Park stores the folder of a planned run and ends the lease, so that any worker can apply the plan:
// after approval if it needs that, and otherwise as soon as nothing holds it back.
func (s *Service) Park(ctx context.Context, lease Lease, folder tree.Tree) error {
	sealed, err := s.db.SealFolder(lease.TenantID, lease.RunID, folder)
	if err != nil {
		return err
	}
	return s.withRun(ctx, lease, func(l lockedRun) error {
		if err := l.tx.SetPlanFolder(ctx, l.run, sealed); err != nil {
			return err
		}
		w, err := l.tx.Workspace(ctx, l.run.WorkspaceID)
		if err != nil {
			return err
		}
		review, _, err := l.tx.Review(ctx, l.run)
		if err != nil {
			return err
		}
		return l.endLease(ctx, l.run.Parked(w, review.Waits, time.Now()))
	})
}
