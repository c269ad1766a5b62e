// Package access has the rules of who may do what. It does no I/O: package tenant finds out who is calling.
package access

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
)

// An Actor is who makes a call. Every service call takes one, and acts within its tenant alone.
// The zero Actor may do nothing.
type Actor struct {
	TenantID   string // empty for the operator
	Name       string // token:NAME or user:NAME
	OnBehalfOf string // user:NAME, or empty. It is recorded, and gives no permission.
	ApprovedBy string // user:NAME, if the actor asserts that they have approved its request

	Grants       []Grant
	Groups       []string // of a user
	TokenID      *string  // of a token, or of a session that one has let in
	ActsOnBehalf bool     // of a token, like the next
	Preapproves  bool

	// SignedInUntil is set for a session that another session has let in. No chain of them outlasts it.
	SignedInUntil *time.Time
}

// MaxName bounds the names of users and groups, which come from elsewhere.
const MaxName = 255

// ServiceName is the name of the actor that Stackyard itself is.
const ServiceName = "stackyard"

// Service returns the actor for what Stackyard itself does within a tenant.
func Service(tenantID string) Actor {
	return Actor{TenantID: tenantID, Name: ServiceName, Grants: []Grant{{Role: Admin}}}
}

// Person is who wants what the actor does: the user that it acts for, or else itself.
func (a Actor) Person() string { return cmp.Or(a.OnBehalfOf, a.Name) }

// For returns the actor acting on a user's behalf, which an integration's token may be allowed.
func (a Actor) For(user string) (_ Actor, err error) {
	if !a.ActsOnBehalf {
		return a, fault.New(fault.Forbidden, "%s may not act on anyone's behalf. That needs a token made with acts_on_behalf.", a.Name)
	}
	a.OnBehalfOf, err = userSubject("On-Behalf-Of", user)
	return a, err
}

// WithApproval returns the actor asserting that a user has approved its request, which a token may be allowed.
func (a Actor) WithApproval(user string) (_ Actor, err error) {
	if !a.Preapproves {
		return a, fault.New(fault.Forbidden, "%s may not assert that a request is approved. That needs a token made with preapproves.", a.Name)
	}
	a.ApprovedBy, err = userSubject("approved_by", user)
	return a, err
}

func userSubject(path, name string) (string, error) {
	var faults fault.Fields
	if name = strings.TrimSpace(name); name == "" {
		faults.Add(path, "is blank, and must name a user")
	}
	faults.CheckLabel(path, name, MaxName)
	return "user:" + name, faults.Err()
}

// May fails unless the actor has the permission throughout the tenant.
func (a Actor) May(p Permission) error {
	return a.need(p, " throughout the tenant", func(g Grant) bool { return g.WorkspaceID == nil && g.allows(p, false) })
}

// MayIn fails unless the actor has the permission in a workspace.
func (a Actor) MayIn(p Permission, workspaceID string) error {
	return a.need(p, " in this workspace", func(g Grant) bool { return g.covers(workspaceID) && g.allows(p, false) })
}

// Ownership is what permissions on a stack depend on.
type Ownership struct {
	WorkspaceID string
	Owner       string // a user, a group or a token
	OrderedBy   string
}

// Owns reports whether the actor is the stack's owner, or is in the group that is.
func (a Actor) Owns(stack Ownership) bool {
	return a.Name == stack.Owner || slices.Contains(a.Groups, stack.Owner)
}

// MayOn fails unless the actor has the permission on a stack. A token that has ordered it for someone has an owner's rights too.
func (a Actor) MayOn(p Permission, stack Ownership) error {
	own := a.Owns(stack) || a.Name == stack.OrderedBy && strings.HasPrefix(a.Name, "token:")
	return a.need(p, "", func(g Grant) bool { return g.covers(stack.WorkspaceID) && g.allows(p, own) })
}

// Within returns the actor with no role outside one workspace.
func (a Actor) Within(workspaceID string) Actor {
	var grants []Grant
	for _, g := range a.Grants {
		if g.covers(workspaceID) {
			g.WorkspaceID = &workspaceID
			grants = append(grants, g)
		}
	}
	a.Grants = grants
	return a
}

// A Reach is the ids of some workspaces, or nil for all.
type Reach []string

// Reach returns where the actor has the permission, and fails if that is nowhere.
func (a Actor) Reach(p Permission) (Reach, error) {
	var reach Reach
	for _, g := range a.Grants {
		switch {
		case !g.allows(p, false):
		case g.WorkspaceID == nil:
			return nil, nil
		default:
			reach = append(reach, *g.WorkspaceID)
		}
	}
	if reach == nil {
		return nil, a.refusal(p, "")
	}
	return reach, nil
}

// Has reports whether a workspace is within reach.
func (r Reach) Has(workspaceID string) bool { return r == nil || slices.Contains(r, workspaceID) }

func (a Actor) need(p Permission, where string, suffices func(Grant) bool) error {
	if !slices.ContainsFunc(a.Grants, suffices) {
		return a.refusal(p, where)
	}
	return nil
}

func (a Actor) refusal(p Permission, where string) error {
	switch {
	case p == ManageTenants:
		return fault.New(fault.Forbidden, "This needs the operator token.")
	case a.TenantID == "":
		return fault.New(fault.Forbidden, "The operator token manages tenants, and nothing inside them. Use a tenant's token.")
	default:
		return fault.New(fault.Forbidden, "%s may not %s%s. Ask an admin for a role that allows it.", a.Name, p, where)
	}
}
