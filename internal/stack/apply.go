package stack

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
)

// StartApply is the point of no return: once it has succeeded, this run is never planned or applied
// again, and the stack has the run's inputs and version. The worker must not apply unless it returns nil.
// It returns ErrLeaseGone also if it finds that the plan may no longer be applied.
func (s *Service) StartApply(ctx context.Context, lease Lease, secrets Secrets) error {
	var started bool
	err := s.leased(ctx, lease, func(l *locked) error {
		if started = l.run.Status == Applying; started { // the answer to an earlier call was lost
			return nil
		}
		if l.run.PlanDigest == "" {
			return errors.New("start apply: the run has no plan")
		}
		if held, err := s.holdBack(ctx, l, secrets.Mask()); held || err != nil {
			return err
		}
		if conflict, err := s.reserveClaims(ctx, l, secrets.Mask()); err != nil {
			return err
		} else if conflict != "" {
			return l.release(ctx, Failed, "Nothing was applied: "+conflict+".")
		}
		inputs, err := s.runInputs(l.run)
		if err != nil {
			return err
		}
		l.stack.Version, l.stack.Inputs = l.run.Version, s.keys.SealJSON(stackInputsAt(lease.TenantID, lease.StackID), inputs)
		l.stack.Adopting = l.stack.Adopting && l.run.Action == Refresh
		if err := s.saveSecrets(ctx, l, secrets); err != nil { // credentials may have changed since the plan
			return err
		}
		started = true
		return l.move(ctx, Applying, "Applying the plan.")
	})
	if err == nil && !started {
		return ErrLeaseGone
	}
	return err
}

// holdBack takes the lease away if anything has happened since the plan that speaks against applying it.
func (s *Service) holdBack(ctx context.Context, l *locked, mask seal.Mask) (held bool, err error) {
	switch {
	case l.run.CancelledBy != "":
		return true, l.release(ctx, Cancelled, "")
	case hasPassed(l.run.ExpiresAt):
		return true, l.release(ctx, Cancelled, planExpired)
	case l.stack.ProtectedBy != "" && l.run.Action == Destroy:
		return true, l.release(ctx, Failed, "Nothing was destroyed, because "+l.stack.ProtectedBy+" has protected the stack.")
	}
	why, err := s.whyPlanAgain(ctx, l, mask)
	if err != nil {
		return false, fmt.Errorf("check the plan: %w", err)
	}
	if why == "" {
		return false, nil
	}
	return true, l.replan(ctx, why)
}

// whyPlanAgain says what has outdated the run's plan, or returns "".
func (s *Service) whyPlanAgain(ctx context.Context, l *locked, mask seal.Mask) (string, error) {
	w, workspaceErr := l.workspace(ctx)
	rejudge, policiesErr := l.PoliciesHaveChanged(ctx, l.stack.WorkspaceID, l.run.TenantID, l.run.ID)
	paused, pauseErr := l.IsPaused(ctx)
	if err := errors.Join(workspaceErr, policiesErr, pauseErr); err != nil {
		return "", err
	}
	switch {
	case l.run.PlannedState != l.stack.StateNumber:
		return "A recovered state has replaced the one that was planned from", nil
	case rejudge:
		return "The policies have changed", nil
	case w.Frozen:
		return "The workspace has been frozen", nil
	case paused:
		return "The database has been restored from a backup", nil
	case l.run.NeedsApproval:
		return "", nil
	}

	review, _, err := s.review(ctx, l.Queries, l.run)
	if err != nil {
		return "", err
	}
	waits, err := s.whyWait(ctx, l, review, mask)
	if err != nil {
		return "", err
	}
	if waits != "" {
		return "The stack has been protected, or its workspace now asks for approval", nil
	}
	return "", nil
}

// SaveTargets replaces, for a run that has applied, where its providers point and the environment that they had.
func (s *Service) SaveTargets(ctx context.Context, lease Lease, targets claim.Targets, env seal.Values) error {
	return s.leased(ctx, lease, func(l *locked) error {
		effects, err := s.effects(ctx, l.Queries, l.run)
		if err != nil {
			return err
		}
		effects.Targets = targets
		effects.Env = env
		return l.SetPlanEffects(ctx, s.keys.SealJSON(runAt("plans.effects", l.run), effects), lease.TenantID, lease.RunID)
	})
}

func hasPassed(t *time.Time) bool { return t != nil && !t.After(time.Now()) }

// SaveState stores a state that a run's engine wrote. Under the lease it is the run's checkpoint,
// which becomes a state version when the run ends. After the lease, it is a late state.
func (s *Service) SaveState(ctx context.Context, lease Lease, snapshot *state.Snapshot) error {
	err := s.fenced(ctx, lease, func(tx *store.Tx) error {
		if run, err := tx.GetRun(ctx, lease.TenantID, lease.RunID); err != nil || run.Status != Applying {
			return err // a plan writes no state
		}
		return s.states.Checkpoint(ctx, tx, lease.TenantID, lease.RunID, snapshot)
	})
	if errors.Is(err, ErrLeaseGone) {
		return s.saveLate(ctx, lease, snapshot)
	}
	return err
}
