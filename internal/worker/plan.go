package worker

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/tree"
)

// plan leaves a plan in the folder, made now or restored, and says how the run goes on.
func (a *attempt) plan(ctx context.Context) (lifecycle.AfterPlan, error) {
	a.secrets = a.task.Secrets
	a.secrets.Give(a.task.Run.Inputs)
	a.makeRoomToParse(len(a.task.State.File()))
	a.hideStateSecrets(a.task.State, a.task.Stack.OutputsState == nil)
	a.parsing.Release()

	p := record.Plan{StateNumber: a.task.Stack.StateNumber, Policies: policy.Digest(a.task.Policies)}
	if a.needsEngine() {
		if err := a.chooseEngine(&p); err != nil {
			return 0, err
		}
	}
	if a.task.Parked != nil {
		return lifecycle.ThenApply, a.restorePlan(ctx, p)
	}
	if a.needsEngine() {
		err := withTimeLimit(ctx, a.config.PlanTimeout, func(ctx context.Context) error {
			if err := a.loadFolder(ctx); err != nil {
				return err
			}
			return a.timed("plan", func() error { return a.makePlan(ctx, &p) })
		})
		if err != nil {
			return 0, err
		}
	}
	return a.savePlan(p)
}

// needsEngine is false for the destroy of an empty state, so that a stack whose module cannot even plan can still be destroyed.
func (a *attempt) needsEngine() bool {
	return a.task.Run.Action != lifecycle.Destroy || !a.task.State.IsEmpty()
}

func (a *attempt) loadFolder(ctx context.Context) error {
	if err := a.writeFiles(ctx); err != nil {
		return err
	}
	if a.task.Run.Options.Debug { // with no provider cache, whose proxy would stand between the engine and a provider's log
		a.folder.KeepDebugLog()
		return a.folder.LinkProviders(ctx)
	}
	names := module.Words(a.task.Module.Files)
	for _, name := range a.task.State.Types() {
		names[name] = true
	}
	a.folder.UseProviderCache(a.lease.TenantID, names)
	return a.folder.LinkProviders(ctx)
}

// writeFiles leaves only the module's configuration in memory, since a run may last for hours.
func (a *attempt) writeFiles(ctx context.Context) error {
	memory := budget.Files.For(a.lease.TenantID)
	defer memory.Release()
	m := &a.task.Module
	err := a.retryOnOutage(func(ctx context.Context) (err error) {
		m.Files, err = a.Runner.Files(ctx, a.task, memory)
		return err
	})
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return &engine.Error{Interrupted: true}
	}
	err = a.folder.Load(*m, a.task.State.File())
	m.Files = module.Configuration(m.Files)
	return err
}

// chooseEngine takes the highest version that the module allows, unless a parked plan needs another. It notes in the plan
// what that depends on, and refuses early what would otherwise fail in mid-apply.
func (a *attempt) chooseEngine(p *record.Plan) error {
	t := a.task
	binaries, err := a.host.Binaries(t.Module.Engine, t.Version.Schema.RequiredVersions)
	if err != nil {
		return err
	}
	t.Module.Binary = binaries[0]
	for _, binary := range binaries {
		if t.Parked != nil && binary.Version.String() == t.Parked.EngineVersion {
			t.Module.Binary = binary
		}
	}
	p.EngineVersion = t.Module.Binary.Version.String()
	if !t.Version.Schema.UsesFolderPath {
		return nil
	}
	p.Folder = a.host.FolderPath(a.lease.StackID)
	if t.Stack.Folder != "" && t.Stack.Folder != p.Folder {
		return fmt.Errorf("the module uses abspath or path.cwd, so this stack must run in %s, but this worker would use %s; "+
			"give the pool's workers one and the same data folder path", t.Stack.Folder, p.Folder)
	}
	return nil
}

// restorePlan unpacks a parked plan, if that fits the plan that this worker would make.
func (a *attempt) restorePlan(ctx context.Context, here record.Plan) error {
	parked := a.task.Parked
	if parked.StateNumber != here.StateNumber {
		return errOutdated("a recovered state has replaced the one that was planned from")
	}
	if parked.EngineVersion != here.EngineVersion {
		return errOutdated(fmt.Sprintf("the plan needs %s %s, which this worker lacks", a.task.Module.Engine, parked.EngineVersion))
	}
	a.variables = parked.Variables
	a.effects = parked.Effects
	if !a.needsEngine() {
		return nil
	}
	return withTimeLimit(ctx, a.config.PlanTimeout, a.loadFolder)
}

func (a *attempt) savePlan(p record.Plan) (next lifecycle.AfterPlan, err error) {
	a.effects = p.Effects
	p.Variables = a.variables
	p.Secrets = a.secrets
	err = a.retryOnOutage(func(ctx context.Context) (err error) {
		next, err = a.Runner.SavePlan(ctx, a.lease, p)
		return err
	})
	return next, err
}

// park hands the run over with its folder, for any worker to apply.
func (a *attempt) park() (err error) {
	memory := budget.Files.For(a.lease.TenantID)
	defer memory.Release()
	_ = memory.Need(context.WithoutCancel(a.halt), 2*a.folder.Size()) // it fails only when its context ends
	var files tree.Tree
	if a.needsEngine() {
		files, err = a.folder.Pack()
		if err != nil {
			return err
		}
	}
	a.logOut()
	a.saveDebugLog()
	a.journal.close() // while the lease lasts
	err = a.retryOnOutage(func(ctx context.Context) error { return a.Runner.Park(ctx, a.lease, files) })
	if err != nil {
		return err
	}
	return errParked
}
