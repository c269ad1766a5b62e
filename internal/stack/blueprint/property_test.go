package blueprint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

// drawBlueprint returns an item with the same inputs and outputs as "thing", whose components are of the given items.
func drawBlueprint(t *rapid.T, items []string) map[string]string {
	var manifest strings.Builder
	manifest.WriteString("input \"name\" { type = string }\n" + `input "key" {
  type    = string
  default = "a"
}
`)
	var readable []string // the components that have one instance
	for _, name := range []string{"a", "b", "c"} {
		if len(readable) > 0 && rapid.IntRange(0, 3).Draw(t, "left out") == 0 {
			continue
		}
		block, isSingle := drawComponent(t, name, items, readable)
		manifest.WriteString(block)
		if isSingle {
			readable = append(readable, "component."+name)
		}
	}
	id := `"none"`
	if len(readable) > 0 {
		id = rapid.SampledFrom(readable).Draw(t, "id") + ".id"
	}
	if rapid.Bool().Draw(t, "has a module") {
		fmt.Fprintf(&manifest, "input \"after\" { value = %s }\n", id)
		text := strings.NewReplacer("input \"name\" { type = string }\n", "", "  type    = string\n", "").Replace(manifest.String())
		return map[string]string{"main.tf": thingModule, module.ManifestName: text}
	}
	fmt.Fprintf(&manifest, "output \"name\" { value = input.name }\noutput \"id\" { value = %s }\n", id)
	return map[string]string{module.ManifestName: manifest.String()}
}

func drawComponent(t *rapid.T, name string, items, readable []string) (block string, isSingle bool) {
	item := rapid.SampledFrom(items).Draw(t, "item")
	isShared := rapid.Bool().Draw(t, "shared")
	objectName := rapid.SampledFrom([]string{`"${stack.id}-` + name + `"`, `"${stack.id}-` + name + `-${input.name}"`, `"${input.name}-` + name + `"`}).Draw(t, "name")
	if isShared {
		objectName = rapid.SampledFrom([]string{`"s1"`, `"s2"`, `"s-${input.name}"`}).Draw(t, "name")
	}
	if len(readable) > 0 && rapid.Bool().Draw(t, "reads") {
		read := rapid.SampledFrom(readable).Draw(t, "what") + rapid.SampledFrom([]string{".id", ".name"}).Draw(t, "output")
		objectName = fmt.Sprintf(`%s == "" ? "" : %s`, read, objectName)
	}
	forEach := ""
	if !isShared && rapid.IntRange(0, 3).Draw(t, "for_each") == 0 {
		forEach = "for_each = [input.key]"
	}
	isRetained := rapid.IntRange(0, 7).Draw(t, "retain") == 0
	return fmt.Sprintf("component %q {\n item = %q\n version = \"1\"\n shared = %t\n retain = %t\n %s\n inputs = { name = %s }\n}\n",
		name, item, isShared, isRetained, forEach, objectName), forEach == ""
}

