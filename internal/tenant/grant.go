package tenant

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A ScopedRole is a role, and where it holds.
type ScopedRole struct {
	Role      access.Role
	Workspace string // by name; empty for the whole tenant
	OwnStacks bool
}

// A Grant gives a role to a subject: user:NAME, group:NAME or token:NAME.
type Grant struct {
	ScopedRole

	ID        string
	Subject   string
	CreatedAt time.Time
}

// A scope is a ScopedRole that has been checked.
type scope struct {
	role        access.Role
	ownStacks   bool
	workspace   string
	workspaceID *string
}

// Grant gives a role. The admin of a workspace may do so within that workspace.
func (d *Directory) Grant(ctx context.Context, actor access.Actor, subject string, role ScopedRole) (g Grant, err error) {
	var faults fault.Fields
	s, err := d.resolve(ctx, actor, role, "", &faults)
	if err != nil {
		return g, err
	}
	subject = access.ReadSubject("subject", subject, &faults)
	kind, name, _ := strings.Cut(subject, ":")
	if err := faults.Err(); err != nil {
		return g, err
	}
	err = d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) (err error) {
		if kind == "token" { // or the role would wait for whoever next gets that name
			if exists, err := tx.HasToken(ctx, actor.TenantID, name); err != nil {
				return fmt.Errorf("find token: %w", err)
			} else if !exists {
				return errNoToken(name)
			}
		}
		g, err = grant(ctx, tx, actor, subject, s)
		return err
	})
	return g, err
}

// resolve checks that the actor may give this role.
func (d *Directory) resolve(ctx context.Context, actor access.Actor, r ScopedRole, path string, faults *fault.Fields) (scope, error) {
	s := scope{role: r.Role, ownStacks: r.OwnStacks, workspace: r.Workspace}
	if !r.Role.CanBeGranted() {
		faults.Add(path+"role", "is not a role")
	} else if r.OwnStacks && !r.Role.CanBeNarrowed() {
		faults.Add(path+"own_stacks", "is only for %s, %s and %s", access.StateReader, access.Exporter, access.Revealer)
	}
	if r.Workspace == "" {
		return s, actor.May(access.Administer)
	}
	w, err := FindWorkspace(ctx, d.db.Queries, actor, access.Administer, r.Workspace)
	s.workspaceID = &w.ID
	return s, err
}

// FindWorkspace returns a workspace's row if the actor has the permission there. One that the actor cannot view does not exist.
func FindWorkspace(ctx context.Context, q *db.Queries, actor access.Actor, p access.Permission, name string) (db.Workspace, error) {
	visible, err := actor.Reach(access.View)
	if err != nil {
		return db.Workspace{}, err
	}
	row, err := q.FindWorkspace(ctx, actor.TenantID, name)
	if store.IsMissing(err) || err == nil && !visible.Has(row.ID) {
		return db.Workspace{}, fault.New(fault.NotFound, "There is no workspace named %.80q. Check the name, or create it.", name)
	}
	if err != nil {
		return db.Workspace{}, fmt.Errorf("read workspace: %w", err)
	}
	return row, actor.MayIn(p, row.ID)
}

func grant(ctx context.Context, tx *store.Tx, actor access.Actor, subject string, s scope) (Grant, error) {
	row, err := tx.CreateGrant(ctx, db.CreateGrantParams{
		TenantID: actor.TenantID, ID: store.NewID("gnt"), Subject: subject, Role: string(s.role), WorkspaceID: s.workspaceID, OwnStacks: s.ownStacks,
	})
	if err != nil {
		return Grant{}, fmt.Errorf("grant: %w", err)
	}
	g := toGrant(row, s.workspace)
	return g, Audit(ctx, tx.Queries, actor, "grant.create", subject, g.details())
}

