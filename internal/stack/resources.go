package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A ResourceFilter narrows a list of resources. What it leaves empty does not count.
type ResourceFilter struct {
	StackID   string
	Workspace string
	Type      string
	Search    string // in the address, id or name, in any letter case
}

// ListResources returns the resources of the stacks that the actor can view, by stack.
func (s *Service) ListResources(ctx context.Context, actor access.Actor, f ResourceFilter, page store.Page) (list store.List[record.Resource], err error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return list, err
	}
	if f.StackID != "" {
		if _, err := s.db.PermittedStack(ctx, actor, access.View, f.StackID); err != nil {
			return list, err
		}
	}
	position, afterStack, _ := strings.Cut(page.Cursor, ".")
	afterPosition, err := store.Page{Cursor: position}.Number()
	if err != nil {
		return list, err
	}
	rows, err := s.db.Queries.ListResources(ctx, db.ListResourcesParams{
		TenantID:      actor.TenantID,
		WorkspaceIds:  reach,
		Workspace:     f.Workspace,
		StackID:       f.StackID,
		Type:          f.Type,
		Search:        f.Search,
		AfterStack:    afterStack,
		AfterPosition: int32(afterPosition),
		MaxRows:       page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("list resources: %w", err)
	}
	cursorOf := func(row db.ListResourcesRow) string {
		return fmt.Sprint(row.Resource.Position, ".", row.Resource.StackID)
	}
	return store.NewList(page, rows, cursorOf, func(row db.ListResourcesRow) (record.Resource, error) {
		return stacktx.ToResource(row), nil
	})
}
