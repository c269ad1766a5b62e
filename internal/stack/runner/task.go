package runner

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/state"
)

// A Task is all that a worker needs for a run. It is full of secrets.
type Task struct {
	Stack *lifecycle.Stack
	Run   *lifecycle.Run

	Version  *catalog.Version
	Module   engine.Module   // without its files
	State    *state.Snapshot // with the run's edits, which are stored only by its apply
	Last     record.LastApply
	Secrets  record.Secrets // of earlier runs
	LastLine int32          // the number of the log's last line so far

	// Parked is set if the run was planned under an earlier lease. Otherwise the next two are.
	Parked   *record.ParkedPlan
	Policies []policy.Policy
	Facts    policy.Facts
}

// Task loads a leased run.
func (s *Service) Task(ctx context.Context, lease Lease) (*Task, error) {
	t, err := s.loadRun(ctx, lease)
	if err != nil {
		return nil, err
	}
	if t.Run.HasPlan() {
		err = s.loadParked(ctx, t)
	} else {
		err = s.loadFresh(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	t.Module = engine.Module{Engine: t.Version.Engine, Subdir: t.Version.Subdir, Workspace: t.Version.EngineWorkspace(t.Stack.TerraformWorkspace)}
	return t, nil
}

func (s *Service) loadRun(ctx context.Context, lease Lease) (t *Task, err error) {
	t = &Task{}
	t.Stack, err = s.db.Stack(ctx, lease.TenantID, lease.StackID)
	if err != nil {
		return nil, err
	}
	t.Run, err = s.db.Run(ctx, lease.TenantID, lease.RunID)
	if err != nil {
		return nil, err
	}
	t.Stack = t.Stack.In(t.Run.WorkspaceID) // a move is planned and applied with the settings of where it leads
	t.Version, err = s.db.RunVersion(ctx, t.Stack, t.Run)
	if err != nil {
		return nil, err
	}
	t.State, err = s.db.CurrentState(ctx, t.Stack)
	if err != nil {
		return nil, err
	}
	if options := t.Run.Options; options.EditsState() {
		t.State, err = t.State.Edited(options.Forget, options.Move)
		if err != nil {
			return nil, err
		}
	}
	t.LastLine, err = s.db.Queries.LastLogLine(ctx, lease.TenantID, lease.RunID)
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	if t.Run.Action != lifecycle.Create {
		t.Last, err = s.db.LastApply(ctx, t.Stack)
	}
	return t, err
}

func (s *Service) loadParked(ctx context.Context, t *Task) (err error) {
	t.Secrets, err = s.db.Secrets(ctx, t.Run)
	if err != nil {
		return err
	}
	t.Parked, err = s.db.ParkedPlan(ctx, t.Run)
	return err
}

// loadFresh adds what it takes to make a plan.
func (s *Service) loadFresh(ctx context.Context, t *Task) (err error) {
	t.Secrets, err = s.db.InheritedSecrets(ctx, t.Stack)
	if err != nil {
		return err
	}
	return s.loadPolicies(ctx, t)
}
