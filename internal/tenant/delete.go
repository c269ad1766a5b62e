package tenant

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

// Deletions is the subject that is announced when a tenant's rows are to be removed.
const Deletions = "tenant-deleted"

// Delete ends a tenant that manages nothing. At once nobody can sign in to it, and its name is free. Package retention removes its rows.
func (d *Directory) Delete(ctx context.Context, actor access.Actor, name string) (t Tenant, err error) {
	if err := actor.May(access.ManageTenants); err != nil {
		return t, err
	}
	err = d.db.InTx(ctx, func(tx *store.Tx) error {
		row, err := tx.FindTenant(ctx, name)
		if store.IsMissing(err) {
			return errNoTenant(name)
		}
		if t = toTenant(row); err == nil {
			err = tx.CloseWorkspaces(ctx, row.ID)
		}
		if err != nil {
			return fmt.Errorf("close the tenant's workspaces: %w", err)
		}
		switch kept, err := tx.WhatKeepsTenant(ctx, row.ID); {
		case err != nil:
			return fmt.Errorf("count the tenant's stacks: %w", err)
		case kept.Stacks+kept.Runs > 0:
			return fault.New(fault.InUse, "The tenant has live stacks (%d) or active runs (%d). Its admins must destroy or abandon the stacks first.", kept.Stacks, kept.Runs)
		case len(kept.Pools) > 0:
			return fault.New(fault.InUse, "Without this tenant, the pool %s would work for all. Bind it to another, or open it, first.", strings.Join(kept.Pools, ", "))
		}
		if err := tx.MarkTenantDeleted(ctx, row.ID); err != nil {
			return fmt.Errorf("delete tenant: %w", err)
		}
		return tx.Announce(ctx, Deletions)
	})
	return t, err
}