// DeleteGrant takes a role away.
func (d *Directory) DeleteGrant(ctx context.Context, actor access.Actor, id string) (g Grant, err error) {
	reach, err := actor.Reach(access.Administer)
	if err != nil {
		return g, err
	}
	err = d.keepingAnAdmin(ctx, actor, func(tx *store.Tx) error {
		row, err := tx.DeleteGrant(ctx, actor.TenantID, id)
		if store.IsMissing(err) || err == nil && reach != nil && (row.WorkspaceID == nil || !reach.Has(*row.WorkspaceID)) {
			return fault.New(fault.NotFound, "There is no grant with the id %.80q.", id)
		}
		var w db.Workspace
		if err == nil && row.WorkspaceID != nil {
			w, err = tx.GetWorkspace(ctx, actor.TenantID, *row.WorkspaceID)
		}
		if err != nil {
			return fmt.Errorf("delete grant: %w", err)
		}
		g = toGrant(row, w.Name)
		return Audit(ctx, tx.Queries, actor, "grant.delete", g.Subject, g.details())
	})
	return g, err
}

// ListGrants returns the grants that the actor administers or audits, oldest first.
func (d *Directory) ListGrants(ctx context.Context, actor access.Actor, page store.Page) (store.List[Grant], error) {
	reach, err := actor.Reach(access.Audit)
	if err != nil {
		return store.List[Grant]{}, err
	}
	rows, err := d.db.ListGrants(ctx, actor.TenantID, page.Cursor, reach, page.Rows())
	if err != nil {
		return store.List[Grant]{}, fmt.Errorf("list grants: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListGrantsRow) string { return row.Grant.ID },
		func(row db.ListGrantsRow) (Grant, error) { return toGrant(row.Grant, row.Workspace), nil })
}

// A Caller is who an actor is, as they may know themselves.
type Caller struct {
	Tenant string // its name; empty for the operator
	Roles  []ScopedRole
}

// Describe returns the actor's tenant, and the roles that the actor has, also through groups.
func (d *Directory) Describe(ctx context.Context, actor access.Actor) (Caller, error) {
	if actor.TenantID == "" {
		return Caller{Roles: []ScopedRole{{Role: access.Operator}}}, nil
	}
	row, err := d.db.GetTenant(ctx, actor.TenantID)
	if err != nil {
		return Caller{}, fmt.Errorf("read the tenant: %w", err)
	}
	roles, err := d.rolesOf(ctx, actor.TenantID, append([]string{actor.Name}, actor.Groups...))
	return Caller{Tenant: row.Name, Roles: roles}, err
}

func (d *Directory) rolesOf(ctx context.Context, tenantID string, subjects []string) (roles []ScopedRole, err error) {
	rows, err := d.db.ListGrantsOf(ctx, tenantID, subjects)
	if err != nil {
		return nil, fmt.Errorf("read grants: %w", err)
	}
	for _, row := range rows {
		roles = append(roles, toGrant(row.Grant, row.Workspace).ScopedRole)
	}
	return slices.Compact(roles), nil
}

// keepingAnAdmin makes a change unless it locks the tenant out.
func (d *Directory) keepingAnAdmin(ctx context.Context, actor access.Actor, change func(tx *store.Tx) error) error {
	return d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := tx.LockTenant(ctx, actor.TenantID); err != nil {
			return err
		}
		if err := change(tx); err != nil {
			return err
		}
		if kept, err := tx.HasAdmin(ctx, actor.TenantID); err != nil || kept {
			return err
		}
		return fault.New(fault.LastAdmin, "That would leave the tenant with no admin. Make another first.")
	})
}

func toGrant(row db.Grant, workspace string) Grant {
	return Grant{ID: row.ID, Subject: row.Subject, CreatedAt: row.CreatedAt, ScopedRole: ScopedRole{access.Role(row.Role), workspace, row.OwnStacks}}
}

func (g Grant) details() Details {
	return Details{"role": string(g.Role), "workspace": g.Workspace, "own_stacks": strconv.FormatBool(g.OwnStacks)}
}
