package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/tenant"
)

// StartApply is the point of no return: once it has succeeded, this run is never planned or applied
// again, and the stack has the run's inputs and version. The worker must not apply unless it returns nil.
// It returns ErrLeaseGone also if it finds that the plan may no longer be applied.
func (s *Service) StartApply(ctx context.Context, lease Lease, secrets record.Secrets) error {
	var hasStarted bool
	err := s.withRun(ctx, lease, func(l lockedRun) error {
		if l.run.Status != lifecycle.Applying { // otherwise the answer to an earlier call was lost
			if err := l.startApply(ctx, secrets); err != nil {
				return err
			}
		}
		hasStarted = l.run.Status == lifecycle.Applying
		return nil
	})
	if err != nil {
		return err
	}
	if !hasStarted {
		return ErrLeaseGone
	}
	return nil
}

// startApply ends the lease instead if anything has happened since the plan that speaks against applying it.
func (l lockedRun) startApply(ctx context.Context, secrets record.Secrets) error {
	if !l.run.HasPlan() {
		return errors.New("start apply: the run has no plan")
	}
	mask := secrets.Mask()
	since, err := l.sincePlan(ctx, mask)
	if err != nil {
		return fmt.Errorf("check the plan: %w", err)
	}
	if ending, isHeld := lifecycle.HoldBack(l.stack, l.run, since, time.Now()); isHeld {
		return l.endLease(ctx, ending)
	}
	err = l.checkMove(ctx)
	if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
		return l.endLease(ctx, lifecycle.Refused(strings.TrimSuffix(refusal.Message, ".")))
	}
	if err != nil {
		return err
	}
	conflict, err := claims.Reserve(ctx, l.tx, l.stack.In(l.run.WorkspaceID), l.run, mask)
	if err != nil {
		return err
	}
	if conflict != "" {
		return l.endLease(ctx, lifecycle.Refused(conflict))
	}
	if err := l.tx.SetSecrets(ctx, l.run, secrets); err != nil { // credentials may have changed since the plan
		return err
	}
	if err := lifecycle.StartApply(l.stack, l.run, time.Now()); err != nil {
		return err
	}
	if err := l.tx.Save(ctx, l.stack, l.run); err != nil {
		return err
	}
	return l.tellOfMove(ctx)
}

func (l lockedRun) checkMove(ctx context.Context) error {
	if l.run.Options.Relocation == nil {
		return nil
	}
	to, err := l.tx.WorkspaceSettings(ctx, l.stack.In(l.run.WorkspaceID))
	if err != nil {
		return err
	}
	return start.CheckMove(ctx, l.tx, l.stack, to)
}

func (l lockedRun) tellOfMove(ctx context.Context) error {
	moved := l.run.Options.Relocation
	if moved == nil {
		return nil
	}
	details := tenant.Details{"workspace": moved.To, "workspace.before": moved.From}
	if err := l.tx.Audit(ctx, "stack.moved", l.run, details); err != nil {
		return err
	}
	return l.tx.Emit(ctx, event.StackMoved, l.stack, l.run.ID, map[string]string{"from": moved.From})
}

func (l lockedRun) sincePlan(ctx context.Context, mask seal.Mask) (since lifecycle.SincePlan, err error) {
	gate, err := l.gate(ctx)
	if err != nil {
		return since, err
	}
	since.Workspace = gate.Workspace
	since.PoliciesChanged, err = l.tx.Queries.PoliciesHaveChanged(ctx, l.run.WorkspaceID, l.run.TenantID, l.run.ID)
	if err != nil {
		return since, err
	}
	since.Paused, err = l.tx.Queries.IsPaused(ctx)
	if err != nil {
		return since, err
	}
	newer, err := start.NewerDependencies(ctx, l.tx, l.stack, l.run)
	if err != nil {
		return since, err
	}
	since.DependencyChanged = newer != nil
	if l.run.Plan.NeedsApproval {
		return since, nil
	}
	review, _, err := l.tx.Review(ctx, l.run)
	if err != nil {
		return since, err
	}
	since.WouldWait = gate.WhyWait(review.Masked(mask)) != ""
	return since, nil
}

// SaveSecrets replaces what is masked for a run that has a plan.
func (s *Service) SaveSecrets(ctx context.Context, lease Lease, secrets record.Secrets) error {
	return s.withRun(ctx, lease, func(l lockedRun) error { return l.tx.SetSecrets(ctx, l.run, secrets) })
}

// SaveTargets replaces, for a run that has applied, where its providers point and the environment that they had.
func (s *Service) SaveTargets(ctx context.Context, lease Lease, targets claim.Targets, env seal.Values) error {
	return s.withRun(ctx, lease, func(l lockedRun) error {
		effects, err := l.tx.Effects(ctx, l.run)
		if err != nil {
			return err
		}
		effects.Targets = targets
		effects.Env = env.Storable()
		return l.tx.SetEffects(ctx, l.run, effects)
	})
}
