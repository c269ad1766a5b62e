package blueprint

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

// inputs takes names and values in turn.
func inputs(pairs ...any) seal.Values {
	values := seal.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0].(string)] = value(pair[1])
	}
	return values
}

func value(v any) seal.Value {
	encoded, _ := json.Marshal(v)
	return seal.Value{JSON: encoded}
}

func (w *world) orderStack(item, version string, given seal.Values) *lifecycle.Run {
	id := w.newID("stk")
	stack := lifecycle.NewStack(lifecycle.StackDraft{ID: id, Name: id, Item: item, Version: version, Inputs: given})
	w.stacks[id] = stack
	run := lifecycle.NewRun(stack, w.newID("run"), lifecycle.RunDraft{Action: lifecycle.Create, Version: version, Inputs: given, HasComponents: true}, w.now())
	w.save(run, "")
	return run
}

// request returns nil if the stack admits no such run now.
func (w *world) request(stackID string, draft lifecycle.RunDraft) *lifecycle.Run {
	stack := w.stacks[stackID]
	current := w.runs[stack.RunID]
	if lifecycle.Admit(stack, current, w.workspace, draft.Action, draft.Mode) != nil {
		return nil
	}
	draft.Version = cmp.Or(draft.Version, stack.Version)
	if draft.Inputs == nil {
		draft.Inputs = stack.Inputs
	}
	draft.HasComponents = w.versions[VersionID{stack.Item, draft.Version}].Schema.Coordinates()
	draft.KeepsCurrent = current.Status == lifecycle.AwaitingApproval
	id := w.newID("run")
	if !draft.IsSecondary() {
		testenv.Must(w.t, lifecycle.GiveWay(stack, current, id, false, w.now()))
		w.save(current, "")
	}
	run := lifecycle.NewRun(stack, id, draft, w.now())
	w.save(run, "")
	return run
}

func (w *world) update(stackID, version string, given seal.Values) *lifecycle.Run {
	return w.request(stackID, lifecycle.RunDraft{Action: lifecycle.Update, Version: version, Inputs: given})
}

func (w *world) destroy(stackID string) *lifecycle.Run {
	return w.request(stackID, lifecycle.RunDraft{Action: lifecycle.Destroy})
}

func (w *world) approve(run *lifecycle.Run) *lifecycle.Run {
	testenv.Must(w.t, lifecycle.Approve(w.stacks[run.StackID], run, w.workspace, lifecycle.Ballot{Approver: access.Actor{Name: "approver"}}, w.now()))
	w.save(run, "")
	return run
}

func (w *world) reject(run *lifecycle.Run) {
	testenv.Must(w.t, lifecycle.Reject(w.stacks[run.StackID], run, "approver", "", w.now()))
	w.save(run, "")
	w.stopped[run.ID] = true
}

// cancel does the round within the request, as the service does.
func (w *world) cancel(run *lifecycle.Run) {
	stop := lifecycle.Stop{Reason: lifecycle.StoppedByPerson, By: "ann"}
	testenv.Must(w.t, lifecycle.RequestStop(w.stacks[run.StackID], run, stop, w.leased[run.ID], w.now()))
	w.save(run, "")
	if run.InTree() {
		w.round(run.TreeID())
	}
	if run.Place == lifecycle.Root {
		w.stopped[run.ID] = true
	}
}
