package stack

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
)

// StartApply is the point of no return: once it has succeeded, this run is never planned or applied
// again, and the stack has the run's inputs and version. The worker must not apply unless it returns nil.
// It returns ErrLeaseGone also if it finds the run cancelled, or its plan out of date.
func (s *Service) StartApply(ctx context.Context, lease Lease, secrets Secrets) error {
	var started bool
	err := s.leased(ctx, lease, func(l *locked) error {
		switch {
		case l.run.Status == Applying: // the answer to an earlier call was lost
			started = true
			return nil
		case l.run.CancelledBy != "":
			return l.release(ctx, Cancelled, cancelledEarly(l.run.CancelledBy))
		case l.run.PlanDigest == "":
			return errors.New("start apply: the run has no plan")
		case l.run.PlannedState != l.stack.StateNumber:
			return l.replan(ctx, "A recovered state has replaced the one that was planned from")
		}
		inputs, err := s.runInputs(l.run)
		if err != nil {
			return err
		}
		l.stack.Version, l.stack.Inputs = l.run.Version, s.keys.SealJSON(stackInputsAt(lease.TenantID, lease.StackID), inputs)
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
