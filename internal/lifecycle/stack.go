// Package lifecycle has the rules of stacks and runs: what may follow what, why a plan waits, and what is due when.
// It does no I/O and reads no clock, so its callers pass the time.
package lifecycle

import (
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/schedule"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Stack is one order of an item into a workspace.
type Stack struct {
	TenantID    string
	ID          string
	WorkspaceID string
	Name        string
	ExternalRef string
	Owner       string
	OrderedBy   string
	CreatedAt   time.Time

	// FirstName and FirstWorkspaceID are what it was ordered as. They are set once it is renamed or moved.
	FirstName        string
	FirstWorkspaceID string

	OwnLabels label.Set
	Labels    label.Set // its own, and over those its workspace's

	Item    string
	Version string
	Inputs  seal.Values // replaced as a whole, and never changed in place

	Status StackStatus
	RunID  string // of its current run, which is the latest that is not secondary

	Kind      StackKind
	ParentID  string // of an owned component
	SharedKey string // of a shared component: the digest of its workspace, item and inputs
	Retained  bool   // as a component, it outlives its last user
	Leaving   bool   // as a shared component, it is being destroyed and takes no new user
	Preview   bool   // it exists only for the preview of an order, and counts as destroyed

	Lineage            string
	StateNumber        int32  // 0 for the empty state before the first
	Adopting           bool   // its state came from elsewhere, and no plan of it has been applied
	Folder             string // where it must run, if its module depends on that
	TerraformWorkspace string

	// ManifestOutputs are the outputs that its manifest adds to its module's, or nil.
	ManifestOutputs seal.Values

	// OutputsState is set after an apply that did not succeed, to the number of the state whose outputs the stack still shows.
	OutputsState *int32

	// Dependencies are what its last apply has read of other stacks; before the first, what its order has.
	Dependencies module.Upstreams
	VisibleTo    []string // the ids of the other workspaces whose stacks may depend on it
	OutdatedBy   []string // the values that it uses, and that have changed since its last apply

	Schedules     map[string]schedule.Schedule // by operation; replaced as a whole
	ScheduleDueAt *time.Time

	ProtectedBy string
	Drift       DriftState
	Expiry      Expiry
}

// A StackKind says who decides a stack's inputs, version and life.
type StackKind int

// The kinds of stack.
const (
	Ordered           StackKind = iota // a person
	OwnedComponent                     // its parent
	SharedComponent                    // all the stacks that use it
	DetachedComponent                  // a person, since its parent has let go of it
)

// A StackStatus is how a stack stands. It follows from the stack's current run.
type StackStatus string

// The statuses of a stack.
const (
	StackProvisioning StackStatus = "provisioning"
	StackReady        StackStatus = "ready"
	StackUpdating     StackStatus = "updating"
	StackDestroying   StackStatus = "destroying"
	StackDestroyed    StackStatus = "destroyed"
	StackFailed       StackStatus = "failed"
	StackInterrupted  StackStatus = "interrupted"
)

// IsLive reports whether the stack has not been destroyed or abandoned.
func (s *Stack) IsLive() bool { return s.Status != StackDestroyed }

// IsComponent reports whether the stack was made as a component, even if no stack uses it any more.
func (s *Stack) IsComponent() bool { return s.Kind != Ordered }

// Ownership returns what permissions on the stack depend on.
func (s *Stack) Ownership() access.Ownership {
	return access.Ownership{WorkspaceID: s.WorkspaceID, Owner: s.Owner, OrderedBy: s.OrderedBy}
}

// OutputsNumber returns the number of the state whose outputs the stack shows.
func (s *Stack) OutputsNumber() int32 {
	if s.OutputsState != nil {
		return *s.OutputsState
	}
	return s.StateNumber
}

// Detach makes an owned component a stack that people manage.
func (s *Stack) Detach() {
	if s.Kind == OwnedComponent {
		s.Kind = DetachedComponent
		s.ParentID = ""
	}
}

// Protect keeps the stack from being destroyed. Only an admin may so hold off a maximum lifetime.
func (s *Stack) Protect(person string, isAdmin, hasMaxLifetime bool) error {
	if s.ProtectedBy != "" && !isAdmin {
		return nil
	}
	if hasMaxLifetime && !isAdmin {
		return fault.New(fault.Forbidden,
			"The stack has a maximum lifetime, which protection would hold off, so only an admin may protect it.")
	}
	s.ProtectedBy = person
	return nil
}

// Unprotect lifts the protection, which takes an admin or the person who set it.
func (s *Stack) Unprotect(person string, isAdmin bool, now time.Time) error {
	if s.ProtectedBy == "" {
		return nil
	}
	if s.ProtectedBy != person && !isAdmin {
		return fault.New(fault.Forbidden, "%s has protected the stack. Only they or an admin may lift that.", s.ProtectedBy)
	}
	s.ProtectedBy = ""
	s.Expiry.Retry(now)
	return nil
}
