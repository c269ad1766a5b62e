package blueprint

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

// thingModule stands for one real object, which a new name replaces. Only the apply tells its id.
const thingModule = `
variable "name" { type = string }
variable "key" { default = "" }
variable "after" { default = "" }
output "name" { value = var.name }
output "id" { value = "" }`

// An object is a stack's one real resource.
type object struct{ name, after, id string }

// wantedBy returns what a run's module describes. Its id is still to be given.
func (w *world) wantedBy(run *lifecycle.Run) (wanted object) {
	if run.Action == lifecycle.Destroy {
		return object{}
	}
	values := maps.Clone(run.Inputs)
	maps.Copy(values, run.Options.Wired)
	_ = json.Unmarshal(values["name"].JSON, &wanted.name)
	_ = json.Unmarshal(values["after"].JSON, &wanted.after)
	if run.Place == lifecycle.OwnModule {
		wanted.name += "@" + run.StackID
	}
	return wanted
}

func (w *world) ownerOf(name string) string {
	for stackID, o := range w.objects {
		if o.name == name {
			return stackID
		}
	}
	return ""
}

// A luck is how a worker's next step goes.
type luck int

const (
	goesWell luck = iota
	breaks
	vanishes
)

// workable returns the runs that a worker can take, or has.
func (w *world) workable() (runs []*lifecycle.Run) {
	isTaken := map[string]bool{}
	for id := range w.leased {
		isTaken[w.runs[id].StackID] = true
	}
	for _, run := range w.order {
		if w.leased[run.ID] || run.Status == lifecycle.Queued && !isTaken[run.StackID] {
			runs = append(runs, run)
		}
	}
	return runs
}

// work moves a run on by one of a worker's transactions.
func (w *world) work(run *lifecycle.Run, luck luck) {
	stack := w.stacks[run.StackID]
	outcome := map[any]lifecycle.Outcome{
		breaks:   {Cause: lifecycle.Broke, Detail: "bad luck"},
		vanishes: {Cause: lifecycle.Vanished, Detail: "its worker stopped answering", Killed: true},
	}[luck]
	switch {
	case !w.leased[run.ID]:
		w.leased[run.ID] = true
		if !run.HasPlan() {
			testenv.Must(w.t, lifecycle.Advance(stack, run, lifecycle.Planning, "Planning.", w.now()))
		}
	case run.Status == lifecycle.Applying && luck != goesWell:
		w.endLease(run, run.AfterApply(outcome, plan.Review{}))
	case run.Status == lifecycle.Applying:
		w.finishApply(run)
	case luck != goesWell:
		w.endLease(run, run.BeforeApply(outcome))
	case run.Status == lifecycle.Planning:
		w.plan(run)
	default:
		w.startApply(run)
	}
	w.save(run, "")
}

func (w *world) endLease(run *lifecycle.Run, ending lifecycle.Ending) {
	delete(w.leased, run.ID)
	testenv.Must(w.t, lifecycle.End(w.stacks[run.StackID], run, ending, w.now()))
}

func (w *world) plan(run *lifecycle.Run) {
	stack := w.stacks[run.StackID]
	p := w.makePlan(run)
	p.Review.Waits = lifecycle.Gate{Workspace: w.workspace, Stack: stack, Run: run}.WhyWait(p.Review)
	w.plans[run.ID] = p
	hash := sha256.Sum256([]byte(w.newID("plan")))
	switch lifecycle.TakePlan(run, w.workspace, p.Review, stack.StateNumber, hash) {
	case lifecycle.ThenEnd:
		w.endLease(run, lifecycle.EndWithPlan(stack, run, p.Review, w.now()))
	case lifecycle.ThenPark:
		w.endLease(run, run.Parked(w.workspace, p.Review.Waits, w.now()))
	default:
		w.startApply(run)
	}
}

