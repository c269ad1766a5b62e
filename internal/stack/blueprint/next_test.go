package blueprint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

// block returns a component of the item "thing" with a name, and perhaps more settings.
func block(label, name string, settings ...string) string {
	return blockOf("thing", label, name, settings...)
}

func blockOf(item, label, name string, settings ...string) string {
	return fmt.Sprintf("component %q {\n item = %q\n version = \"1\"\n inputs = { name = %s }\n %s\n}\n", label, item, name, strings.Join(settings, "\n"))
}

// once returns a name that is known only when another expression is.
func once(known, name string) string { return fmt.Sprintf(`%s == "" ? "" : %q`, known, name) }

const (
	shared    = "shared = true"
	nameInput = "input \"name\" { type = string }\n"
)

// provision orders a manifest, and returns its stack once that is ready.
func (w *world) provision(item, manifest string, given seal.Values) string {
	w.t.Helper()
	w.publishManifest(item, "1", manifest)
	return w.succeeds(w.orderStack(item, "1", given)).StackID
}

// runAt returns the latest run at an address beneath a root, or nil.
func (w *world) runAt(root *lifecycle.Run, path string) *lifecycle.Run {
	for _, run := range slices.Backward(w.beneath(root.ID)) {
		if run.Path == path {
			return run
		}
	}
	return nil
}

func (w *world) workUntilAt(root *lifecycle.Run, path string, status lifecycle.RunStatus) *lifecycle.Run {
	w.t.Helper()
	isThere := func() bool { return w.runAt(root, path) != nil && w.runAt(root, path).Status == status }
	w.workUntil(isThere)
	testenv.Equal(w.t, path+" is "+string(status), isThere(), true)
	return w.runAt(root, path)
}

// parts returns each of a plan's components as "ADDRESS ACTION STATUS", with any remarks.
func (w *world) parts(run *lifecycle.Run) (parts []string) {
	for _, c := range w.plans[run.ID].Review.Components {
		words := strings.Fields(fmt.Sprint(c.Address, " ", c.Action, " ", c.Status))
		parts = append(parts, strings.Join(append(words, c.Remarks()...), " "))
	}
	return parts
}

func TestComponentsAreAppliedInOrderAndDestroyedInReverse(t *testing.T) {
	w := newWorld(t)
	id := w.provision("app", block("late", once("component.first.id", "late"))+block("first", `"first"`), nil)
	w.succeeds(w.destroy(id))
	var order []string
	applied := w.where(func(run *lifecycle.Run) bool { return !run.Coordinates })
	slices.SortFunc(applied, func(a, b *lifecycle.Run) int { return a.ApplyStartedAt.Compare(*b.ApplyStartedAt) })
	for _, run := range applied {
		order = append(order, string(run.Action)+" "+run.Path)
	}
	testenv.Equal(t, "applies", order, []string{"create component.first", "create component.late", "destroy component.late", "destroy component.first"})
}

