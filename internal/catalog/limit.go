package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An ItemChange names the limits of an item that are to be different.
type ItemChange struct {
	Workspaces *[]string // where it can be ordered; with none, everywhere
	Lifetimes  tenant.LifetimeChange
}

// Limit changes where, and for how long, an item can be ordered. Its stacks stay as they are.
func (s *Service) Limit(ctx context.Context, actor access.Actor, item string, c ItemChange) error {
	if _, err := s.findItem(ctx, actor, item); err != nil {
		return err
	}
	if err := actor.May(access.Publish); err != nil {
		return err
	}
	return s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		row, err := tx.LockItem(ctx, actor.TenantID, item, nil)
		if err != nil {
			return fmt.Errorf("lock item: %w", err)
		}
		var faults fault.Fields
		lifetimes := toItem(row).Lifetimes
		if lifetimes.Apply(c.Lifetimes, &faults); faults != nil {
			return faults.Err()
		}
		details := lifetimes.Details()
		if c.Workspaces != nil {
			row.WorkspaceIds, details["workspaces"] = nil, strings.Join(*c.Workspaces, ",")
			for _, name := range *c.Workspaces {
				w, err := tenant.FindWorkspace(ctx, tx.Queries, actor, access.View, name)
				if err != nil {
					return err
				}
				row.WorkspaceIds = append(row.WorkspaceIds, w.ID)
			}
		}
		err = tx.SaveItem(ctx, db.SaveItemParams{
			TenantID: actor.TenantID, Name: item, WorkspaceIds: row.WorkspaceIds, DefaultLifetime: lifetimes.Default, MaxLifetime: lifetimes.Max,
		})
		if err != nil {
			return fmt.Errorf("limit item: %w", err)
		}
		return tenant.Audit(ctx, tx.Queries, actor, "item.update", item, details)
	})
}

func offeredIn(item db.Item, workspaceID string) bool {
	return len(item.WorkspaceIds) == 0 || slices.Contains(item.WorkspaceIds, workspaceID)
}

func visibleWithin(item db.Item, reach access.Reach) bool {
	return len(item.WorkspaceIds) == 0 || slices.ContainsFunc(item.WorkspaceIds, reach.Has)
}

// checkPublisher keeps the publisher of some workspaces from supplying code to any other.
func checkPublisher(item db.Item, reach access.Reach) error {
	beyond := func(id string) bool { return !reach.Has(id) }
	if reach != nil && (len(item.WorkspaceIds) == 0 || slices.ContainsFunc(item.WorkspaceIds, beyond)) {
		return fault.New(fault.Forbidden, "The item %q is offered in workspaces where you may not publish. Publish under another name.", item.Name)
	}
	return nil
}
