package worker

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/stack"
)

const maxHeldBack = 200

// apply applies the plan in the folder, and returns once what it did is in Postgres.
func (a *attempt) apply(ctx context.Context) error {
	settings, err := a.settings()
	if err != nil {
		return err
	}
	if err := a.checkTargets(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return &engine.Error{Interrupted: true}
	}
	if err := a.persist(func(ctx context.Context) error { return a.Stacks.StartApply(ctx, a.lease, a.secrets) }); err != nil || a.nothingToDestroy() {
		return err
	}

	// An error or a warning may quote a secret that this apply has made, which only its last state can tell.
	var heldBack []engine.Message
	var created []engine.Step
	settings.Emit = func(m engine.Message) {
		if m.Step != nil && m.Step.Stage == engine.Finished && m.Step.Action == "create" && m.Step.ID != "" {
			created = append(created, *m.Step)
		}
		if m.Level != "info" && len(heldBack) < maxHeldBack {
			heldBack = append(heldBack, m)
		} else {
			a.journal.add(m)
		}
	}
	checkpoints := a.watchState(ctx)
	err = a.timed("apply", func() error {
		return within(ctx, a.config.ApplyTimeout, func(ctx context.Context) error { return a.folder.Apply(ctx, settings) })
	})
	final, whole := checkpoints.stop()
	a.hideStateSecrets(final)
	for _, m := range heldBack {
		a.journal.add(m)
	}
	if err == nil && whole {
		a.logIDs(created)
	}
	if err := a.saveFinal(final); err != nil {
		return err
	}
	if err := a.learnTargets(final); err != nil {
		a.log.Warn("targets not recorded", "error", err) // they stay as planned, which refuses too much and never too little
	}
	if whole {
		return err
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		failure.Killed = true
		return err
	}
	return verdict{Cause: stack.Broke, Killed: true, Detail: "the engine left no whole state file"}
}

// logIDs is for an apply that has succeeded, since its state has every value that the module marks as sensitive.
func (a *attempt) logIDs(created []engine.Step) {
	for _, step := range created {
		a.journal.add(engine.Message{Level: "info", Text: step.Address + ": Created [id=" + step.ID + "]"})
	}
}