func TestWhatIsKnownBeforehandFailsBeforeAnythingIsApplied(t *testing.T) {
	two := block("a", `"a"`) + block("b", `"b"`)
	for name, c := range map[string]struct {
		prepare func(w *world, id string) *lifecycle.Run
		want    string
	}{
		"a protected component, in a destroy": {
			func(w *world, id string) *lifecycle.Run {
				w.component(id, "component.b").ProtectedBy = "bob"
				return w.destroy(id)
			},
			"Could not destroy component.b, because bob has protected it.",
		},
		"a protected component that an update drops": {
			func(w *world, id string) *lifecycle.Run {
				w.component(id, "component.b").ProtectedBy = "bob"
				w.publishManifest("app", "2", block("a", `"renamed"`))
				return w.update(id, "2", nil)
			},
			"Could not destroy component.b, because bob has protected it.",
		},
		"two components with one object": {
			func(w *world, id string) *lifecycle.Run {
				w.publishManifest("app", "2", two+block("c", `"new"`)+block("d", `"new"`))
				return w.update(id, "2", nil)
			},
			"component.c and component.d would each make the same thing",
		},
		"a retired version within a deferred component": {
			func(w *world, id string) *lifecycle.Run {
				w.publish("old", "1", map[string]string{"main.tf": thingModule})
				w.versions[VersionID{"old", "1"}] = Version{Schema: w.versions[VersionID{"old", "1"}].Schema, Refusal: "It is retired."}
				w.publishManifest("wrapper", "1", nameInput+blockOf("old", "inner", "input.name"))
				w.publishManifest("app", "2", two+block("c", `"c"`)+blockOf("wrapper", "d", "component.c.id"))
				return w.update(id, "2", nil)
			},
			"Could not order component.d: It is retired.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.workspace.Approval = lifecycle.ApproveNever
			run := w.reaches(c.prepare(w, w.provision("app", two, nil)), lifecycle.Failed)
			testenv.Contains(t, run.Message, "Nothing was applied. ", c.want)
			testenv.Equal(t, "objects", w.names(), []string{"a", "b"})
		})
	}
}

func TestDestroyWaitsForABusyComponentBeforeItDeletesAnother(t *testing.T) {
	w := newWorld(t)
	id := w.provision("app", block("a", `"a"`)+block("b", `"b"`), nil)
	w.workspace.Approval = lifecycle.ApproveAlways
	repair := w.reaches(w.update(w.component(id, "component.b").ID, "", seal.Values{"name": value("c")}), lifecycle.AwaitingApproval)
	w.workspace.Approval = lifecycle.ApproveNever
	destroy := w.reaches(w.destroy(id), lifecycle.Coordinating)
	testenv.Equal(t, "objects", w.names(), []string{"a", "b"})
	w.reject(repair)
	w.succeeds(destroy)
}

func TestSummarySaysWhatWasMadeWhatWasNotAndWhy(t *testing.T) {
	w := newWorld(t)
	w.provision("other", block("it", `"taken"`), nil)
	w.publishManifest("app", "1", block("net", `"net"`, shared)+
		block("vm", once("component.net.id", "taken"))+block("dns", once("component.vm.id", "dns")))
	run := w.reaches(w.orderStack("app", "1", nil), lifecycle.Failed)
	testenv.Equal(t, "message", run.Message, "Created component.net. Could not create component.vm, because taken belongs to "+
		w.ownerOf("taken")+". Not applied: component.dns. Retry or destroy the stack.")
}

func TestOrdersThatEachBeginWhatTheOtherWaitsForBothEnd(t *testing.T) {
	w := newWorld(t)
	for item, names := range map[string][2]string{"left": {"one", "two"}, "right": {"two", "one"}} {
		// The second name is known at once, and its turn comes only after a nested component that needs the first.
		w.publishManifest(item+"-inner", "1", nameInput+block("slow", `"`+item+`"`)+
			block("needs", once("component.slow.id", names[0]), shared)+`output "name" { value = input.name }`)
		w.publishManifest(item, "1", blockOf(item+"-inner", "first", `"x"`)+block("begins", once("component.first.name", names[1]), shared))
	}
	left := w.orderStack("left", "1", nil)
	right := w.orderStack("right", "1", nil)
	w.succeeds(left)
	w.succeeds(right)
	testenv.Equal(t, "objects", w.names(), []string{"left", "one", "right", "two"})
}

func TestChangeOfRetainIsInThePlanAndHoldsOnlyOnceApplied(t *testing.T) {
	w := newWorld(t)
	id := w.provision("app", block("a", `"a"`, "retain = true"), nil)
	w.publishManifest("app", "2", block("a", `"a"`)+block("b", `"b"`))
	w.workspace.Approval = lifecycle.ApproveAlways
	run := w.reaches(w.update(id, "2", nil), lifecycle.AwaitingApproval)
	testenv.Equal(t, "components", w.parts(run), []string{"component.a update planned retain = true → false", "component.b create planned"})
	w.reject(run)
	w.drain()
	testenv.Equal(t, "retained after the rejection", w.component(id, "component.a").Retained, true)

	run = w.succeeds(w.approve(w.reaches(w.update(id, "2", nil), lifecycle.AwaitingApproval)))
	testenv.Equal(t, "retained after the apply", w.component(id, "component.a").Retained, false)
	testenv.Contains(t, w.parts(run)[0], "retain = true → false")
}

