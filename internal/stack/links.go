package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Link says that one stack has another as its component.
type Link struct {
	Address     string
	ComponentID string
	Item        string
	Name        string // of the component's stack
	Shared      bool
	StackID     string
	StackName   string
	Status      Status
	Version     string
}

// A LinkFilter narrows a list of links. What it leaves empty does not count.
type LinkFilter struct{ Workspace, StackID, ComponentID string }

// ListLinks returns which stacks have which components, by stack.
func (s *Service) ListLinks(ctx context.Context, actor tenant.Actor, f LinkFilter, page store.Page) (list store.List[Link], err error) {
	reach, err := actor.Reach(tenant.View)
	if err != nil {
		return list, err
	}
	after := append(strings.SplitN(page.Cursor, ".", 3), "", "")
	rows, err := s.db.ListComponents(ctx, db.ListComponentsParams{
		TenantID: actor.TenantID, WorkspaceIds: reach, Workspace: f.Workspace, StackID: f.StackID, ComponentID: f.ComponentID,
		AfterStack: after[0], AfterComponent: after[1], AfterAddress: after[2], MaxRows: page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("list components: %w", err)
	}
	return store.NewList(page, rows, func(r db.ListComponentsRow) string { return r.StackID + "." + r.ComponentID + "." + r.Address },
		func(r db.ListComponentsRow) (Link, error) {
			return Link{
				StackID: r.StackID, StackName: r.StackName, Address: r.Address,
				ComponentID: r.ComponentID, Name: r.Name, Item: r.Item, Version: r.Version, Status: r.Status, Shared: r.Shared,
			}, nil
		})
}
