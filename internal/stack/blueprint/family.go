package blueprint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/lifecycle"
)

// A family indexes the runs beneath a root by their parents.
type family struct {
	children  map[string][]*lifecycle.Run // by parent, oldest first
	atAddress map[place][]*lifecycle.Run
}

type place struct{ parentID, path string }

func newFamily(beneath []*lifecycle.Run) family {
	f := family{children: map[string][]*lifecycle.Run{}, atAddress: map[place][]*lifecycle.Run{}}
	for _, run := range beneath {
		at := place{run.ParentID, run.Path}
		f.children[run.ParentID] = append(f.children[run.ParentID], run)
		f.atAddress[at] = append(f.atAddress[at], run)
	}
	return f
}

// latest returns a parent's newest run at an address among those that match, unless that one gave way to a newer run.
// The address "" is that of the stack's own module.
func (f family) latest(parent *lifecycle.Run, address string, matches func(*lifecycle.Run) bool) *lifecycle.Run {
	for _, run := range slices.Backward(f.atAddress[place{parent.ID, lifecycle.JoinAddress(parent.Path, address)}]) {
		if !matches(run) {
			continue
		}
		if run.Status == lifecycle.Superseded && !run.IsScheduledCheck() { // which is not tried again
			return nil
		}
		return run
	}
	return nil
}

func onStack(stackID string) func(*lifecycle.Run) bool {
	return func(run *lifecycle.Run) bool { return run.StackID == stackID }
}

// currentChildren returns those of a parent's runs that no later one has replaced, by address.
func (f family) currentChildren(parent *lifecycle.Run) (current []*lifecycle.Run) {
	hasStack := map[string]bool{}
	hasAddress := map[string]bool{}
	for _, run := range slices.Backward(f.children[parent.ID]) {
		keeps := run.Action != lifecycle.Destroy // one address can lose a component and gain another
		isReplaced := hasStack[run.StackID] || keeps && hasAddress[run.Path] && !run.HasApplied()
		hasStack[run.StackID] = true
		hasAddress[run.Path] = hasAddress[run.Path] || keeps
		if !isReplaced && (run.Status != lifecycle.Superseded || run.HasApplied()) {
			current = append(current, run)
		}
	}
	slices.SortFunc(current, func(a, b *lifecycle.Run) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.StackID, b.StackID))
	})
	return current
}

// leaves returns the current runs with an engine beneath a run, at any depth. For such a run, it returns that run.
func (f family) leaves(run *lifecycle.Run) (leaves []*lifecycle.Run) {
	if !run.Coordinates {
		return []*lifecycle.Run{run}
	}
	for _, child := range f.currentChildren(run) {
		leaves = append(leaves, f.leaves(child)...)
	}
	return leaves
}

// hasApplied reports whether an apply has started at a run, or anywhere beneath it.
func (f family) hasApplied(run *lifecycle.Run) bool {
	return run.HasApplied() || slices.ContainsFunc(f.children[run.ID], f.hasApplied)
}

// failedTooEarly reports whether a run may have failed only for being planned before what it reads exists, as a data source would.
func (f family) failedTooEarly(run *lifecycle.Run) bool {
	return run.Options.Early && !f.hasApplied(run) && f.couldNotPlan(run)
}

func (f family) couldNotPlan(run *lifecycle.Run) bool {
	if run.Coordinates {
		return run.Failure != "" && slices.ContainsFunc(f.children[run.ID], f.couldNotPlan)
	}
	return run.Status == lifecycle.Failed && !run.HasPlan()
}
