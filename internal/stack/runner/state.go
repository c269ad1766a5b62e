package runner

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/state"
)

// SaveState stores a state that a run's engine wrote. Under the lease it is the run's checkpoint,
// which becomes a state version when the run ends. After the lease, it is a late state.
func (s *Service) SaveState(ctx context.Context, lease Lease, snapshot *state.Snapshot) error {
	err := s.fenced(ctx, lease, func(tx *stacktx.Tx) error {
		run, err := tx.Run(ctx, lease.TenantID, lease.RunID)
		if err != nil {
			return err
		}
		if run.Status != lifecycle.Applying { // a plan writes no state
			return nil
		}
		return tx.Checkpoint(ctx, lease.RunID, snapshot)
	})
	if !errors.Is(err, ErrLeaseGone) {
		return err
	}
	return s.db.InTx(ctx, access.Service(lease.TenantID), func(tx *stacktx.Tx) error {
		stack, run, err := tx.LockRun(ctx, lease.StackID, lease.RunID)
		if err != nil {
			return err
		}
		if run.Status != lifecycle.Interrupted || run.Fence != lease.Fence {
			return nil // that lease applied nothing, or its run ended with its state stored
		}
		return lockedRun{tx: tx, stack: stack, run: run}.saveLate(ctx, snapshot)
	})
}

// saveLate stores a state that arrives after its run has ended, from a worker that had died, frozen or been cut off.
// If no apply has done anything since, it is the best record there is and becomes current. Otherwise it is only kept.
// Either way an event and the run's message say so.
func (l lockedRun) saveLate(ctx context.Context, snapshot *state.Snapshot) error {
	number, secrets, err := l.addIfNewer(ctx, snapshot, false)
	if err != nil {
		return err
	}
	if number == 0 {
		return nil
	}
	isOvertaken, err := l.tx.Queries.IsOvertaken(ctx, l.run.TenantID, l.stack.ID, l.run.ID)
	if err != nil {
		return fmt.Errorf("look for later applies: %w", err)
	}
	eventType := event.StateRecovered
	if isOvertaken {
		eventType = event.StateKept
		err = l.keepLate(ctx, number, snapshot)
	} else {
		err = l.recoverLate(ctx, number, snapshot, secrets)
	}
	if err != nil {
		return err
	}
	if err := l.tx.Save(ctx, l.stack, l.run); err != nil {
		return err
	}
	return l.tx.Emit(ctx, eventType, l.stack, l.run.ID, map[string]string{"number": strconv.Itoa(int(number)), "message": l.run.Message})
}

func (l lockedRun) keepLate(ctx context.Context, number int32, snapshot *state.Snapshot) error {
	l.run.Message = fmt.Sprintf("The apply was cut short, and its state arrived only after another run had applied; "+
		"it is kept as state version %d, and may name resources that the stack has lost track of.", number)
	return l.confirmLeftovers(ctx, snapshot)
}

func (l lockedRun) recoverLate(ctx context.Context, number int32, snapshot *state.Snapshot, secrets record.Secrets) error {
	l.run.Message = fmt.Sprintf("The apply was cut short, and its state was recovered afterwards as version %d; retry or destroy the stack.", number)
	if !l.stack.IsLive() { // it was destroyed by a run that knew of nothing to destroy
		l.stack.Status = lifecycle.StackInterrupted
	}
	if err := l.tx.MakeCurrent(ctx, l.stack, number, snapshot, secrets.Mask()); err != nil {
		return err
	}
	left, err := l.findLeftovers(ctx)
	if err != nil {
		return err
	}
	if err := l.setLeftovers(ctx, left); err != nil {
		return err
	}
	_, err = claims.FollowState(ctx, l.tx, l.stack, l.run, snapshot)
	return err
}

// addIfNewer stores a state as a version, and returns its number with all the run's secrets.
// The number is 0 if the state is another stack's, or no newer than what the run started from or has stored.
func (l lockedRun) addIfNewer(ctx context.Context, snapshot *state.Snapshot, isWhole bool) (number int32, secrets record.Secrets, err error) {
	highest, err := l.tx.Queries.HighestSerial(ctx, l.run.TenantID, l.stack.ID, l.run.ID, l.run.Plan.StateNumber)
	if err != nil {
		return 0, secrets, fmt.Errorf("read the state's serial: %w", err)
	}
	if snapshot.Serial() <= highest || !snapshot.Follows(state.Empty(l.stack.Lineage)) {
		return 0, secrets, nil
	}
	secrets, err = l.tx.Secrets(ctx, l.run)
	if err != nil {
		return 0, secrets, err
	}
	outputs := secrets.Learn(snapshot)
	if !isWhole {
		secrets.ReadPartial(snapshot)
	}
	if err := l.tx.SetSecrets(ctx, l.run, secrets); err != nil {
		return 0, secrets, err
	}
	number, err = l.tx.AddState(ctx, l.stack, l.run, snapshot, outputs)
	return number, secrets, err
}
