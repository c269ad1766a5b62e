package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Link says that one stack has another as its component.
type Link struct {
	StackID     string
	StackName   string
	Address     string
	ComponentID string
	Name        string // of the component's stack
	Item        string
	Version     string
	Status      lifecycle.StackStatus
	Shared      bool
}

// A LinkFilter narrows a list of links. What it leaves empty does not count.
type LinkFilter struct{ Workspace, StackID, ComponentID string }

// ListLinks returns which stacks have which components, by stack.
func (s *Service) ListLinks(ctx context.Context, actor access.Actor, f LinkFilter, page store.Page) (list store.List[Link], err error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return list, err
	}
	afterStack, rest, _ := strings.Cut(page.Cursor, ".")
	afterComponent, afterAddress, _ := strings.Cut(rest, ".")
	rows, err := s.db.Queries.ListComponents(ctx, db.ListComponentsParams{
		TenantID:       actor.TenantID,
		WorkspaceIds:   reach,
		Workspace:      f.Workspace,
		StackID:        f.StackID,
		ComponentID:    f.ComponentID,
		AfterStack:     afterStack,
		AfterComponent: afterComponent,
		AfterAddress:   afterAddress,
		MaxRows:        page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("list components: %w", err)
	}
	cursorOf := func(row db.ListComponentsRow) string { return row.StackID + "." + row.ComponentID + "." + row.Address }
	return store.NewList(page, rows, cursorOf, func(row db.ListComponentsRow) (Link, error) {
		return Link{
			StackID:     row.StackID,
			StackName:   row.StackName,
			Address:     row.Address,
			ComponentID: row.ComponentID,
			Name:        row.Name,
			Item:        row.Item,
			Version:     row.Version,
			Status:      lifecycle.StackStatus(row.Status),
			Shared:      row.Shared,
		}, nil
	})
}
