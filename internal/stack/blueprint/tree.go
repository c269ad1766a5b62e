// Package blueprint decides what happens next in a tree of runs. It does no I/O: package coordinator loads the tree, and stores the result.
//
// A stack with components has a run that coordinates, and holds no worker. Each component has a run of its own beneath that one,
// and so has the stack's own module. The topmost run is the root. [Next] looks at the whole tree and returns steps;
// its caller takes them and asks again, until there are none.
package blueprint

import (
	"maps"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Tree is a root run with all that decides its next steps. Its stacks must not change while it is in use.
type Tree struct {
	Root      *lifecycle.Run
	Workspace lifecycle.Workspace
	Variables seal.Values // the workspace's
	NewID     func(prefix string) string

	// These are loaded with the root.
	Beneath    []*lifecycle.Run // all runs that the root coordinates, at any depth, oldest first
	Plans      map[string]Plan  // by run
	Leased     map[string]bool  // by run
	Overridden map[string]bool  // by stack: an admin has overridden one of its claims

	// These are loaded with each stack.
	Stacks        map[string]*lifecycle.Stack
	Runs          map[string]*lifecycle.Run // the root, those beneath it, and each stack's current run
	ModuleOutputs map[string]seal.Values    // by stack

	// These are loaded when a step asks for them.
	Links      map[string][]Link // by the stack that has the components
	Versions   map[VersionID]Version
	Searched   map[string]bool    // the shared keys that have been looked up
	Histories  map[string]History // by stack
	UserCounts map[string]int     // by shared component
}

// NewTree returns a tree of which only the root is loaded.
func NewTree(root *lifecycle.Run, stack *lifecycle.Stack, w lifecycle.Workspace, newID func(prefix string) string) *Tree {
	return &Tree{
		Root:          root,
		Workspace:     w,
		NewID:         newID,
		Plans:         map[string]Plan{},
		Leased:        map[string]bool{},
		Overridden:    map[string]bool{},
		Stacks:        map[string]*lifecycle.Stack{stack.ID: stack},
		Runs:          map[string]*lifecycle.Run{root.ID: root},
		ModuleOutputs: map[string]seal.Values{},
		Links:         map[string][]Link{},
		Versions:      map[VersionID]Version{},
		Searched:      map[string]bool{},
		Histories:     map[string]History{},
		UserCounts:    map[string]int{},
	}
}

// A Link says that a stack has another as its component.
type Link struct {
	StackID     string
	Address     string
	ComponentID string
	Name        string   // of the block in the manifest
	After       []string // the names of the components that it reads, directly or not
	AddedBy     string   // the run that wants it, until a run has applied anything with it
}

// is reports whether two links join the same stacks at the same address.
func (l Link) is(other Link) bool {
	return l.StackID == other.StackID && l.Address == other.Address && l.ComponentID == other.ComponentID
}

// A Plan is what the planner knows of a run's plan.
type Plan struct {
	Review  plan.Review // with secrets masked
	Outputs seal.Values // as they will be; one that only the apply will tell has no JSON
	Claims  []claim.Planned

	// Covers has, for a run that coordinates, the digest of each plan that its own digest stands for, by run.
	Covers map[string]string

	// Parts has, for a run that coordinates, the runs whose plans are in its review. It is not stored.
	Parts []string
}

// A VersionID names a version of an item.
type VersionID struct{ Item, Name string }

// A Version is what the planner knows of a version of an item.
type Version struct {
	Schema  *module.Schema
	Refusal string // why it cannot be ordered in the workspace, or ""
}

// A History has what a stack's earlier runs mean for its next.
type History struct {
	HasApplied    bool
	HasComponents bool
	Wired         seal.Values       // the inputs that its module's last apply had from components
	Imports       lifecycle.Options // those of its last try, while it has no state
}

// outputsOf returns a stack's outputs: its module's and its manifest's.
func (t *Tree) outputsOf(stack *lifecycle.Stack) seal.Values {
	all := seal.Values{}
	maps.Copy(all, t.ModuleOutputs[stack.ID])
	maps.Copy(all, stack.ManifestOutputs)
	return all
}

func (t *Tree) surroundings(stack *lifecycle.Stack, dependencies module.Upstreams) module.Surroundings {
	return module.Surroundings{
		StackID:            stack.ID,
		StackName:          stack.ManifestName(),
		Labels:             stack.OwnLabels.With(t.Workspace.Labels.Fixed),
		ExternalRef:        stack.ManifestRef(),
		WorkspaceName:      t.Workspace.Name,
		WorkspaceVariables: t.Variables,
		Dependencies:       dependencies,
	}
}
