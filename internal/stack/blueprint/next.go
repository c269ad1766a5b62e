package blueprint

import (
	"slices"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// Next returns the tree's next steps, or none if it must wait for a worker, a person or another tree. It changes nothing.
func Next(t *Tree) []Step {
	if t.Root.Status == lifecycle.Succeeded {
		return nil
	}
	w := newWalk(t, nil)
	w.fromRoot()
	if len(w.loads) == 0 && len(w.usage.dropped) > 0 { // only a whole walk shows who else lets go of a shared component
		w = newWalk(t, &w.usage)
		w.fromRoot()
	}
	if len(w.loads) > 0 { // whatever else it has decided, it did so without these
		return w.loads
	}
	if t.Root.Status == lifecycle.AwaitingApproval && !t.Root.IsWindingDown() {
		return w.checkOffer()
	}
	if len(w.changes) == 0 {
		w.changes = w.whenIdle
	}
	if len(w.changes) == 0 && !t.Root.IsDone() && !t.Root.IsWindingDown() {
		w.decide()
	}
	return w.changes
}

// A walk is one look at a tree, from the root down. It collects steps, and what the decision about the whole needs.
type walk struct {
	*Tree
	family

	loads    []Step
	changes  []Step
	whenIdle []Step // changes that are right only if the walk has no others, since those leave parts of the tree undecided
	commits  []Step // ends of runs that must wait until no plan of the tree is still to be made or released

	asked   map[Load]bool
	touched map[string]bool // the stacks and shared keys that a change is about; each gets one decision in a walk
	visited map[string]bool // runs

	sharedByKey map[string]*lifecycle.Stack
	usage       usage
	knownUsage  *usage // of an earlier walk over the same tree

	desired  int              // instances of components
	planning int              // runs whose plan, or whose end, is still to come
	applying int              // runs that a worker applies, or will next
	held     []*lifecycle.Run // with a plan that is not released
	awaited  string           // a component that a run from outside the tree holds up
	isBusy   bool             // that component has no other user, so its plan is only a matter of time
	isNeeded bool             // another user waits for one of the tree's runs
	failures []string

	notes      []plan.Component // the components that have no run
	newRetains map[string]bool  // by stack, where that changes
}

func newWalk(t *Tree, known *usage) *walk {
	w := &walk{
		Tree:        t,
		family:      newFamily(t.Beneath),
		asked:       map[Load]bool{},
		touched:     map[string]bool{},
		visited:     map[string]bool{},
		sharedByKey: map[string]*lifecycle.Stack{},
		usage:       newUsage(),
		knownUsage:  known,
		newRetains:  map[string]bool{},
	}
	for _, stack := range t.Stacks {
		if stack.Kind == lifecycle.SharedComponent && stack.IsLive() {
			w.sharedByKey[stack.SharedKey] = stack
		}
	}
	return w
}

func (w *walk) fromRoot() {
	p := w.coordinate(w.Root, true)
	if w.Root.IsPreview() && !p.done { // a preview's runs all end together, so that each walk sees all that it lets go of
		w.commits = nil
	}
}

func (w *walk) load(what Load) {
	if !w.asked[what] {
		w.asked[what] = true
		w.loads = append(w.loads, what)
	}
}

func (w *walk) do(changes ...Change) {
	for _, change := range changes {
		w.changes = append(w.changes, change)
	}
}

// claimTurn reports whether this is the walk's first decision about a stack or a shared key. Any other waits for the next walk.
func (w *walk) claimTurn(id string) bool {
	isFirst := !w.touched[id]
	w.touched[id] = true
	return isFirst
}

// The next four return what is loaded. Otherwise they ask for it, and report false.

func (w *walk) version(item, name string) (Version, bool) {
	id := VersionID{Item: item, Name: name}
	version, isLoaded := w.Versions[id]
	if !isLoaded {
		w.load(LoadVersion{id})
	}
	return version, isLoaded
}

func (w *walk) links(stackID string) ([]Link, bool) {
	links, isLoaded := w.Links[stackID]
	if !isLoaded {
		w.load(LoadLinks{stackID})
	}
	return slices.Clone(links), isLoaded
}

func (w *walk) history(stackID string) (History, bool) {
	history, isLoaded := w.Histories[stackID]
	if !isLoaded {
		w.load(LoadHistory{stackID})
	}
	return history, isLoaded
}

// userCount is exact up to one more than the links that are loaded.
func (w *walk) userCount(stackID string) (int, bool) {
	count, isLoaded := w.UserCounts[stackID]
	if isLoaded {
		return count, true
	}
	w.load(CountUsers{StackID: stackID, UpTo: w.loadedUsers(stackID) + 1})
	return 0, false
}

// loadedUsers counts the links to a component from the stacks whose links are loaded, which are those of this tree.
func (w *walk) loadedUsers(stackID string) (count int) {
	for _, links := range w.Links {
		for _, link := range links {
			if link.ComponentID == stackID {
				count++
			}
		}
	}
	return count
}

// note shows a component that has no run in the plan.
func (w *walk) note(parent *lifecycle.Run, component plan.Component) {
	component.Address = lifecycle.JoinAddress(parent.Path, component.Address)
	w.notes = append(w.notes, component)
}
