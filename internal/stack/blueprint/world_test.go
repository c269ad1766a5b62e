package blueprint

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

// A world is one workspace in memory. It stands in for Postgres and the coordinator, and wakes trees by the same rules.
type world struct {
	t         rapid.TB
	workspace lifecycle.Workspace
	versions  map[VersionID]Version
	clock     time.Time
	serial    int

	stacks  map[string]*lifecycle.Stack
	runs    map[string]*lifecycle.Run
	order   []*lifecycle.Run // oldest first
	saved   map[string]lifecycle.Run
	links   []Link
	plans   map[string]Plan
	outputs map[string]seal.Values
	leased  map[string]bool
	wakeups map[string]Wakeup // by root
	rounds  int

	objects map[string]object // the real ones, by stack
	stopped map[string]bool   // the roots whose stop has been answered
}

func newWorld(t rapid.TB) *world {
	w := &world{
		t:         t,
		workspace: lifecycle.Workspace{ID: "ws", Name: "main", Approval: lifecycle.ApproveDestructive},
		versions:  map[VersionID]Version{},
		clock:     time.Unix(0, 0),
		stacks:    map[string]*lifecycle.Stack{},
		runs:      map[string]*lifecycle.Run{},
		saved:     map[string]lifecycle.Run{},
		plans:     map[string]Plan{},
		outputs:   map[string]seal.Values{},
		leased:    map[string]bool{},
		wakeups:   map[string]Wakeup{},
		objects:   map[string]object{},
		stopped:   map[string]bool{},
	}
	w.publish("thing", "1", map[string]string{"main.tf": thingModule})
	return w
}

func (w *world) now() time.Time {
	w.clock = w.clock.Add(time.Second)
	return w.clock
}

func (w *world) newID(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s_%04d", prefix, w.serial)
}

func (w *world) publish(item, version string, files map[string]string) {
	folder := tree.Tree{}
	for name, text := range files {
		folder[name] = tree.File{Mode: tree.Regular, Data: []byte(text)}
	}
	schema, err := module.Root{Files: folder, Dir: "."}.Read(false)
	testenv.Must(w.t, err)
	w.versions[VersionID{item, version}] = Version{Schema: schema}
}

func (w *world) publishManifest(item, version, manifest string) {
	w.publish(item, version, map[string]string{module.ManifestName: manifest})
}

// save notes a run as stored, and wakes the trees that must look at it, but for the one whose round this is.
func (w *world) save(run *lifecycle.Run, roundOf string) {
	was, isKnown := w.saved[run.ID]
	if !isKnown {
		w.runs[run.ID] = run
		w.order = append(w.order, run)
	}
	w.saved[run.ID] = *run
	if wakeup := WakeupFor(&was, run); wakeup != NoWakeup && run.TreeID() != roundOf {
		w.wakeups[run.TreeID()] = max(w.wakeups[run.TreeID()], wakeup)
	}
	if !WakesUsers(w.stacks[run.StackID], &was, run) {
		return
	}
	for _, link := range w.links {
		user := w.runs[w.stacks[link.StackID].RunID]
		if link.ComponentID == run.StackID && !user.IsDone() && user.TreeID() != run.TreeID() {
			w.wakeups[user.TreeID()] = Urgent
		}
	}
}

// answer takes a tree's wakeup as the coordinator does.
func (w *world) answer(rootID string) {
	wakeup := w.wakeups[rootID]
	delete(w.wakeups, rootID)
	isQueued := func(run *lifecycle.Run) bool { return run.Status == lifecycle.Queued }
	if wakeup == Urgent || !slices.ContainsFunc(w.beneath(rootID), isQueued) {
		w.round(rootID)
	}
}

func (w *world) beneath(rootID string) []*lifecycle.Run {
	return slices.DeleteFunc(slices.Clone(w.order), func(run *lifecycle.Run) bool { return run.RootID != rootID })
}