func (w *world) makePlan(run *lifecycle.Run) Plan {
	has := w.objects[run.StackID]
	wanted := w.wantedBy(run)
	p := Plan{Outputs: seal.Values{"name": value(wanted.name), "id": value(has.id)}}
	row := plan.Resource{Address: "thing.this"}
	planned := claim.Planned{Address: row.Address, Type: "thing"}
	switch {
	case !run.Action.Traits().ChangesResources, has.name == wanted.name && has.after == wanted.after:
		return p
	case has.name == wanted.name:
		row.Action = plan.Update
		p.Review.Changes.Change++
	case has.name == "":
		row.Action = plan.Create
		p.Review.Changes.Add++
	case wanted.name == "":
		row.Action = plan.Delete
		p.Review.Changes.Destroy++
	default:
		row.Action = plan.Replace
		p.Review.Changes.Replace++
	}
	if has.name != wanted.name {
		p.Outputs["id"] = seal.Value{}
		planned.Drops = &claim.Object{Key: has.name}
	}
	if wanted.name != "" {
		planned.Holds = &claim.Object{Key: wanted.name}
		planned.Touches = true
	}
	if owner := w.ownerOf(wanted.name); owner != "" && owner != run.StackID {
		row.Claim = plan.Claim{ClaimedBy: owner, Conflict: wanted.name + " belongs to " + owner}
	}
	p.Review.Resources = []plan.Resource{row}
	p.Claims = []claim.Planned{planned}
	return p
}

func (w *world) startApply(run *lifecycle.Run) {
	stack := w.stacks[run.StackID]
	if ending, isHeld := lifecycle.HoldBack(stack, run, lifecycle.SincePlan{Workspace: w.workspace}, w.now()); isHeld {
		w.endLease(run, ending)
		return
	}
	name := w.wantedBy(run).name
	if owner := w.ownerOf(name); run.Action.Traits().Converges && owner != "" && owner != stack.ID {
		w.endLease(run, lifecycle.Refused(name+" belongs to "+owner))
		return
	}
	if w.stopped[run.TreeID()] {
		w.t.Fatalf("%s starts to apply after the stop of %s", run.Path, run.TreeID())
	}
	if run.Plan.NeedsApproval && run.Plan.ApprovedBy == "" {
		w.t.Fatalf("%s starts to apply without its approval", run.Path)
	}
	testenv.Must(w.t, lifecycle.StartApply(stack, run, w.now()))
}

func (w *world) finishApply(run *lifecycle.Run) {
	if run.Stop.IsAsked() {
		w.endLease(run, run.AfterApply(lifecycle.Outcome{Cause: lifecycle.Stopped}, plan.Review{}))
		return
	}
	stack := w.stacks[run.StackID]
	stack.StateNumber++
	switch made := w.wantedBy(run); {
	case run.Action == lifecycle.Destroy:
		delete(w.objects, stack.ID)
	case run.Action.Traits().Converges:
		made.id = w.objects[stack.ID].id
		if made.name != w.objects[stack.ID].name {
			made.id = w.newID("id")
		}
		w.objects[stack.ID] = made
		w.outputs[stack.ID] = seal.Values{"name": value(made.name), "id": value(made.id)}
	}
	w.endLease(run, run.AfterApply(lifecycle.Outcome{Cause: lifecycle.Completed}, plan.Review{}))
}

// workUntil lets the coordinator and one worker go on, oldest first, until a condition holds or nothing is left to do.
func (w *world) workUntil(holds func() bool) {
	for !holds() {
		if len(w.wakeups) > 0 {
			w.answer(slices.Min(slices.Collect(maps.Keys(w.wakeups))))
			continue
		}
		runs := w.workable()
		if len(runs) == 0 {
			return
		}
		w.work(runs[0], goesWell)
	}
}

func (w *world) drain() { w.workUntil(func() bool { return false }) }

// reaches lets all work be done, and fails unless the run then has the status.
func (w *world) reaches(run *lifecycle.Run, status lifecycle.RunStatus) *lifecycle.Run {
	w.t.Helper()
	w.drain()
	testenv.Equal(w.t, "status ("+run.Message+")", run.Status, status)
	return run
}

func (w *world) succeeds(run *lifecycle.Run) *lifecycle.Run {
	w.t.Helper()
	return w.reaches(run, lifecycle.Succeeded)
}

func (w *world) names() (names []string) {
	for _, o := range w.objects {
		names = append(names, o.name)
	}
	slices.Sort(names)
	return names
}
