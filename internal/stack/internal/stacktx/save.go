package stacktx

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
)

// SaveStack writes a locked or new stack if it has changed, with the due times that it should have.
func (tx *Tx) SaveStack(ctx context.Context, stack *lifecycle.Stack) error {
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	stack.FillDueTimes(w, time.Now())
	stack.Labels = stack.OwnLabels.With(w.Labels.Fixed)
	held := tx.stacks[stack.ID]
	switch {
	case held == nil:
		err = tx.insertStack(ctx, stack)
	case !reflect.DeepEqual(held.stored, *stack):
		err = tx.updateStack(ctx, stack)
	}
	if err != nil {
		return fmt.Errorf("save stack: %w", err)
	}
	if held != nil {
		if err := tx.askRechecks(ctx, &held.stored, stack); err != nil {
			return err
		}
	}
	if held != nil && held.stored.WorkspaceID != stack.WorkspaceID {
		if err := tx.Queries.MoveRuns(ctx, stack.WorkspaceID, stack.TenantID, stack.ID); err != nil {
			return fmt.Errorf("move the stack's history: %w", err)
		}
	}
	tx.stacks[stack.ID] = &heldStack{stack: stack, stored: *stack}
	return nil
}

// Save writes a run and its stack, either of which may be new, and does all that goes with what has changed:
// it emits the events, and calls the run's followers, its worker or its coordinator.
func (tx *Tx) Save(ctx context.Context, stack *lifecycle.Stack, run *lifecycle.Run) error {
	c := change{stack: stack, run: run}
	if held := tx.stacks[stack.ID]; held != nil {
		c.driftWas = held.stored.Drift.Status
	}
	if stack.Preview && stack.StateNumber > 0 && run.IsDone() && run.Place == lifecycle.Root { // the state of an adoption's preview
		stack.StateNumber = 0
		if err := tx.Queries.DeleteStates(ctx, stack.TenantID, stack.ID); err != nil {
			return fmt.Errorf("drop the previewed state: %w", err)
		}
	}
	if err := tx.SaveStack(ctx, stack); err != nil {
		return err
	}
	var err error
	if held := tx.runs[run.ID]; held == nil {
		c.isNew = true
		err = tx.insertRun(ctx, run)
	} else {
		c.was = held.stored
		err = tx.updateRun(ctx, &c.was, run)
	}
	if err != nil {
		return fmt.Errorf("save run: %w", err)
	}
	tx.runs[run.ID] = &heldRun{run: run, stored: *run}

	if err := tx.trackDependencies(ctx, c); err != nil {
		return err
	}
	if err := tx.recheckAfterApply(ctx, c); err != nil {
		return err
	}
	if err := tx.emitEvents(ctx, c); err != nil {
		return err
	}
	if err := tx.notify(ctx, c); err != nil {
		return err
	}
	if c.hasEnded() && run.HasPlan() && !run.Coordinates {
		return tx.SetPlanFolder(ctx, run, nil)
	}
	return nil
}

// End moves a run on, and saves it.
func (tx *Tx) End(ctx context.Context, stack *lifecycle.Stack, run *lifecycle.Run, ending lifecycle.Ending) error {
	if err := lifecycle.End(stack, run, ending, time.Now()); err != nil {
		return err
	}
	return tx.Save(ctx, stack, run)
}

// Stop ends a run at once, or asks its worker or its coordinator to.
func (tx *Tx) Stop(ctx context.Context, stack *lifecycle.Stack, run *lifecycle.Run, stop lifecycle.Stop) error {
	isLeased, err := tx.IsLeased(ctx, run)
	if err != nil {
		return err
	}
	if err := lifecycle.RequestStop(stack, run, stop, isLeased, time.Now()); err != nil {
		return err
	}
	return tx.Save(ctx, stack, run)
}

// A change is a run that has just been saved, beside what it was before.
type change struct {
	stack    *lifecycle.Stack
	run      *lifecycle.Run
	isNew    bool
	was      lifecycle.Run
	driftWas lifecycle.DriftStatus
}

func (c change) isQueued() bool {
	return c.run.Status == lifecycle.Queued && !c.run.QueuedAt.Equal(c.was.QueuedAt)
}

// hasMoved reports whether the run has a new status for people to see, or has been queued again.
func (c change) hasMoved() bool { return c.run.Status.Shown() != c.was.Status.Shown() || c.isQueued() }

func (c change) hasEnded() bool { return c.hasMoved() && c.run.IsDone() }

func (c change) isAskedToStop() bool { return c.run.Stop != c.was.Stop && !c.run.IsDone() }
