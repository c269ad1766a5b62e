package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
)

// A RunStatus is how far a run has come.
type RunStatus string

// The statuses of a run.
const (
	Queued           RunStatus = "queued"
	Planning         RunStatus = "planning"
	AwaitingApproval RunStatus = "awaiting_approval"
	Applying         RunStatus = "applying"
	Succeeded        RunStatus = "succeeded"
	Failed           RunStatus = "failed"
	Rejected         RunStatus = "rejected"
	Cancelled        RunStatus = "cancelled"
	Superseded       RunStatus = "superseded"
	Interrupted      RunStatus = "interrupted"

	Coordinating RunStatus = "coordinating" // the runs beneath it are at work
	Held         RunStatus = "held"         // it is planned, and its root has not let that plan be applied
	Released     RunStatus = "released"     // its plan may be applied, once those before it are

	// Waiting is what people see in place of the last three.
	Waiting RunStatus = "waiting"
)

// transitions says what may follow what. A status that it does not list is an end.
// Nothing leads back from Applying, which is why a plan starts at most once.
var transitions = map[RunStatus][]RunStatus{
	Queued:           {Queued, Planning, Applying, Failed, Cancelled, Superseded}, // with a saved plan, straight to Applying
	Planning:         {Queued, AwaitingApproval, Held, Applying, Succeeded, Failed, Cancelled, Superseded},
	AwaitingApproval: {Queued, Coordinating, Rejected, Failed, Cancelled, Superseded},
	Applying:         {Succeeded, Failed, Cancelled, Interrupted},
	Coordinating:     {AwaitingApproval, Succeeded, Failed, Cancelled, Superseded, Interrupted},
	Held:             {Released, Failed, Cancelled, Superseded},
	Released:         {Queued, Cancelled, Superseded},
}

// IsDone reports whether the status is an end.
func (s RunStatus) IsDone() bool { return s != Waiting && transitions[s] == nil }

// Shown returns the status as people see it.
func (s RunStatus) Shown() RunStatus {
	if s == Coordinating || s == Held || s == Released {
		return Waiting
	}
	return s
}

// Advance moves a run to its next status, and its stack with it.
func Advance(stack *Stack, run *Run, to RunStatus, message string, now time.Time) error {
	if !slices.Contains(transitions[run.Status], to) {
		return fault.New(fault.WrongStatus, "Run %s is %s, so it cannot become %s.", run.ID, run.Status.Shown(), to.Shown())
	}
	run.Status = to
	run.Message = fault.Sentence(message)
	if to == Queued {
		run.QueuedAt = now
	}
	if to == Applying {
		TakeInputs(stack, run, now)
	}
	if !run.Secondary {
		stack.Status = stackStatusDuring(run)
	}
	if run.IsTurnedDownOrder() && !run.Secondary && !run.Coordinates && !stack.Adopting { // a tree lets go of its components first
		stack.Status = StackDestroyed
	}
	if to.IsDone() {
		run.FinishedAt = &now
		settle(stack, run, now)
	}
	return nil
}

// stackStatusDuring returns the status of the stack whose current run this is.
func stackStatusDuring(run *Run) StackStatus {
	if run.IsDone() {
		return stackStatusAfter(run)
	}
	nothingTouched := run.Status == AwaitingApproval && run.Action != Create && !run.HasApplied()
	if nothingTouched {
		return run.StackWas
	}
	return cmp.Or(run.Action.Traits().Busy, run.StackWas)
}

func stackStatusAfter(run *Run) StackStatus {
	action := run.Action.Traits()
	switch {
	case run.Status == Succeeded && action.EndsStack:
		return StackDestroyed
	case !action.ChangesResources: // so it has neither mended nor broken any
		return run.StackWas
	case run.Status == Succeeded:
		return StackReady
	case run.Status == Interrupted:
		return StackInterrupted
	case run.HasApplied():
		return StackFailed
	default:
		return run.StackWas
	}
}

// settle notes on a stack what follows from the end of one of its runs.
func settle(stack *Stack, run *Run, now time.Time) {
	run.WorkspaceID = stack.WorkspaceID // a move that has not happened belongs to the stack's history
	settleDrift(stack, run, now)
	settleOutputs(stack, run)
	if !run.Secondary {
		stack.Leaving = false
		if !stack.IsLive() {
			stack.OutdatedBy = nil
		}
		settleExpiry(stack, run, now)
	}
}

// settleOutputs keeps the outputs from before an apply that did not succeed. The engine has by then stored each output that it
// could compute, such as the URL of a database that it then failed to make. A refresh would compute the same.
func settleOutputs(stack *Stack, run *Run) {
	if !run.HasApplied() || !run.Action.Traits().ChangesResources {
		return
	}
	switch {
	case run.Status == Succeeded:
		stack.OutputsState = nil
	case stack.OutputsState != nil: // they are from before an earlier failure
	case run.Coordinates: // the run of its own module has seen to that module's
		stack.OutputsState = new(stack.StateNumber)
	default:
		stack.OutputsState = new(run.Plan.StateNumber)
	}
}