func TestRetainedComponentOutlivesItsParentAsAStackOfItsOwn(t *testing.T) {
	w := newWorld(t)
	id := w.provision("app", block("kept", `"kept"`, "retain = true")+block("lost", `"lost"`), nil)
	kept := w.component(id, "component.kept")
	run := w.succeeds(w.destroy(id))
	testenv.Equal(t, "components", w.parts(run), []string{"component.kept released", "component.lost destroy applied"})
	testenv.Equal(t, "objects", w.names(), []string{"kept"})
	testenv.Equal(t, "kind", kept.Kind, lifecycle.DetachedComponent)
}

const byKey = "input \"names\" { type = map(string) }\n"

func names(pairs ...string) seal.Values {
	byKey := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		byKey[pair[0]] = pair[1]
	}
	return inputs("names", byKey)
}

func TestObjectMovesToANewKeyInOneUpdateAndIsNotTouched(t *testing.T) {
	for _, item := range []string{"thing", "wrapper"} {
		w := newWorld(t)
		w.publishManifest("wrapper", "1", nameInput+block("inner", "input.name"))
		id := w.provision("app", byKey+blockOf(item, "page", "each.value", "for_each = input.names"), names("old", "x"))
		stack := w.component(id, `component.page["old"]`)
		objects := maps.Clone(w.objects)
		const moved = `component.page["new"] update %s moved from component.page["old"]`

		preview := w.succeeds(w.request(id, lifecycle.RunDraft{Action: lifecycle.Update, Mode: lifecycle.Preview, Inputs: names("new", "x")}))
		testenv.Contains(t, preview.Message, "no resource changed")
		testenv.Equal(t, "the preview's component", w.parts(preview)[0], fmt.Sprintf(moved, "planned"))

		run := w.succeeds(w.update(id, "", names("new", "x")))
		testenv.Equal(t, "changes", run.Plan.Changes, plan.Changes{})
		testenv.Equal(t, "the run's component", w.parts(run)[0], fmt.Sprintf(moved, "applied"))
		testenv.Equal(t, "objects", w.objects, objects)
		testenv.Equal(t, "links", w.linksOf(id), []Link{{StackID: id, Address: `component.page["new"]`, ComponentID: stack.ID, Name: "page"}})
		w.checkNothingIsLeft()
	}
}

func TestKeyTakesAnObjectOnceAnotherHasLetGoOfIt(t *testing.T) {
	w := newWorld(t)
	w.workspace.Approval = lifecycle.ApproveNever
	id := w.provision("app", byKey+block("page", "each.value", "for_each = input.names"), names("a", "x", "b", "y"))
	w.succeeds(w.update(id, "", names("a", "y", "b", "z")))
	testenv.Equal(t, "the owner of y", w.ownerOf("y"), w.component(id, `component.page["a"]`).ID)

	swap := w.reaches(w.update(id, "", names("a", "z", "b", "y")), lifecycle.Failed)
	testenv.Contains(t, swap.Message, "Nothing was applied", "belongs to")
}

