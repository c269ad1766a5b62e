package stack

import (
	"context"
	"fmt"
	"strconv"

	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// saveLate stores a state that arrives after its run has ended, from a worker that had died, frozen
// or been cut off. If no apply has done anything since, it is the best record there is and becomes current.
// Otherwise it is only kept. Either way an event and the run's message say so.
func (s *Service) saveLate(ctx context.Context, lease Lease, snapshot *state.Snapshot) error {
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		l, err := lock(ctx, tx, lease.actor(), lease.StackID, lease.RunID)
		if err != nil {
			return err
		}
		if l.run.Status != Interrupted || l.run.Fence != lease.Fence {
			return nil // that lease applied nothing, or its run ended with its state stored
		}
		number, secrets, err := s.addIfNewer(ctx, l, snapshot)
		if err != nil || number == 0 {
			return err
		}
		overtaken, err := tx.IsOvertaken(ctx, lease.TenantID, lease.StackID, lease.RunID)
		if err != nil {
			return fmt.Errorf("look for later applies: %w", err)
		}
		eventType := "state.kept"
		l.run.Message = fmt.Sprintf("The apply was cut short, and its state arrived only after another run had applied; "+
			"it is kept as state version %d, and may name resources that the stack has lost track of.", number)
		if !overtaken {
			eventType = "state.recovered"
			l.run.Message = fmt.Sprintf("The apply was cut short, and its state was recovered afterwards as version %d; retry or destroy the stack.", number)
			if l.stack.Status == db.StackStatusDestroyed { // by a run that knew of nothing to destroy
				l.stack.Status = db.StackStatusInterrupted
			}
			err = s.recoverState(ctx, l, number, snapshot, secrets)
		} else {
			err = s.confirmLeftovers(ctx, l, snapshot)
		}
		if err != nil {
			return err
		}
		if err := l.save(ctx); err != nil {
			return err
		}
		return l.tell(ctx, eventType, lease.RunID, map[string]string{"number": strconv.Itoa(int(number)), "message": l.run.Message})
	})
}

func (s *Service) recoverState(ctx context.Context, l *locked, number int32, snapshot *state.Snapshot, secrets Secrets) error {
	if err := l.takeState(ctx, number, snapshot, secrets); err != nil {
		return err
	}
	if err := s.noteLeftovers(ctx, l); err != nil {
		return err
	}
	_, err := s.settleClaims(ctx, l, snapshot)
	return err
}

// addIfNewer stores a state as a version, and returns its number with all the run's secrets.
// The number is 0 if the state is another stack's, or no newer than what the run started from or has stored.
func (s *Service) addIfNewer(ctx context.Context, l *locked, snapshot *state.Snapshot) (number int32, secrets Secrets, err error) {
	highest, err := l.HighestSerial(ctx, l.run.TenantID, l.stack.ID, l.run.ID, l.run.PlannedState)
	if err != nil {
		return 0, secrets, fmt.Errorf("read the state's serial: %w", err)
	}
	if snapshot.Serial() <= highest || !snapshot.Follows(state.Empty(l.stack.Lineage)) {
		return 0, secrets, nil
	}
	if secrets, err = s.secretsOf(ctx, l.Queries, l.run.TenantID, l.run.ID); err != nil {
		return 0, secrets, err
	}
	outputs := secrets.learn(snapshot)
	if err := s.saveSecrets(ctx, l, secrets); err != nil {
		return 0, secrets, err
	}
	number, err = s.states.Add(ctx, l.Tx, l.stack, l.run, snapshot, outputs)
	return number, secrets, err
}
