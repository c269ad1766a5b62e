package stack

import (
	"context"
	"errors"
	"fmt"
	"time"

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
		if held, err := l.holdBack(ctx); held || err != nil {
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
func (l *locked) holdBack(ctx context.Context) (held bool, err error) {
	w, workspaceErr := l.workspace(ctx)

	rejudge, policiesErr := l.PoliciesHaveChanged(ctx, l.stack.WorkspaceID, l.run.TenantID, l.run.ID)
	changes, changesErr := changesOf(l.run)
	if err := errors.Join(workspaceErr, policiesErr, changesErr); err != nil {
		return false, fmt.Errorf("check the plan: %w", err)
	}
	switch protected := l.stack.ProtectedBy != ""; {
	case l.run.CancelledBy != "":
		return true, l.release(ctx, Cancelled, "")
	case hasPassed(l.run.ExpiresAt):
		return true, l.release(ctx, Cancelled, planExpired)

	case protected && l.run.Action == Destroy:
		return true, l.release(ctx, Failed, "Nothing was destroyed, because "+l.stack.ProtectedBy+" has protected the stack.")
	case protected && changes.Destructive() && !l.run.NeedsApproval:
		return true, l.replan(ctx, "The stack has been protected")
	case l.run.PlannedState != l.stack.StateNumber:
		return true, l.replan(ctx, "A recovered state has replaced the one that was planned from")
	case rejudge:
		return true, l.replan(ctx, "The policies have changed")
	case w.Frozen:
		return true, l.replan(ctx, "The workspace has been frozen")
	}
	return false, nil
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
