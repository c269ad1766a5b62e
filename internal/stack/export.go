package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/tree"
)

// Export returns a stack as a folder that a plain engine runs: the module with its children and
// lock file, the variables of its last apply, secret ones too, and its state. The workspace's environment is not in it.
func (s *Service) Export(ctx context.Context, actor tenant.Actor, stackID string) (tree.Tree, error) {
	stack, err := s.stackRow(ctx, actor, tenant.Export, stackID)
	if err != nil {
		return nil, err
	}
	service := tenant.Service(actor.TenantID)
	version, err := s.catalog.Version(ctx, service, stack.Item, stack.Version)
	if err != nil {
		return nil, err
	}
	m, err := s.catalog.Module(ctx, service, version)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.states.Current(ctx, s.db.Queries, stack)
	if err != nil {
		return nil, err
	}
	values, err := s.appliedVariables(ctx, stack, &version.Schema)
	if err != nil {
		return nil, err
	}
	variables, err := json.MarshalIndent(values.Plain(), "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode the inputs: %w", err)
	}
	module.Root{Files: m.Files, Dir: m.Subdir}.SetVariables(variables)
	m.Workspace = engineWorkspace(stack, version)
	m.PlaceState(snapshot.File())
	if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.export", stackID, nil); err != nil {
		return nil, err
	}
	return m.Files, nil
}

func (s *Service) appliedVariables(ctx context.Context, stack db.Stack, schema *module.Schema) (seal.Values, error) {
	inputs, err := s.stackInputs(stack)
	if err != nil {
		return nil, err
	}
	values, _ := schema.Split(inputs)
	applied, err := s.lastApplied(ctx, stack)
	maps.Copy(values, applied)
	return values, err
}

// lastApplied returns the variables that the stack's resources were last applied with, or nil if they never were.
func (s *Service) lastApplied(ctx context.Context, stack db.Stack) (seal.Values, error) {
	run, err := s.db.LastPlannedRun(ctx, stack.TenantID, stack.ID, true)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("find the last apply: %w", err)
	}
	saved, err := s.db.GetPlan(ctx, run.TenantID, run.ID)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	return seal.OpenJSON[seal.Values](s.keys, runAt("plans.variables", run), saved.Variables)
}