func (w *world) round(rootID string) {
	w.rounds++
	root := w.runs[rootID]
	t := NewTree(root, w.stacks[root.StackID], w.workspace, w.newID)
	t.Beneath = w.beneath(rootID)
	t.Leased = w.leased
	t.Plans = w.plans
	t.ModuleOutputs = w.outputs
	w.loadStack(t, root.StackID)
	for _, run := range t.Beneath {
		t.Runs[run.ID] = run
		w.loadStack(t, run.StackID)
	}
	load := func(what Load) error {
		w.load(t, what)
		return nil
	}
	store := func(written Written) error {
		w.store(t, written)
		return nil
	}
	testenv.Must(w.t, Settle(t, w.now, load, store))
}

func (w *world) loadStack(t *Tree, id string) {
	stack := w.stacks[id]
	t.Stacks[id] = stack
	t.Runs[stack.RunID] = w.runs[stack.RunID]
}

func (w *world) load(t *Tree, what Load) {
	switch what := what.(type) {
	case LoadLinks:
		t.Links[what.StackID] = w.linksOf(what.StackID)
		for _, link := range t.Links[what.StackID] {
			w.loadStack(t, link.ComponentID)
		}
	case LoadVersion:
		t.Versions[what.VersionID] = w.versions[what.VersionID]
	case LoadShared:
		t.Searched[what.Key] = true
		for id, stack := range w.stacks {
			if stack.SharedKey == what.Key && stack.IsLive() {
				w.loadStack(t, id)
			}
		}
	case LoadHistory:
		history := History{HasComponents: len(w.linksOf(what.StackID)) > 0}
		for _, run := range w.order {
			if run.StackID == what.StackID && run.HasApplied() {
				history.HasApplied = true
			}
			if run.StackID == what.StackID && run.HasApplied() && !run.Coordinates {
				history.Wired = run.Options.Wired
			}
		}
		t.Histories[what.StackID] = history
	case CountUsers:
		t.UserCounts[what.StackID] = min(len(w.usersOf(what.StackID)), what.UpTo)
	}
}

func (w *world) store(t *Tree, written Written) {
	switch {
	case written.Linked != nil:
		w.links = append(slices.DeleteFunc(w.links, written.Linked.is), *written.Linked)
	case written.Unlinked != nil:
		w.links = slices.DeleteFunc(w.links, written.Unlinked.is)
	case written.Run != nil:
		w.stacks[written.Run.StackID] = t.Stacks[written.Run.StackID]
		w.save(written.Run, t.Root.ID)
		w.checkConstraints(written.Run)
	}
}

// checkConstraints holds a run against what the database would refuse.
func (w *world) checkConstraints(run *lifecycle.Run) {
	stack := w.stacks[run.StackID]
	for _, other := range w.order {
		if other != run && other.StackID == run.StackID && !other.IsDone() && !other.Secondary && !run.IsDone() && !run.Secondary {
			w.t.Fatalf("%s has the active runs %s and %s\n%s", stack.Name, other.ID, run.ID, w.describe())
		}
	}
	for _, other := range w.stacks {
		if other != stack && stack.SharedKey != "" && other.SharedKey == stack.SharedKey && other.IsLive() && stack.IsLive() {
			w.t.Fatalf("%s and %s are one shared component", other.ID, stack.ID)
		}
	}
}

func (w *world) linksOf(stackID string) []Link {
	return slices.DeleteFunc(slices.Clone(w.links), func(link Link) bool { return link.StackID != stackID })
}

func (w *world) usersOf(stackID string) []Link {
	return slices.DeleteFunc(slices.Clone(w.links), func(link Link) bool { return link.ComponentID != stackID })
}

// component returns the stack that another has at an address.
func (w *world) component(stackID, address string) *lifecycle.Stack {
	w.t.Helper()
	for _, link := range w.linksOf(stackID) {
		if link.Address == address {
			return w.stacks[link.ComponentID]
		}
	}
	w.t.Fatalf("%s has no %s", stackID, address)
	return nil
}