func TestFirstApprovalNamesAllThatIsKnownToGoAndSaysThatMoreMayFollow(t *testing.T) {
	w := newWorld(t)
	id := w.provision("app", nameInput+block("folder", "input.name", shared)+block("tag", `"tag-${input.name}"`)+
		block("vm", `"vm-${component.folder.id}"`), inputs("name", "a"))
	run := w.reaches(w.update(id, "", inputs("name", "b")), lifecycle.AwaitingApproval)
	testenv.Contains(t, run.Message, "2 resources are lost: it would delete component.folder.thing.this and replace component.tag.thing.this.",
		"More may follow, since component.vm cannot be planned yet")
	testenv.Equal(t, "components", w.parts(run), []string{
		"component.folder destroy planned", "component.folder create planned", "component.tag update planned", "component.vm deferred",
	})

	w.reaches(w.approve(run), lifecycle.AwaitingApproval)
	testenv.Equal(t, "components", w.parts(run)[:2], []string{"component.folder destroy planned", "component.folder create applied"})
	rows := w.plans[run.ID].Review.Resources
	testenv.Equal(t, "the two rows of one address have different runs", rows[0].Address == rows[1].Address && rows[0].RunID != rows[1].RunID, true)
	w.reject(run)
	testenv.Contains(t, run.Message, "Rejected by approver. Created component.folder. Updated component.tag.")
}

func TestSharedComponentWithTwoUsersInOneTreeIsInTheFirstPlanOfItsDestroy(t *testing.T) {
	w := newWorld(t)
	w.publishManifest("wrapper", "1", nameInput+block("net", `"net"`, shared))
	id := w.provision("app", blockOf("wrapper", "a", `"a"`)+blockOf("wrapper", "b", `"b"`), nil)
	preview := w.succeeds(w.request(id, lifecycle.RunDraft{Action: lifecycle.Destroy, Mode: lifecycle.Preview}))
	testenv.Equal(t, "what a preview loses", preview.Plan.Changes, plan.Changes{Destroy: 1})
	w.workspace.Approval = lifecycle.ApproveAlways
	run := w.reaches(w.destroy(id), lifecycle.AwaitingApproval)
	testenv.Equal(t, "links before the approval", len(w.links), 4)
	w.succeeds(w.approve(run))
	testenv.Equal(t, "objects", w.names(), nil)
}

func TestParentOffersNoPlanThatCanOnlyFail(t *testing.T) {
	w := newWorld(t)
	w.workspace.Approval = lifecycle.ApproveAlways
	w.publishManifest("wrapper", "1", nameInput+block("inner", "input.name"))
	w.publishManifest("app", "1", block("a", `"a"`)+blockOf("wrapper", "b", `"b"`))
	for _, path := range []string{"component.a", "component.b", "component.b.component.inner"} {
		run := w.reaches(w.orderStack("app", "1", nil), lifecycle.AwaitingApproval)
		w.cancel(w.runAt(run, path))
		testenv.Equal(t, "status", run.Status, lifecycle.Failed)
		testenv.Equal(t, "message", run.Message, "Nothing was applied. Could not create "+path+", because ann cancelled its run.")
	}
}

func TestCancelStartsNoFurtherComponent(t *testing.T) {
	w := newWorld(t)
	w.publishManifest("app", "1", block("page", "each.key", `for_each = ["a", "b", "c"]`))
	run := w.orderStack("app", "1", nil)
	w.workUntilAt(run, `component.page["b"]`, lifecycle.Applying)
	w.cancel(run)
	w.reaches(run, lifecycle.Cancelled)
	testenv.Equal(t, "message", run.Message,
		`Created component.page["a"]. Cancelled by ann. Partly applied: component.page["b"]. Not applied: component.page["c"]. Retry or destroy the stack.`)
}

func TestSecondUserTakesOverWhenTheFirstCancelsDuringTheSharedApply(t *testing.T) {
	for item, path := range map[string]string{"thing": "component.net", "wrapper": "component.net.component.inner"} {
		w := newWorld(t)
		w.publishManifest("wrapper", "1", nameInput+block("inner", "input.name"))
		w.publishManifest("app", "1", blockOf(item, "net", `"net"`, shared))
		first := w.orderStack("app", "1", nil)
		w.workUntilAt(first, path, lifecycle.Applying)
		second := w.orderStack("app", "1", nil)
		w.answer(second.ID)
		w.cancel(first)
		w.succeeds(second)
		testenv.Equal(t, "the first order", first.Status, lifecycle.Cancelled)
		testenv.Equal(t, "objects", w.names(), []string{"net"})
		testenv.Equal(t, "the apply went on", w.runAt(first, path).Status == lifecycle.Succeeded, item == "thing")
	}
}

