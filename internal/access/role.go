package access

import (
	"slices"
	"strings"
)

// A Permission is something that an actor may be allowed, worded to follow "may not".
type Permission string

// The permissions.
const (
	ManageTenants Permission = "manage tenants"
	SeeWorkers    Permission = "see workers"
	View          Permission = "view"
	Order         Permission = "order"
	Manage        Permission = "change this stack"
	Approve       Permission = "approve or reject plans"
	Publish       Permission = "publish"
	Reveal        Permission = "reveal secrets"
	ReadState     Permission = "read state"
	Export        Permission = "export stacks"
	Audit         Permission = "read the settings and the audit trail"
	Administer    Permission = "administer"
)

// A Role is a set of permissions, granted for a whole tenant or for one workspace.
type Role string

// The roles that can be granted.
const (
	Viewer      Role = "viewer"
	Requester   Role = "requester"
	Approver    Role = "approver"
	Publisher   Role = "publisher"
	Admin       Role = "admin"
	StateReader Role = "state_reader"
	Exporter    Role = "exporter"
	Revealer    Role = "revealer"
	Maintainer  Role = "maintainer"
	Auditor     Role = "auditor"

	// Operator is the role of the operator token. It cannot be granted.
	Operator Role = "operator"
)

var roles = map[Role]struct {
	all []Permission
	own []Permission // on the actor's own stacks

	// narrows is set if a grant may narrow the role to the actor's own stacks.
	narrows bool
}{
	Viewer:      {all: []Permission{View}},
	Requester:   {all: []Permission{View, Order}, own: []Permission{Manage}},
	Maintainer:  {all: []Permission{View, Manage}},
	Auditor:     {all: []Permission{View, Audit, SeeWorkers}},
	Approver:    {all: []Permission{View, Approve}},
	Publisher:   {all: []Permission{View, Publish}},
	StateReader: {all: []Permission{View, ReadState}, narrows: true},
	Exporter:    {all: []Permission{View, Export}, narrows: true},
	Revealer:    {all: []Permission{View, Reveal}, narrows: true},
	Admin:       {all: []Permission{View, Order, Manage, Approve, Publish, Reveal, ReadState, Export, Audit, Administer, SeeWorkers}},
	Operator:    {all: []Permission{ManageTenants, SeeWorkers}},
}

// CanBeGranted reports whether the role exists, and a tenant may give it.
func (r Role) CanBeGranted() bool {
	_, exists := roles[r]
	return exists && r != Operator
}

// CanBeNarrowed reports whether a grant may narrow the role to the actor's own stacks.
func (r Role) CanBeNarrowed() bool { return roles[r].narrows }

// Allows words what a role lets its holder do, as in "view; order; change their own stacks".
func (r Role) Allows() string {
	var parts []string
	for _, p := range roles[r].all {
		parts = append(parts, strings.Replace(string(p), "this stack", "any stack", 1))
	}
	for _, p := range roles[r].own {
		parts = append(parts, strings.Replace(string(p), "this stack", "their own stacks", 1))
	}
	return strings.Join(parts, "; ")
}

// A Grant gives a role, in one workspace or throughout the tenant.
type Grant struct {
	Role        Role
	WorkspaceID *string // nil for the whole tenant
	OwnStacks   bool
}

func (g Grant) covers(workspaceID string) bool {
	return g.WorkspaceID == nil || *g.WorkspaceID == workspaceID
}

func (g Grant) allows(p Permission, isOwnStack bool) bool {
	role := roles[g.Role]
	if isOwnStack {
		return slices.Contains(role.all, p) || slices.Contains(role.own, p)
	}
	return slices.Contains(role.all, p) && (!g.OwnStacks || p == View)
}
