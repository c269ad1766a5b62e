package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Limit says which workspaces an item can be ordered into. With none, it is all.
func (s *Service) Limit(ctx context.Context, actor tenant.Actor, item string, workspaces []string) error {
	if _, err := s.findItem(ctx, actor, item); err != nil {
		return err
	}
	if err := actor.May(tenant.Publish); err != nil {
		return err
	}
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		var ids []string
		for _, name := range workspaces {
			w, err := tenant.FindWorkspace(ctx, tx.Queries, actor, tenant.View, name)
			if err != nil {
				return err
			}
			ids = append(ids, w.ID)
		}
		if err := tx.LimitItem(ctx, ids, actor.TenantID, item); err != nil {
			return fmt.Errorf("limit item: %w", err)
		}
		return tenant.Audit(ctx, tx.Queries, actor, "item.update", item, tenant.Details{"workspaces": strings.Join(workspaces, ",")})
	})
}

func offeredIn(item db.Item, workspaceID string) bool {
	return len(item.WorkspaceIds) == 0 || slices.Contains(item.WorkspaceIds, workspaceID)
}

func visibleWithin(item db.Item, reach tenant.Reach) bool {
	return len(item.WorkspaceIds) == 0 || slices.ContainsFunc(item.WorkspaceIds, reach.Has)
}

// checkPublisher keeps the publisher of some workspaces from supplying code to any other.
func checkPublisher(item db.Item, reach tenant.Reach) error {
	beyond := func(id string) bool { return !reach.Has(id) }
	if reach != nil && (len(item.WorkspaceIds) == 0 || slices.ContainsFunc(item.WorkspaceIds, beyond)) {
		return fault.New(fault.Forbidden, "The item %q is offered in workspaces where you may not publish. Publish under another name.", item.Name)
	}
	return nil
}
