package worker

import (
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
)

var errCancelled = errors.New("it was cancelled")

// An outcomeError says by itself what becomes of the run.
type outcomeError lifecycle.Outcome

func (e outcomeError) Error() string { return e.Detail }

func errOutdated(why string) error { return outcomeError{Cause: lifecycle.Outdated, Detail: why} }

// outcomeOf says what an error, or none, makes of the run.
func (a *attempt) outcomeOf(ctx context.Context, err error) lifecycle.Outcome {
	if err == nil {
		return lifecycle.Outcome{Cause: lifecycle.Completed}
	}
	if outcome, isOutcome := errors.AsType[outcomeError](err); isOutcome {
		return lifecycle.Outcome(outcome)
	}
	outcome := lifecycle.Outcome{Cause: lifecycle.Broke, Detail: a.mask.Apply(err.Error())}
	wasStopped := store.IsOutage(err)
	wasGreedy := false
	if failure, isFromEngine := errors.AsType[*engine.Error](err); isFromEngine {
		outcome.Interrupted = failure.Interrupted
		outcome.Killed = failure.Killed
		wasGreedy = failure.Exceeded != ""
		wasStopped = failure.Interrupted && !wasGreedy
	}
	if limit, isOverdue := errors.AsType[timeLimit](err); isOverdue {
		outcome.Detail = limit.Error()
		return outcome
	}
	if !a.isApplying && !wasGreedy && a.isLowOnDisk() { // even without this run's folder, which is gone by now
		return lifecycle.Outcome{Cause: lifecycle.Stopped, Detail: "its worker's disk was full"}
	}
	if wasStopped {
		outcome.Cause = lifecycle.Stopped
		outcome.Detail = a.whyStopped(ctx)
	}
	return outcome
}

func (a *attempt) whyStopped(ctx context.Context) string {
	switch {
	case errors.Is(context.Cause(ctx), errCancelled):
		return errCancelled.Error()
	case a.halt.Err() != nil:
		return "its worker was shut down"
	default:
		return "its worker could not renew its lease"
	}
}

// A timeLimit is the error of a plan or apply that took too long.
type timeLimit time.Duration

func (t timeLimit) Error() string {
	return "it ran past its time limit of " + time.Duration(t).String()
}

// withTimeLimit runs an engine command that is interrupted after limit.
func withTimeLimit(ctx context.Context, limit time.Duration, command func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeLimit(limit))
	defer cancel()
	err := command(ctx)
	if err == nil {
		return nil
	}
	if cause, isOverdue := errors.AsType[timeLimit](context.Cause(ctx)); isOverdue {
		return errors.Join(cause, err)
	}
	return err
}
