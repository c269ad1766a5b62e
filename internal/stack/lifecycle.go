package stack

import (
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// An Action is what a run does.
type Action = db.RunAction

// The actions.
const (
	Create  = db.RunActionCreate
	Update  = db.RunActionUpdate
	Destroy = db.RunActionDestroy
)

// A RunStatus is how far a run has come.
type RunStatus = db.RunStatus

// The statuses of a run.
const (
	Queued           = db.RunStatusQueued
	Planning         = db.RunStatusPlanning
	AwaitingApproval = db.RunStatusAwaitingApproval
	Applying         = db.RunStatusApplying
	Waiting          = db.RunStatusWaiting // on components
	Succeeded        = db.RunStatusSucceeded
	Failed           = db.RunStatusFailed
	Rejected         = db.RunStatusRejected
	Cancelled        = db.RunStatusCancelled
	Superseded       = db.RunStatusSuperseded
	Interrupted      = db.RunStatusInterrupted
)

// transitions says what may follow what. A status that it does not list is an end.
// Nothing leads back from Applying, which is why a plan starts at most once.
var transitions = map[RunStatus][]RunStatus{
	Queued:           {Queued, Planning, Applying, Failed, Cancelled}, // with a saved plan, straight to Applying
	Planning:         {Queued, AwaitingApproval, Applying, Failed, Cancelled},
	AwaitingApproval: {Queued, Rejected, Cancelled, Superseded},
	Applying:         {Waiting, Succeeded, Failed, Cancelled, Interrupted},
	Waiting:          {Succeeded, Failed, Cancelled, Interrupted},
}

func isDone(status RunStatus) bool { return transitions[status] == nil }

// advance moves a run to its next status, and its stack with it. It does no I/O.
func advance(stack *db.Stack, run *db.Run, to RunStatus, message string, now time.Time) error {
	if !slices.Contains(transitions[run.Status], to) {
		return fault.New(fault.WrongStatus, "Run %s is %s, so it cannot become %s.", run.ID, run.Status, to)
	}
	run.Status, run.Message = to, fault.Sentence(message)
	if to == Applying {
		run.ApplyStartedAt = &now
	}
	if isDone(to) {
		run.FinishedAt = &now
	}
	stack.Status = stackStatus(*run)
	return nil
}

// stackStatus is the status of the stack whose latest run this is.
func stackStatus(run db.Run) Status {
	switch done := isDone(run.Status); {
	case run.Status == Succeeded && run.Action == Destroy:
		return db.StackStatusDestroyed
	case run.Status == Succeeded:
		return db.StackStatusReady
	case run.Status == Interrupted:
		return db.StackStatusInterrupted
	case done && run.ApplyStartedAt != nil:
		return db.StackStatusFailed
	case done, run.Status == AwaitingApproval && run.Action != Create:
		return run.StackWas // nothing has been touched
	case run.Action == Create:
		return db.StackStatusProvisioning
	case run.Action == Destroy:
		return db.StackStatusDestroying
	default:
		return db.StackStatusUpdating
	}
}

func needsApproval(rule workspace.Approval, action Action, changes plan.Changes) bool {
	return rule == workspace.Always || rule == workspace.Destructive && action != Destroy && changes.Destructive()
}

// forgetPlan makes a run plan afresh. An approval is for one plan, and goes with it.
func forgetPlan(run *db.Run) {
	run.PlanDigest, run.Changes, run.NeedsApproval, run.ApprovedBy, run.ApprovedFor = "", []byte("{}"), false, "", ""
}
