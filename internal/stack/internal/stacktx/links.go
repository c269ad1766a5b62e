package stacktx

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/blueprint"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Links returns a stack's links to its components, by address.
func (r Reader) Links(ctx context.Context, tenantID, stackID string) ([]blueprint.Link, error) {
	rows, err := r.Queries.ListLinks(ctx, tenantID, stackID)
	if err != nil {
		return nil, fmt.Errorf("list components: %w", err)
	}
	links := make([]blueprint.Link, len(rows))
	for i, row := range rows {
		links[i] = blueprint.Link{
			StackID:     row.StackID,
			Address:     row.Address,
			ComponentID: row.ComponentID,
			Name:        row.Name,
			After:       row.After,
			AddedBy:     row.AddedBy,
		}
	}
	return links, nil
}

// HasLinks reports whether a stack has components.
func (r Reader) HasLinks(ctx context.Context, stack *lifecycle.Stack) (bool, error) {
	has, err := r.Queries.HasLinks(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return false, fmt.Errorf("look for components: %w", err)
	}
	return has, nil
}

// PutLink adds a link, or replaces the one that joins the same stacks at the same address.
func (tx *Tx) PutLink(ctx context.Context, link blueprint.Link) error {
	err := tx.Queries.PutLink(ctx, db.PutLinkParams{
		TenantID:    tx.Actor.TenantID,
		StackID:     link.StackID,
		Address:     link.Address,
		ComponentID: link.ComponentID,
		Name:        link.Name,
		After:       link.After,
		AddedBy:     link.AddedBy,
	})
	if err != nil {
		return fmt.Errorf("link %s: %w", link.Address, err)
	}
	return nil
}

// DeleteLink ends a link.
func (tx *Tx) DeleteLink(ctx context.Context, link blueprint.Link) error {
	if err := tx.Queries.DeleteLink(ctx, tx.Actor.TenantID, link.StackID, link.Address, link.ComponentID); err != nil {
		return fmt.Errorf("unlink %s: %w", link.Address, err)
	}
	return nil
}
