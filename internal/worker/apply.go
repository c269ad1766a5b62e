package worker

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/stack"
)

// apply applies the plan in the folder, and returns once what it did is in Postgres.
func (a *attempt) apply(ctx context.Context) error {
	settings, err := a.settings()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return &engine.Error{Interrupted: true}
	}
	if err := a.persist(func(ctx context.Context) error { return a.Stacks.StartApply(ctx, a.lease) }); err != nil || a.nothingToDestroy() {
		return err
	}

	checkpoints := a.watchState()
	err = within(ctx, a.config.ApplyTimeout, func(ctx context.Context) error { return a.folder.Apply(ctx, settings) })
	final, whole := checkpoints.stop()
	if err := a.saveFinal(final); err != nil {
		return err
	}
	a.hide(a.mask.With(final.Outputs()))
	if whole {
		return err
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		failure.Killed = true
		return err
	}
	return verdict{Cause: stack.Broke, Killed: true, Detail: "the engine left no whole state file"}
}
