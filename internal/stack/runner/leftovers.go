package runner

import (
	"context"
	"fmt"
	"maps"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/state"
)

// settleLeftovers lists what an apply may have left outside the state. The ending's message may gain a sentence.
func (l lockedRun) settleLeftovers(ctx context.Context, ending *lifecycle.Ending, o lifecycle.Outcome) error {
	if ending.Status != lifecycle.Interrupted && !o.Interrupted {
		if err := l.tx.Queries.DeleteSteps(ctx, l.run.TenantID, l.run.ID); err != nil {
			return fmt.Errorf("drop the run's steps: %w", err)
		}
		return nil
	}
	left, err := l.findLeftovers(ctx)
	if err != nil {
		return err
	}
	if ending.Status == lifecycle.Interrupted {
		return l.setLeftovers(ctx, left)
	}
	// An engine that stops in good order has reported all that it began. It still drops the calls in flight, whose objects may be made.
	if len(left.Unrecorded) == 0 {
		return nil
	}
	ending.Message += " The resources that were under way may exist, and are listed as unrecorded."
	return l.setLeftovers(ctx, record.Leftovers{Unrecorded: left.Unrecorded})
}

// findLeftovers holds what the run planned and reported against the stack's current state.
func (l lockedRun) findLeftovers(ctx context.Context) (record.Leftovers, error) {
	review, _, err := l.tx.Review(ctx, l.run)
	if err != nil {
		return record.Leftovers{}, err
	}
	steps, err := l.tx.Steps(ctx, l.run)
	if err != nil {
		return record.Leftovers{}, err
	}
	before, err := l.tx.Objects(ctx, l.stack, l.run.Plan.StateNumber)
	if err != nil {
		return record.Leftovers{}, err
	}
	after, err := l.tx.Objects(ctx, l.stack, l.stack.StateNumber)
	if err != nil {
		return record.Leftovers{}, err
	}
	return record.FindLeftovers(review, steps, before, after), nil
}

// confirmLeftovers gives their ids to the leftovers that a late state shows to exist.
func (l lockedRun) confirmLeftovers(ctx context.Context, late *state.Snapshot) error {
	left, err := l.tx.Leftovers(ctx, l.run)
	if err != nil {
		return err
	}
	before, err := l.tx.Objects(ctx, l.stack, l.run.Plan.StateNumber)
	if err != nil {
		return err
	}
	made, err := late.Objects()
	if err != nil {
		return err
	}
	maps.DeleteFunc(made, func(address, id string) bool {
		old, existed := before[address]
		return existed && old == id
	})
	return l.setLeftovers(ctx, left.Exact.Confirm(made))
}

func (l lockedRun) setLeftovers(ctx context.Context, left record.Leftovers) error {
	secrets, err := l.tx.Secrets(ctx, l.run)
	if err != nil {
		return err
	}
	return l.tx.SetLeftovers(ctx, l.run, left.Stored(secrets.Mask()))
}
