package pool

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Binding keeps a pool for named tenants. A worker's network, identity and writable folders are open to all its runs.
type Binding struct {
	Name    string
	Tenants []string
}

// Bind replaces a pool's tenants. With none, it works for all. Runs that are under way go on.
func (r *Register) Bind(ctx context.Context, actor access.Actor, b Binding) error {
	if err := actor.May(access.ManageTenants); err != nil {
		return err
	}
	if err := store.CheckPool(b.Name); err != nil {
		return fault.New(fault.Invalid, "%v.", err)
	}
	return r.db.InTx(ctx, func(tx *store.Tx) error {
		if err := tx.LockName(ctx, "", "pool/"+b.Name); err != nil {
			return err
		}
		concerned, err := tx.UnbindPool(ctx, b.Name)
		if err != nil {
			return fmt.Errorf("unbind pool: %w", err)
		}
		var bound []string
		for _, name := range b.Tenants {
			row, err := tx.FindTenant(ctx, name)
			if store.IsMissing(err) {
				return fault.New(fault.NotFound, "There is no tenant named %.80q.", name)
			}
			if err == nil {
				bound, err = append(bound, row.ID), tx.BindPool(ctx, b.Name, row.ID)
			}
			if err != nil {
				return fmt.Errorf("bind pool: %w", err)
			}
		}
		return auditBinding(ctx, tx, actor, b.Name, concerned, bound)
	})
}

// auditBinding tells each tenant of its own gain or loss, and nothing of the others.
func auditBinding(ctx context.Context, tx *store.Tx, actor access.Actor, pool string, before, after []string) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after)))) {
		action := "pool.unbind"
		if slices.Contains(after, id) {
			action = "pool.bind"
		}
		actor.TenantID = id
		if err := tenant.Audit(ctx, tx.Queries, actor, action, pool, nil); err != nil {
			return err
		}
	}
	return nil
}

// Bindings returns the pools that are bound, by name.
func (r *Register) Bindings(ctx context.Context, actor access.Actor, page store.Page) (store.List[Binding], error) {
	if err := actor.May(access.ManageTenants); err != nil {
		return store.List[Binding]{}, err
	}
	rows, err := r.db.ListBoundPools(ctx, page.Cursor, page.Rows())
	if err != nil {
		return store.List[Binding]{}, fmt.Errorf("list pools: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListBoundPoolsRow) string { return row.Pool },
		func(row db.ListBoundPoolsRow) (Binding, error) {
			return Binding{Name: row.Pool, Tenants: row.Tenants}, nil
		})
}

// ForPreparing returns the pool that prepares a tenant's versions, which runs providers' code too:
// the default pool, or if that is kept for others, the first of the tenant's own.
func ForPreparing(ctx context.Context, q *db.Queries, tenantID string) (string, error) {
	if admitted, err := q.PoolAdmits(ctx, store.DefaultPool, tenantID); err != nil || admitted {
		return store.DefaultPool, err
	}
	name, err := q.FirstPoolOf(ctx, tenantID)
	if store.IsMissing(err) {
		return "", fault.New(fault.Forbidden, "The default pool is reserved for other tenants, and your tenant has no pool. Ask the operator for one.")
	}
	return name, err
}
