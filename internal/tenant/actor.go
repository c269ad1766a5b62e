// Package tenant knows the tenants, their tokens, and what each caller may do.
package tenant

import (
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
)

// An Actor is who makes a call. Every service call takes one, and acts within its tenant alone.
// The zero Actor may do nothing.
type Actor struct {
	TenantID string // empty for the operator
	Name     string // as events and runs record it
	role     Role
}

// A Role is a set of permissions.
type Role string

// The roles.
const (
	Operator Role = "operator"
	Admin    Role = "admin"
)

// A Permission is something that an actor may be allowed, worded to follow "may not".
type Permission string

// The permissions.
const (
	ManageTenants Permission = "manage tenants"
	SeeWorkers    Permission = "see workers"
	View          Permission = "read a tenant's objects"
	Order         Permission = "order or change stacks"
	Approve       Permission = "approve or reject plans"
	Publish       Permission = "publish to the catalog"
	Reveal        Permission = "reveal secrets"
	ReadState     Permission = "read state"
	Administer    Permission = "administer a tenant"
)

var grants = map[Role][]Permission{
	Operator: {ManageTenants, SeeWorkers},
	Admin:    {SeeWorkers, View, Order, Approve, Publish, Reveal, ReadState, Administer},
}

// Service returns the actor for what Stackyard itself does within a tenant.
func Service(tenantID string) Actor { return Actor{TenantID: tenantID, Name: "stackyard", role: Admin} }

// May returns a Forbidden fault unless the actor has the permission.
func (a Actor) May(p Permission) error {
	if !slices.Contains(grants[a.role], p) {
		return fault.New(fault.Forbidden, "A token with the %s role may not %s.", a.role, p)
	}
	return nil
}