func TestSharedApplyThatFailsIsNotRepeatedForThoseWhoWait(t *testing.T) {
	w := newWorld(t)
	w.publishManifest("app", "1", block("net", `"net"`, shared))
	first := w.orderStack("app", "1", nil)
	second := w.orderStack("app", "1", nil)
	w.work(w.workUntilAt(first, "component.net", lifecycle.Applying), breaks)
	testenv.Contains(t, w.reaches(second, lifecycle.Failed).Message, "Could not use the shared component", "bad luck")
	w.succeeds(w.update(second.StackID, "", nil))
}

func TestOrderThatMeetsASharedComponentsDestroyKeepsItOrMakesItAgain(t *testing.T) {
	for stage, isKept := range map[lifecycle.RunStatus]bool{lifecycle.Planning: true, lifecycle.Applying: false} {
		w := newWorld(t)
		manifest := block("net", `"net"`, shared) + block("vm", `"${stack.id}-${component.net.id}"`)
		first := w.provision("app", manifest, nil)
		net := w.component(first, "component.net")
		destroy := w.destroy(first)
		w.workUntilAt(destroy, "component.net", stage)
		second := w.succeeds(w.orderStack("app", "1", nil)).StackID
		w.succeeds(destroy)
		testenv.Equal(t, "the component is the same", w.component(second, "component.net") == net, isKept)
		testenv.Equal(t, "objects", len(w.names()), 2)
	}
}

func TestSharedComponentOnAnotherVersionHasOnlyItsOwnOutputs(t *testing.T) {
	w := newWorld(t)
	id := w.provision("user", block("old", `"a"`, shared), nil)
	w.publishManifest("user", "2", block("renamed", `"a"`, shared))
	preview := w.succeeds(w.request(id, lifecycle.RunDraft{Action: lifecycle.Update, Mode: lifecycle.Preview, Version: "2"}))
	testenv.Equal(t, "components", w.parts(preview), []string{"component.old released", "component.renamed reused"})

	w.publish("thing", "2", map[string]string{"main.tf": thingModule + "\n" + `output "url" { value = "" }`})
	w.publishManifest("reader", "1", strings.Replace(block("f", `"a"`, shared), `"1"`, `"2"`, 1)+`output "url" { value = component.f.url }`)
	testenv.Contains(t, w.reaches(w.orderStack("reader", "1", nil), lifecycle.Failed).Message, "url", "is on version 1, not 2")
}

func TestStackKeepsASharedComponentThatAFailedApplyReliedOn(t *testing.T) {
	w := newWorld(t)
	other := w.provision("other", block("net", `"net"`, shared), nil)
	w.publishManifest("half", "1", block("net", `"net"`, shared)+block("vm", "component.net.id"))
	half := w.orderStack("half", "1", nil)
	w.work(w.workUntilAt(half, "component.vm", lifecycle.Applying), breaks)
	w.reaches(half, lifecycle.Failed)
	w.workspace.Approval = lifecycle.ApproveAlways
	w.reject(w.reaches(w.update(half.StackID, "", nil), lifecycle.AwaitingApproval))
	w.succeeds(w.destroy(other))
	testenv.Equal(t, "objects", w.names(), []string{"net"})
}

func TestRoundsDoNotGrowWithTheComponents(t *testing.T) {
	rounds := func(count int) int {
		w := newWorld(t)
		w.provision("app", block("page", "each.key", fmt.Sprintf(`for_each = [for i in range(%d) : tostring(i)]`, count)), nil)
		return w.rounds
	}
	testenv.Equal(t, "rounds for 40 components", rounds(40), rounds(4))
}
