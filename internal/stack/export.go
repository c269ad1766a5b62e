package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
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
	files, err := s.exportWithComponents(ctx, stack)
	if err != nil {
		return nil, err
	}
	return files, tenant.Audit(ctx, s.db.Queries, actor, "stack.export", stackID, nil)
}

// exportWithComponents puts each component that is the stack's alone into a folder of its own.
func (s *Service) exportWithComponents(ctx context.Context, stack db.Stack) (tree.Tree, error) {
	files, err := s.exportModule(ctx, stack)
	if err != nil {
		return nil, err
	}
	links, err := s.db.ListLinks(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return nil, fmt.Errorf("list components: %w", err)
	}
	for _, link := range links {
		if link.SharedKey != "" || link.Status == db.StackStatusDestroyed {
			continue
		}
		component, err := s.db.GetStack(ctx, stack.TenantID, link.Component.ComponentID)
		if err != nil {
			return nil, fmt.Errorf("read a component: %w", err)
		}
		inner, err := s.exportWithComponents(ctx, component)
		if err != nil {
			return nil, err
		}
		for name, file := range inner {
			files[path.Join("stackyard-components", link.Component.Name+"-"+component.ID, name)] = file
		}
	}
	return files, nil
}

func (s *Service) exportModule(ctx context.Context, stack db.Stack) (tree.Tree, error) {
	service := tenant.Service(stack.TenantID)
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
	return m.Files, nil
}

func (s *Service) appliedVariables(ctx context.Context, stack db.Stack, schema *module.Schema) (seal.Values, error) {
	inputs, err := s.stackInputs(stack)
	if err != nil {
		return nil, err
	}
	values, _ := schema.Split(inputs)
	last, err := s.lastApply(ctx, s.db.Queries, stack)
	maps.Copy(values, last.Variables)
	return values, err
}
