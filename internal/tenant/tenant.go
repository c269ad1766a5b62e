// Package tenant knows the tenants, who is calling, which roles each caller has, and what each has done.
package tenant

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Directory holds the tenants, with their tokens, grants and audit trails.
type Directory struct {
	db           *store.Store
	keys         *seal.Keys
	operatorHash []byte
	issuers      issuers
}

// NewDirectory returns a Directory. With no operator token, nobody can manage tenants.
func NewDirectory(db *store.Store, keys *seal.Keys, operatorToken string, guard egress.Guard) *Directory {
	d := &Directory{db: db, keys: keys, issuers: issuers{client: guard.Client(10*time.Second, 1<<20)}}
	if operatorToken != "" {
		d.operatorHash = hash(operatorToken)
	}
	return d
}

// A Tenant is an organisation, as the operator sees it.
type Tenant struct {
	Name   string
	Limits Limits
}

func toTenant(row db.Tenant) Tenant {
	return Tenant{row.Name, Limits{row.MaxConcurrentRuns, row.MaxStacks, row.MaxStacksPerRequester}}
}

func errNoTenant(name string) error {
	return fault.New(fault.NotFound, "There is no tenant named %.80q.", name)
}

// List returns the tenants, by name.
func (d *Directory) List(ctx context.Context, actor access.Actor, page store.Page) (store.List[Tenant], error) {
	if err := actor.May(access.ManageTenants); err != nil {
		return store.List[Tenant]{}, err
	}
	rows, err := d.db.ListTenants(ctx, page.Cursor, page.Rows())
	if err != nil {
		return store.List[Tenant]{}, fmt.Errorf("list tenants: %w", err)
	}
	return store.NewList(page, rows, func(row db.Tenant) string { return row.Name }, func(row db.Tenant) (Tenant, error) { return toTenant(row), nil })
}

// Create makes a tenant and returns its first admin token, which cannot be read again.
func (d *Directory) Create(ctx context.Context, actor access.Actor, name string) (string, error) {
	if err := actor.May(access.ManageTenants); err != nil {
		return "", err
	}
	var faults fault.Fields
	faults.CheckName("name", name)
	if err := faults.Err(); err != nil {
		return "", err
	}
	var first Token
	actor.TenantID = store.NewID("ten")
	err := d.db.InTx(ctx, func(tx *store.Tx) (err error) {
		if err := tx.CreateTenant(ctx, actor.TenantID, name); err != nil {
			return err
		}
		if err := Audit(ctx, tx.Queries, actor, "tenant.create", name, nil); err != nil {
			return err
		}
		first, err = issue(ctx, tx, actor, TokenRequest{Name: "admin"}, []scope{{role: access.Admin}})
		return err
	})
	if store.Violates(err, "tenant_name_is_unique") {
		return "", fault.New(fault.NameTaken, "There is already a tenant named %q. Choose another name.", name)
	}
	if err != nil {
		return "", fmt.Errorf("create tenant: %w", err)
	}
	return first.Secret, nil
}

// Limits bound a tenant or a workspace. 0 is no limit.
type Limits struct {
	ConcurrentRuns     int32
	Stacks             int32 // that are not destroyed
	StacksPerRequester int32
}

// A LimitChange names the limits that are to be different.
type LimitChange struct{ ConcurrentRuns, Stacks, StacksPerRequester *int32 }

// Details words the limits for the audit trail.
func (l Limits) Details() Details {
	text := func(n int32) string { return strconv.Itoa(int(n)) }
	return Details{"max_concurrent_runs": text(l.ConcurrentRuns), "max_stacks": text(l.Stacks), "max_stacks_per_requester": text(l.StacksPerRequester)}
}

// Limit changes a tenant's limits, and returns them all.
func (d *Directory) Limit(ctx context.Context, actor access.Actor, name string, c LimitChange) (limits Limits, err error) {
	if err := actor.May(access.ManageTenants); err != nil {
		return limits, err
	}
	err = d.db.InTx(ctx, func(tx *store.Tx) error {
		row, err := tx.LimitTenant(ctx, c.ConcurrentRuns, c.Stacks, c.StacksPerRequester, name)
		if store.IsMissing(err) {
			return errNoTenant(name)
		}
		if err != nil {
			return fmt.Errorf("change tenant: %w", err)
		}
		actor.TenantID, limits = row.ID, toTenant(row).Limits
		return Audit(ctx, tx.Queries, actor, "tenant.update", name, limits.Details())
	})
	return limits, err
}
