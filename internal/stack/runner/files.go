package runner

import (
	"context"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/tree"
)

// Files returns what goes into a task's folder, once the hold has room for it. For a parked run that includes its plan.
func (s *Service) Files(ctx context.Context, t *Task, memory *budget.Hold) (tree.Tree, error) {
	service := access.Service(t.Stack.TenantID)
	if t.Parked != nil {
		if err := s.items.MakeRoom(ctx, service, t.Version, memory); err != nil {
			return nil, err
		}
		return s.db.PlanFolder(ctx, t.Run)
	}
	m, err := s.items.Module(ctx, service, t.Version, memory)
	if err != nil {
		return nil, err
	}
	if err := s.borrowProviders(ctx, t, m, memory); err != nil {
		return nil, err
	}
	root := module.Root{Files: m.Files, Dir: m.Subdir}
	if err := root.AddImports(t.Run.Options.Imports); err != nil {
		return nil, err
	}
	kept, err := s.db.KeptFiles(ctx, t.Stack, m.Files, memory)
	if err != nil {
		return nil, err
	}
	m.NoteBrought()
	m.AddKept(kept)
	return m.Files, nil
}

// borrowProviders lets a version that has dropped a provider destroy that provider's resources.
// It looks in the stack's version first, and after an upgrade that failed part-way, in the item's others.
func (s *Service) borrowProviders(ctx context.Context, t *Task, m engine.Module, memory *budget.Hold) error {
	missing, err := m.Lacks(t.State.Providers())
	if err != nil {
		return err
	}
	if len(missing) == 0 {
		return nil
	}
	service := access.Service(t.Stack.TenantID)
	item, err := s.items.Item(ctx, service, t.Version.Item)
	if err != nil {
		return err
	}
	first := slices.IndexFunc(item.Versions, func(v *catalog.Version) bool { return v.Name == t.Stack.Version })
	for _, version := range slices.Concat(item.Versions[first:], item.Versions[:first]) {
		if len(missing) == 0 || version.Status != catalog.Ready {
			continue
		}
		lender, err := s.items.Module(ctx, service, version, memory)
		if err != nil {
			return err
		}
		missing, err = m.Borrow(lender, missing)
		if err != nil {
			return err
		}
	}
	return nil
}
