package worker

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/tree"
)

// plan leaves a plan in the folder, made now or restored, and says how the run goes on.
func (a *attempt) plan(ctx context.Context) (next stack.Next, err error) {
	t := a.task
	a.secrets = t.Secrets
	a.secrets.Give(t.Inputs)
	a.hideStateSecrets(t.State)
	if t.Parked != nil {
		a.variables = t.Parked.Variables
		a.effects = t.Parked.Effects
	}
	planned := stack.Planned{StateNumber: t.StateNumber, Policies: policy.Digest(t.Policies)}
	if !a.nothingToDestroy() {
		if t.Module.Binary, err = a.chooseEngine(); err != nil {
			return 0, err
		}
		planned.EngineVersion = t.Module.Binary.Version.String()
	}
	if t.Version.Schema.UsesFolderPath && !a.nothingToDestroy() {
		planned.Folder = a.host.FolderPath(a.lease.StackID)
	}
	if err := a.checkFit(planned); err != nil {
		return 0, err
	}
	err = within(ctx, a.config.PlanTimeout, func(ctx context.Context) error {
		if a.nothingToDestroy() {
			return nil
		}
		if err := a.folder.Load(ctx, t.Module, t.State.File()); err != nil || t.Parked != nil {
			return err
		}
		return a.timed("plan", func() error { return a.makePlan(ctx, &planned) })
	})
	if err != nil || t.Parked != nil {
		return stack.NextApply, err
	}

	a.effects = planned.Effects
	planned.Variables = a.variables
	planned.Secrets = a.secrets
	err = a.persist(func(ctx context.Context) (err error) {
		next, err = a.Stacks.SavePlan(ctx, a.lease, planned)
		return err
	})
	return next, err
}

// chooseEngine takes the highest version that the module allows, unless a parked plan needs another.
func (a *attempt) chooseEngine() (engine.Binary, error) {
	t := a.task
	binaries, err := a.host.Binaries(t.Module.Engine, t.Version.Schema.RequiredVersions)
	if err != nil {
		return engine.Binary{}, err
	}
	planner := slices.IndexFunc(binaries, func(b engine.Binary) bool { return t.Parked != nil && b.Version.String() == t.Parked.EngineVersion })
	return binaries[max(planner, 0)], nil
}

// nothingToDestroy spares the engine, so that a stack whose module cannot even plan can still be destroyed.
func (a *attempt) nothingToDestroy() bool {
	return a.task.Action == stack.Destroy && a.task.State.IsEmpty()
}

// checkFit refuses early what would otherwise fail in mid-apply.
func (a *attempt) checkFit(here stack.Planned) error {
	switch t := a.task; {
	case here.Folder != "" && t.Folder != "" && here.Folder != t.Folder:
		return fmt.Errorf("the module uses abspath or path.cwd, so this stack must run in %s, but this worker would use %s; "+
			"give the pool's workers one and the same data folder path", t.Folder, here.Folder)
	case t.Parked == nil:
		return nil
	case t.Parked.StateNumber != here.StateNumber:
		return verdict{Cause: stack.Outdated, Detail: "a recovered state has replaced the one that was planned from"}
	case t.Parked.EngineVersion != here.EngineVersion:
		return verdict{Cause: stack.Outdated, Detail: fmt.Sprintf("the plan needs %s %s, which this worker lacks", t.Module.Engine, t.Parked.EngineVersion)}
	}
	return nil
}

// park hands the run over with its folder, for any worker to apply.
func (a *attempt) park() (err error) {
	var files tree.Tree
	if !a.nothingToDestroy() {
		if files, err = a.folder.Pack(); err != nil {
			return err
		}
	}
	a.journal.close() // while the lease lasts
	if err := a.persist(func(ctx context.Context) error { return a.Stacks.Park(ctx, a.lease, files) }); err != nil {
		return err
	}
	return errParked
}