func drawInputs(t *rapid.T) seal.Values {
	return inputs("name", rapid.SampledFrom([]string{"x", "y"}).Draw(t, "name"), "key", rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key"))
}

func (w *world) where(holds func(*lifecycle.Run) bool) []*lifecycle.Run {
	return slices.DeleteFunc(slices.Clone(w.order), func(run *lifecycle.Run) bool { return !holds(run) })
}

func (w *world) awaitingApproval() []*lifecycle.Run {
	return w.where(func(run *lifecycle.Run) bool { return run.Status == lifecycle.AwaitingApproval })
}

func (w *world) ordered() (ids []string) {
	for id, stack := range w.stacks {
		if stack.Kind == lifecycle.Ordered && stack.IsLive() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func pick[T any](t *rapid.T, from []T) T {
	return from[rapid.IntRange(0, len(from)-1).Draw(t, "which")]
}

// actAsPerson does one thing that a person might, if there is anything to do it to.
func (w *world) actAsPerson(t *rapid.T) {
	stacks := w.ordered()
	waiting := w.awaitingApproval()
	open := w.where(func(run *lifecycle.Run) bool { return !run.IsDone() })
	version := rapid.SampledFrom([]string{"1", "2"}).Draw(t, "version")
	switch rapid.SampledFrom([]string{"order", "order", "update", "update", "destroy", "approve", "approve", "reject", "cancel", "read"}).Draw(t, "act") {
	case "order":
		if len(stacks) < 4 {
			w.orderStack(rapid.SampledFrom([]string{"inner", "outer"}).Draw(t, "item"), version, drawInputs(t))
		}
	case "update":
		if len(stacks) > 0 {
			w.update(pick(t, stacks), version, drawInputs(t))
		}
	case "destroy":
		if len(stacks) > 0 {
			w.destroy(pick(t, stacks))
		}
	case "approve":
		if len(waiting) > 0 {
			w.approve(pick(t, waiting))
		}
	case "reject":
		if len(waiting) > 0 {
			w.reject(pick(t, waiting))
		}
	case "cancel":
		if len(open) > 0 {
			w.cancel(pick(t, open))
		}
	case "read":
		drafts := []lifecycle.RunDraft{
			{Action: lifecycle.Update, Mode: lifecycle.Preview, Version: version, Inputs: drawInputs(t)},
			{Action: lifecycle.Destroy, Mode: lifecycle.Preview},
			{Action: lifecycle.Drift},
			{Action: lifecycle.Refresh},
		}
		if len(stacks) > 0 {
			w.request(pick(t, stacks), pick(t, drafts))
		}
	}
}

// actAsService lets a worker or the coordinator take one step, whichever there is work for.
func (w *world) actAsService(t *rapid.T) {
	runs := w.workable()
	if len(w.wakeups) > 0 && (len(runs) == 0 || rapid.Bool().Draw(t, "round")) {
		w.answer(pick(t, slices.Sorted(maps.Keys(w.wakeups))))
		return
	}
	if len(runs) == 0 {
		return
	}
	luck := map[int]luck{40: breaks, 41: vanishes}[rapid.IntRange(0, 80).Draw(t, "luck")]
	w.work(pick(t, runs), luck)
}

// finish approves all that waits, and fails unless every run then ends.
func (w *world) finish() {
	w.drain()
	for len(w.awaitingApproval()) > 0 {
		w.approve(w.awaitingApproval()[0])
		w.drain()
	}
	for _, run := range w.order {
		if !run.IsDone() {
			w.t.Fatalf("%s is %s for ever: %s\n%s", run.ID, run.Status, run.Message, w.describe())
		}
	}
}

func (w *world) describe() string {
	var text strings.Builder
	for _, run := range w.order {
		fmt.Fprintln(&text, run.ID, run.RootID, run.StackID, run.Path, run.Action, run.Mode, run.Status, run.Message)
	}
	fmt.Fprintln(&text, w.links)
	return text.String()
}

// checkWhole fails if a stack that is ready and idle lacks any of the components that it relies on.
func (w *world) checkWhole() {
	var check func(stack *lifecycle.Stack)
	check = func(stack *lifecycle.Stack) {
		if !stack.IsLive() || stack.Item == "thing" && w.objects[stack.ID].name == "" {
			w.t.Fatalf("%s has gone while it has a user\n%s", stack.ID, w.describe())
		}
		for _, link := range w.linksOf(stack.ID) {
			if link.AddedBy == "" {
				check(w.stacks[link.ComponentID])
			}
		}
	}
	for _, id := range w.ordered() {
		if stack := w.stacks[id]; stack.Status == lifecycle.StackReady && w.runs[stack.RunID].IsDone() {
			check(stack)
		}
	}
}

// checkSummary fails unless a root's end says what has happened beneath it.
func (w *world) checkSummary(root *lifecycle.Run) {
	if strings.Contains(root.Message, "each plan was outdated") {
		w.t.Fatalf("%s went in circles\n%s", root.ID, w.describe())
	}
	var applied plan.Review
	for _, run := range w.beneath(root.ID) {
		if run.Coordinates || !run.HasApplied() {
			continue
		}
		applied.Include(run.Path, w.plans[run.ID].Review)
		if strings.Contains(strings.ToLower(root.Message), "nothing was applied") {
			w.t.Fatalf("%s has applied, and %s says: %s\n%s", run.ID, root.ID, root.Message, w.describe())
		}
		isSummed := root.Status == lifecycle.Failed || root.Status == lifecycle.Cancelled || root.Status == lifecycle.Interrupted
		isShortened := strings.Contains(root.Message, " more")
		if isSummed && !isShortened && run.Plan.Changes != (plan.Changes{}) && !strings.Contains(root.Message, nameOf(run)) {
			w.t.Fatalf("%s has applied, and %s says: %s\n%s", run.ID, root.ID, root.Message, w.describe())
		}
	}
	if root.Status == lifecycle.Succeeded && !root.OnlyReads() && root.Plan.Changes != applied.Changes {
		w.t.Fatalf("%s says %v, and has applied %v\n%s", root.ID, root.Plan.Changes, applied.Changes, w.describe())
	}
}

// checkNothingIsLeft fails if a component lives that no stack has, unless it is retained.
func (w *world) checkNothingIsLeft() {
	for id, stack := range w.stacks {
		if stack.IsLive() && stack.IsComponent() && !stack.Retained && len(w.usersOf(id)) == 0 {
			w.t.Fatalf("%s has no user, and lives\n%s", id, w.describe())
		}
	}
	for id := range w.objects {
		if !w.stacks[id].IsLive() {
			w.t.Fatalf("%s is destroyed, and its object lives\n%s", id, w.describe())
		}
	}
}

func TestTreesKeepTheirPromisesInAnyOrderOfEvents(t *testing.T) {
	reached := map[lifecycle.RunStatus]bool{}
	testenv.Property(t, func(t *rapid.T) {
		w := newWorld(t)
		w.workspace.Approval = pick(t, []lifecycle.ApprovalRule{lifecycle.ApproveDestructive, lifecycle.ApproveNever, lifecycle.ApproveAlways})
		for _, version := range []string{"1", "2"} {
			w.publish("inner", version, drawBlueprint(t, []string{"thing"}))
			w.publish("outer", version, drawBlueprint(t, []string{"thing", "inner"}))
		}
		for range 25 {
			w.actAsPerson(t)
			for range pick(t, []int{0, 1, 3, 10, 30, 100}) {
				w.actAsService(t)
				w.checkWhole()
			}
		}
		w.finish()
		w.checkWhole()
		for _, id := range w.ordered() {
			w.destroy(id)
		}
		w.finish()
		testenv.Equal(t, "stacks that could not be destroyed\n"+w.describe(), w.ordered(), nil)
		w.checkNothingIsLeft()
		for _, run := range w.order {
			reached[run.Status] = true
			if run.Place == lifecycle.Root {
				w.checkSummary(run)
			}
		}
	})
	testenv.Equal(t, "kinds of end that were reached", len(reached), 6)
}
