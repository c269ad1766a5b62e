package stack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/tree"
)

// A Task is all that a worker needs for a run. It is full of secrets.
type Task struct {
	Action      Action
	QueuedAt    time.Time
	Version     *catalog.Version
	Module      engine.Module // for a parked run, with its plan
	State       *state.Snapshot
	StateNumber int32
	Folder      string // where the stack must run, if that matters

	Inputs   seal.Values
	Last     LastApply
	Replace  []string
	Policies []policy.Policy
	Facts    policy.Facts
	Secrets  Secrets // of earlier runs
	stack    db.Stack
	run      db.Run
	wired    seal.Values

	// Parked is set if the run was planned under an earlier lease.
	Parked *ParkedPlan

	// LastLine is the number of the log's last line so far.
	LastLine int32
}

// IsCoordinated reports whether another run coordinates this one.
func (t *Task) IsCoordinated() bool { return t.run.RootID != "" }

// A ParkedPlan describes a plan that waited in Postgres.
type ParkedPlan struct {
	EngineVersion string
	StateNumber   int32
	Variables     seal.Values
	Effects       Effects
}

// Task loads a leased run.
func (s *Service) Task(ctx context.Context, lease Lease) (*Task, error) {
	actor := lease.actor()
	stack, err := s.stackRow(ctx, actor, tenant.ReadState, lease.StackID)
	if err != nil {
		return nil, err
	}
	run, err := runRow(ctx, s.db.Queries, actor, lease.RunID)
	if err != nil {
		return nil, err
	}
	t := &Task{Action: run.Action, QueuedAt: run.QueuedAt, StateNumber: stack.StateNumber, Folder: stack.Folder, stack: stack, run: run}
	o, err := s.options(run)
	if err != nil {
		return nil, err
	}
	t.Replace, t.wired = o.Replace, o.Wired
	if t.Version, err = s.catalog.Version(ctx, actor, stack.Item, run.Version); err != nil {
		return nil, err
	}
	if t.State, err = s.states.Current(ctx, s.db.Queries, stack); err != nil {
		return nil, err
	}
	if t.Inputs, err = s.runInputs(run); err != nil {
		return nil, err
	}
	if t.Secrets, err = s.inheritedSecrets(ctx, s.db.Queries, run); err != nil {
		return nil, err
	}
	if run.Action != Create {
		if t.Last, err = s.lastApply(ctx, s.db.Queries, stack); err != nil {
			return nil, err
		}
	}
	if t.LastLine, err = s.db.LastLogLine(ctx, run.TenantID, run.ID); err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	if run.PlanDigest != "" {
		err = s.loadParked(ctx, t, run)
	} else {
		err = s.loadFresh(ctx, t, run, o)
	}
	t.Module.Workspace = engineWorkspace(stack, t.Version)
	return t, err
}

// engineWorkspace leaves a module that never asks for the name in "default", where people expect to find its state.
func engineWorkspace(stack db.Stack, version *catalog.Version) string {
	if version.Schema.UsesWorkspaceName {
		return stack.EngineName
	}
	return ""
}

// borrowProviders lets a version that has dropped a provider destroy that provider's resources.
// It looks in the stack's version first, and after an upgrade that failed part-way, in the item's others.
func (s *Service) borrowProviders(ctx context.Context, actor tenant.Actor, t *Task, stacksVersion string) error {
	missing, err := t.Module.Lacks(t.State.Providers())
	if err != nil || len(missing) == 0 {
		return err
	}
	item, err := s.catalog.Item(ctx, actor, t.Version.Item)
	if err != nil {
		return err
	}
	first := slices.IndexFunc(item.Versions, func(v *catalog.Version) bool { return v.Name == stacksVersion })
	for _, version := range slices.Concat(item.Versions[first:], item.Versions[:first]) {
		if len(missing) == 0 || version.Status != catalog.Ready {
			continue
		}
		lender, err := s.catalog.Module(ctx, actor, version)
		if err != nil {
			return err
		}
		if missing, err = t.Module.Borrow(lender, missing); err != nil {
			return err
		}
	}
	return nil
}

// loadFresh adds what it takes to make a plan.
func (s *Service) loadFresh(ctx context.Context, t *Task, run db.Run, o options) (err error) {
	actor := tenant.Service(run.TenantID)
	if t.Module, err = s.catalog.Module(ctx, actor, t.Version); err != nil {
		return err
	}
	if err := s.borrowProviders(ctx, actor, t, t.stack.Version); err != nil {
		return err
	}

	if err := (module.Root{Files: t.Module.Files, Dir: t.Module.Subdir}).AddImports(o.Imports); err != nil {
		return err
	}
	w, err := s.db.GetWorkspace(ctx, run.TenantID, run.WorkspaceID)
	if err != nil {
		return fmt.Errorf("read workspace: %w", err)
	}
	if t.Policies, err = policy.For(ctx, s.db.Queries, run.TenantID, w.ID, w.Name); err != nil {
		return err
	}
	if len(t.Policies) > 0 {
		t.Facts, err = s.factsOf(ctx, t, w)
	}
	return err
}

func (s *Service) loadParked(ctx context.Context, t *Task, run db.Run) error {
	row, err := s.db.GetPlan(ctx, run.TenantID, run.ID)
	if err != nil {
		return fmt.Errorf("read the plan: %w", err)
	}
	t.Parked = &ParkedPlan{EngineVersion: row.EngineVersion, StateNumber: run.PlannedState}
	if t.Parked.Variables, err = seal.OpenJSON[seal.Values](s.keys, runAt("plans.variables", run), row.Variables); err != nil {
		return err
	}
	if t.Parked.Effects, err = seal.OpenJSON[Effects](s.keys, runAt("plans.effects", run), row.Effects); err != nil {
		return err
	}
	archive, err := s.keys.Open(runAt("plans.folder", run), row.Folder)
	if err != nil {
		return err
	}
	t.Module = engine.Module{Engine: t.Version.Engine, Subdir: t.Version.Subdir}
	t.Module.Files, err = tree.FromTar(archive)
	return err
}
