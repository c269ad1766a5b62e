package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/tree"
)

// Export returns a stack as a tar.gz of a folder that a plain engine runs: the module with its children and
// lock file, the variables of its last apply, secret ones too, and its state. The workspace's environment is not in it.
func (s *Service) Export(ctx context.Context, actor access.Actor, stackID string) ([]byte, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.Export, stackID)
	if err != nil {
		return nil, err
	}
	if err := s.makeRoomToSend(ctx, stack, stack.StateNumber); err != nil {
		return nil, err
	}
	memory := budget.Files.For(actor.TenantID)
	defer memory.Release()
	files, err := s.exportWithComponents(ctx, stack, memory)
	if err != nil {
		return nil, err
	}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.export", stackID, nil); err != nil {
		return nil, err
	}
	return files.TarGz()
}

// exportWithComponents puts each owned component into a folder of its own.
func (s *Service) exportWithComponents(ctx context.Context, stack *lifecycle.Stack, memory *budget.Hold) (tree.Tree, error) {
	files, err := s.exportModule(ctx, stack, memory)
	if err != nil {
		return nil, err
	}
	links, err := s.db.Links(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		component, err := s.db.Stack(ctx, stack.TenantID, link.ComponentID)
		if err != nil {
			return nil, err
		}
		if component.Kind == lifecycle.SharedComponent || !component.IsLive() {
			continue
		}
		inner, err := s.exportWithComponents(ctx, component, memory)
		if err != nil {
			return nil, err
		}
		for name, file := range inner {
			files[path.Join("stackyard-components", link.Name+"-"+component.ID, name)] = file
		}
		if files.Size() > tree.MaxUnpacked {
			return nil, fault.New(fault.TooLarge, "With its components, the stack has more than %d MB. Export each of them by itself.", tree.MaxUnpacked>>20)
		}
	}
	return files, nil
}

func (s *Service) exportModule(ctx context.Context, stack *lifecycle.Stack, memory *budget.Hold) (tree.Tree, error) {
	version, err := s.db.Version(ctx, stack, "")
	if err != nil {
		return nil, err
	}
	m, err := s.items.Module(ctx, access.Service(stack.TenantID), version, memory)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.db.CurrentState(ctx, stack)
	if err != nil {
		return nil, err
	}
	last, err := s.db.LastApply(ctx, stack)
	if err != nil {
		return nil, err
	}
	values, _ := version.Schema.Split(stack.Inputs)
	maps.Copy(values, last.Variables)
	variables, err := json.MarshalIndent(values.Plain(), "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode the inputs: %w", err)
	}
	kept, err := s.db.KeptFiles(ctx, stack, m.Files, memory)
	if err != nil {
		return nil, err
	}
	m.AddKept(kept)
	module.Root{Files: m.Files, Dir: m.Subdir}.SetVariables(variables)
	m.Workspace = version.EngineWorkspace(stack.TerraformWorkspace)
	m.PlaceState(snapshot.File())
	return m.Files, nil
}
