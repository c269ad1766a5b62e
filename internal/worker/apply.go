package worker

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
)

const maxHeldBack = 200

// apply applies the plan in the folder, and returns once what it did is in Postgres.
func (a *attempt) apply(ctx context.Context) error {
	settings, err := a.settings(ctx, credential.Apply)
	if err != nil {
		return err
	}
	if err := a.checkTargets(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return &engine.Error{Interrupted: true}
	}
	err = a.retryOnOutage(func(ctx context.Context) error { return a.Runner.StartApply(ctx, a.lease, a.secrets) })
	if err != nil {
		return err
	}
	a.isApplying = true
	if !a.needsEngine() {
		return nil
	}
	if a.task.Run.Action == lifecycle.EditState { // as `terraform state rm` would, since Terraform may refuse to apply such a plan
		a.hideStateSecrets(a.task.State, true)
		return a.saveFinal(a.task.State)
	}

	output := &applyOutput{journal: a.journal}
	settings.Emit = output.add
	checkpoints := a.watchState()
	applyErr := a.timed("apply", func() error {
		return withTimeLimit(ctx, a.config.ApplyTimeout, func(ctx context.Context) error { return a.folder.Apply(ctx, settings) })
	})
	final, isWhole := checkpoints.stop()
	a.makeRoomToParse(len(final.File())) // for the rest of the attempt
	hasSucceeded := applyErr == nil && isWhole
	a.hideStateSecrets(final, hasSucceeded)
	output.finish(hasSucceeded)

	if err := a.keepStoredSecrets(final); err != nil {
		a.log.Warn("secrets not recorded", "error", err) // the worker is halting, or the lease is gone
	}
	if err := a.saveFinal(final); err != nil {
		return err
	}
	if err := a.keepFiles(applyErr); err != nil {
		a.log.Warn("files not kept", "error", err) // the worker is halting, or the lease is gone
	}
	if err := a.learnTargets(final); err != nil {
		a.log.Warn("targets not recorded", "error", err) // they stay as planned, which refuses too much and never too little
	}
	if isWhole {
		return applyErr
	}
	if failure, isFromEngine := errors.AsType[*engine.Error](applyErr); isFromEngine {
		failure.Killed = true
		return applyErr
	}
	return outcomeError{Cause: lifecycle.Broke, Killed: true, Detail: "the engine left no whole state file"}
}

// An applyOutput holds back what may quote a secret that the apply has made, which only its last state can tell:
// errors, warnings, and the ids of new resources.
type applyOutput struct {
	journal  *journal
	problems []engine.Message
	created  []engine.Step
}

func (o *applyOutput) add(m engine.Message) {
	if step := m.Step; step != nil && step.Stage == engine.Finished && step.Action == "create" && step.ID != "" {
		o.created = append(o.created, *step)
	}
	if m.Level != "info" && len(o.problems) < maxHeldBack {
		o.problems = append(o.problems, m)
		return
	}
	o.journal.add(m)
}

// finish logs the ids only after a success, since only that state has every value that the module marks as sensitive.
func (o *applyOutput) finish(hasSucceeded bool) {
	for _, m := range o.problems {
		o.journal.add(m)
	}
	if !hasSucceeded {
		return
	}
	for _, step := range o.created {
		o.journal.add(engine.Message{Level: "info", Text: step.Address + ": Created [id=" + step.ID + "]"})
	}
}
