package stack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
)

// An Action is what a run does.
type Action = db.RunAction

// The actions.
const (
	Create   = db.RunActionCreate
	Update   = db.RunActionUpdate
	Destroy  = db.RunActionDestroy
	Drift    = db.RunActionDrift
	Refresh  = db.RunActionRefresh
	Rollback = db.RunActionRollback // needs no worker, like the next
	Abandon  = db.RunActionAbandon
)

// A RunStatus is how far a run has come.
type RunStatus = db.RunStatus

// The statuses of a run.
const (
	Queued           = db.RunStatusQueued
	Planning         = db.RunStatusPlanning
	AwaitingApproval = db.RunStatusAwaitingApproval
	Applying         = db.RunStatusApplying
	Waiting          = db.RunStatusWaiting // on components; or as a component, for its turn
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
	Queued:           {Queued, Planning, Applying, Failed, Cancelled, Superseded},                             // with a saved plan, straight to Applying
	Planning:         {Queued, AwaitingApproval, Waiting, Applying, Succeeded, Failed, Cancelled, Superseded}, // a run that only reads succeeds here
	AwaitingApproval: {Queued, Waiting, Rejected, Cancelled, Superseded},
	Applying:         {Succeeded, Failed, Cancelled, Interrupted},
	Waiting:          {Queued, AwaitingApproval, Succeeded, Failed, Cancelled, Superseded, Interrupted},
}

func isDone(status RunStatus) bool { return transitions[status] == nil }

// onlyReads reports whether a run ends with its plan.
func onlyReads(run db.Run) bool { return run.Preview || run.Action == Drift }

// rootOf returns the topmost run that coordinates this one, or else its own id.
func rootOf(run db.Run) string { return cmp.Or(run.RootID, run.ID) }

// nothingApplied ends the message of a run that was stopped while no plan was being applied.
func nothingApplied(run db.Run) string {
	if run.ApplyStartedAt != nil {
		return "; the components that were done stay as they are, so retry or destroy the stack."
	}
	return "; nothing was applied."
}

// advance moves a run to its next status, and its stack with it. It does no I/O.
func advance(stack *db.Stack, run *db.Run, to RunStatus, message string, now time.Time) error {
	if !slices.Contains(transitions[run.Status], to) {
		return fault.New(fault.WrongStatus, "Run %s is %s, so it cannot become %s.", run.ID, run.Status, to)
	}
	run.Status, run.Message = to, fault.Sentence(message)
	if to == Queued {
		run.QueuedAt = now
	}
	if to == Applying {
		run.ApplyStartedAt = &now
	}
	if isDone(to) {
		run.FinishedAt = &now
	}
	if !run.Aside {
		stack.Status = stackStatus(*run)
	}
	if isDone(to) {
		settle(stack, *run)
	}
	return nil
}

// settle notes on a stack what follows from a run's end.
func settle(stack *db.Stack, run db.Run) {
	switch applied := run.ApplyStartedAt != nil; {
	case run.Aside && run.Action != Drift: // its coordinator speaks for the stack
	case applied && run.Status == Succeeded && run.Action != Rollback: // every apply starts from a refresh
		noteDrift(stack, run, Clean)
	case applied, run.Action == Drift && run.Status == Failed:
		noteDrift(stack, run, Unknown)
	}
	settleOutputs(stack, run)
	if run.Aside {
		return
	}
	stack.Leaving = false
	settleExpiry(stack, run)
	if stack.Status == db.StackStatusDestroyed {
		stack.DriftDueAt = nil
	}
}

// settleOutputs keeps the outputs from before an apply that did not succeed. The engine has by then stored each output that it
// could compute, such as the URL of a database that it then failed to make. A refresh would compute the same.
func settleOutputs(stack *db.Stack, run db.Run) {
	changesResources := run.Action == Create || run.Action == Update || run.Action == Destroy
	switch {
	case run.ApplyStartedAt == nil || !changesResources:
	case run.Status == Succeeded:
		stack.OutputsState = nil
	case stack.OutputsState != nil:
	case run.Coordinates: // the run of its own module has seen to that module's
		stack.OutputsState = new(stack.StateNumber)
	default:
		stack.OutputsState = new(run.PlannedState)
	}
}

// settleExpiry decides whether an expired stack's destroy is due again, now that one of its runs has ended.
func settleExpiry(stack *db.Stack, run db.Run) {
	cancelledByPerson := run.Status == Cancelled && run.CancelledBy != ""
	switch {
	case stack.Status == db.StackStatusDestroyed:
		setExpiryDue(stack, nil)
	case !hasPassed(stack.ExpiresAt):
	case run.Action == Destroy && (run.Status == Rejected || cancelledByPerson):
		setExpiryDue(stack, nil)
		stack.ExpiryStopped = true
		stack.ExpiryHeld = fmt.Sprintf("Its destroy, run %s, is %s; destroy the stack, or give it a new expiry.", run.ID, run.Status)
	case stack.ExpiryStopped:
	case run.Action == Destroy && run.Status == Failed: // trying again would end the same way
		setExpiryDue(stack, nil)
		stack.ExpiryHeld = fmt.Sprintf("Its destroy, run %s, is %s; it is tried again after the stack's next run, or a change of its workspace.", run.ID, run.Status)
	default:
		stack.ExpiryDueAt = run.FinishedAt
	}
}

// setExpiryDue also ends any hold on the expiry.
func setExpiryDue(stack *db.Stack, at *time.Time) {
	stack.ExpiryDueAt = at
	stack.ExpiryHeld = ""
	stack.ExpiryStopped = false
}

// stackStatus is the status of the stack whose latest run this is.
func stackStatus(run db.Run) Status {
	switch done := isDone(run.Status); {
	case run.Action == Drift, done && (run.Action == Refresh || run.Action == Rollback):
		return run.StackWas // they touch no resource, and so neither mend nor break any
	case run.Status == Succeeded && (run.Action == Destroy || run.Action == Abandon):
		return db.StackStatusDestroyed
	case run.Status == Succeeded:
		return db.StackStatusReady
	case run.Status == Interrupted:
		return db.StackStatusInterrupted
	case done && run.ApplyStartedAt != nil:
		return db.StackStatusFailed
	case done, run.Status == AwaitingApproval && run.Action != Create && run.ApplyStartedAt == nil:
		return run.StackWas // nothing has been touched
	case run.Action == Create:
		return db.StackStatusProvisioning
	case run.Action == Destroy:
		return db.StackStatusDestroying
	default:
		return db.StackStatusUpdating
	}
}

// forgetPlan makes a run plan afresh. An approval is for one plan, and goes with it.
func forgetPlan(run *db.Run, why string) {
	if run.PlanDigest != "" {
		former := formerDigests(*run)
		former[run.PlanDigest] = why
		run.FormerDigests, _ = json.Marshal(former) // a map of strings always encodes
	}
	run.PlanDigest, run.Changes, run.NeedsApproval, run.Released = "", []byte("{}"), false, false
	run.ApprovedBy, run.ApprovedFor, run.ExpiresAt = "", "", nil
	run.Denied = false
}

// formerDigests returns why each of a run's earlier plans was dropped.
func formerDigests(run db.Run) map[string]string {
	former := map[string]string{}
	_ = json.Unmarshal(run.FormerDigests, &former) // forgetPlan wrote it
	return former
}
