package worker

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/stack"
)

// apply applies the plan in the folder, and returns once what it did is in Postgres.
func (a *attempt) apply(ctx context.Context) error {
	settings, err := a.applySettings()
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

// applySettings has the credentials that are current now: the environment, and ephemeral variables.
// Other variables are in the plan, as they were when it was made.
func (a *attempt) applySettings() (engine.Settings, error) {
	shared, err := a.workspace()
	if err != nil {
		return engine.Settings{}, err
	}
	schema := a.task.Version.Schema
	variables := schema.Resolve(a.task.Inputs, shared.Variables)
	a.hide(a.mask.With(variables))
	if a.task.Parked != nil {
		a.hide(a.mask.With(a.task.Parked.Variables))
	}
	ephemeral := variables.Plain()
	for name := range variables {
		if !schema.Input(name).Ephemeral {
			delete(ephemeral, name)
		}
	}
	return engine.Settings{Variables: ephemeral, Env: shared.Environment(), Emit: a.journal.add}, nil
}
