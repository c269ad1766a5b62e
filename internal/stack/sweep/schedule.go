package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/schedule"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
)

// runSchedules starts a stack's operations that are due, the earliest first.
func runSchedules(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	now := time.Now()
	operations := slices.SortedFunc(maps.Keys(stack.Schedules), func(a, b string) int {
		return cmp.Or(stack.Schedules[a].NextAt.Compare(stack.Schedules[b].NextAt), cmp.Compare(a, b))
	})
	for _, operation := range operations {
		if !stack.IsLive() || !stack.Schedules[operation].IsDue(now) {
			continue
		}
		next, err := runSchedule(ctx, tx, stack, operation, now)
		if err != nil {
			return err
		}
		stack.SetSchedule(operation, &next)
	}
	return tx.SaveStack(ctx, stack)
}

// runSchedule returns the schedule as it is afterwards.
func runSchedule(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, operation string, now time.Time) (schedule.Schedule, error) {
	s, hasMissed := stack.Schedules[operation].CatchUp(now)
	if hasMissed {
		if err := tellOfMiss(ctx, tx, stack, operation, s.Last); err != nil {
			return s, err
		}
	}
	if !s.IsDue(now) {
		return s, nil
	}
	current, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return s, err
	}
	switch {
	case !current.IsDone() && current.Options.Operation == operation:
		s = s.Missed(fmt.Sprintf("Its run before, %s, is still %s.", current.ID, current.Status.Shown()))
		return s, tellOfMiss(ctx, tx, stack, operation, s.Last)
	case !current.IsDone(): // a schedule never supersedes a plan that a person is to decide on
		return s.Held(fmt.Sprintf("Run %s was %s on the stack.", current.ID, current.Status.Shown()), now), nil
	case stack.Status != lifecycle.StackReady:
		return s.Held(fmt.Sprintf("The stack was %s, and so gets no run until a person asks for one.", stack.Status), now), nil
	}

	draft, err := start.Draft(ctx, tx, stack, start.Request{Action: lifecycle.Update, Trigger: lifecycle.BySchedule, Operation: operation})
	if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
		return s.Held(fault.Sentence(refusal.Message), now), nil
	}
	if err != nil {
		return s, err
	}
	draft.RequestedFor = s.SetBy
	run, err := start.Run(ctx, tx, stack, draft)
	if err != nil {
		return s, err
	}
	return s.Started(run.ID), nil
}

func tellOfMiss(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, operation string, miss schedule.Outcome) error {
	at := miss.At.UTC().Format(time.RFC3339)
	message := fmt.Sprintf("The operation %s did not run at %s. %s", operation, at, miss.MissedBecause)
	return tx.Emit(ctx, event.StackScheduleMissed, stack, "", map[string]string{"operation": operation, "due_at": at, "message": message})
}
