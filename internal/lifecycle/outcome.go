package lifecycle

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/plan"
)

// An Ending is where a run goes when a worker, or a round of its coordinator, is done with it. That need not be its last status.
type Ending struct {
	Status  RunStatus
	Message string
	Failure string // of one that fails: the cause, as a clause
}

// End moves a run on. A stop that came before the apply wins over any other next step of a run with an engine.
func End(stack *Stack, run *Run, ending Ending, now time.Time) error {
	if run.Stop.IsAsked() && !run.HasApplied() && !run.Coordinates {
		ending = run.StoppedEarly()
	}
	if ending.Failure != "" {
		run.Failure = fault.Sentence(ending.Failure)
	}
	return Advance(stack, run, ending.Status, ending.Message, now)
}

// An Outcome is why a worker's part in a run is over. What that makes of the run depends on whether its apply had started.
type Outcome struct {
	Cause       Cause
	Detail      string // a clause in plain words, with secrets masked
	Interrupted bool   // the engine was told to stop
	Killed      bool   // the engine had no chance to write its last state
}

// A Cause is the kind of an Outcome.
type Cause int

// The causes.
const (
	Completed Cause = iota + 1
	Broke           // the engine or the worker met an error, or a time limit
	Stopped         // the worker was told to cancel, is shutting down, or could not keep its lease
	Outdated        // this worker cannot apply the plan
	Vanished        // the lease ran out
	NoAccess        // a login was refused, or a value could not be read from Vault
)

// MaxLostLeases ends a run whose plan brings down every worker that tries it.
const MaxLostLeases = 5

// BeforeApply returns the step of a run whose worker has given up before any apply.
func (r *Run) BeforeApply(o Outcome) Ending {
	detail := strings.TrimSuffix(o.Detail, ".")
	if o.Cause == Vanished {
		r.LostLeases++
	}
	switch {
	case (o.Cause == Broke || o.Cause == NoAccess) && r.Action == Drift:
		return checkFailed(detail)
	case o.Cause == NoAccess:
		return Refused(detail)
	case o.Cause == Broke:
		why := detail + r.advice(detail)
		return Ending{Status: Failed, Message: "The plan failed: " + why + ".", Failure: "its plan failed: " + why}
	case r.LostLeases >= MaxLostLeases:
		why := fmt.Sprintf("its worker vanished %d times", MaxLostLeases)
		return Ending{Status: Failed, Message: "The run was given up, because " + why + "; nothing was applied.", Failure: why}
	case r.Status == Queued && o.Cause != Outdated: // its plan is still parked
		return Ending{Status: Queued, Message: "Waiting for another worker, because " + detail + "."}
	default:
		return r.Replan("Nothing was applied: " + detail)
	}
}

// AfterApply returns the end of a run whose apply is over.
// That counts as interrupted unless the engine ended by itself or on request, with its state written.
func (r *Run) AfterApply(o Outcome, review plan.Review) Ending {
	detail := strings.TrimSuffix(o.Detail, ".")
	switch {
	case o.Cause == Completed:
		return r.Success(review)
	case o.Cause == Broke && !o.Killed:
		why := detail + r.advice(detail)
		return Ending{Status: Failed, Message: "The apply failed: " + why + ".", Failure: "its apply failed: " + why}
	case o.Cause == Stopped && !o.Killed && r.Stop.IsAsked():
		return Ending{Status: Cancelled, Message: "Cancelled by " + r.Stop.By +
			" in mid-apply; what was finished is in the state, so retry or destroy the stack."}
	case r.Stop.Force:
		detail = r.Stop.By + " forced a cancel"
	}
	if r.Action == Invoke {
		return Ending{Status: Interrupted, Message: "The action was cut short because " + detail +
			"; it may have run, and is not run again unless someone asks."}
	}
	return Ending{Status: Interrupted, Message: "The apply was cut short because " + detail +
		"; check the run's unrecorded resources, then retry or destroy the stack."}
}

// Success returns the end of a run that has applied all that it planned. Only a refresh needs its review for that.
func (r *Run) Success(review plan.Review) Ending {
	if r.Action == Refresh {
		return Ending{Status: Succeeded, Message: refreshMessage(review)}
	}
	if r.Action == Invoke {
		return Ending{Status: Succeeded, Message: "The operation has invoked " + r.Options.Invoke + "."}
	}
	if r.Action == EditState {
		return Ending{Status: Succeeded, Message: fmt.Sprintf("The state is edited, and no object was touched: %d forgotten, %d moved.", len(r.Options.Forget), len(r.Options.Move))}
	}
	message := "The stack is ready: " + r.Plan.Changes.String()
	if r.Action.Traits().EndsStack {
		message = "The stack is destroyed: " + r.Plan.Changes.String()
	}
	if moved := r.Options.Relocation; moved != nil {
		message = "The stack has moved to " + moved.To + ": " + r.Plan.Changes.String()
	}
	if len(r.Options.Targets) > 0 {
		message += "; only the targets were applied, so update the whole stack next"
	}
	if r.StackWas == StackInterrupted {
		message += "; any resources that the interrupted run lists as outside the state are untouched"
	}
	return Ending{Status: Succeeded, Message: message + "."}
}

var alreadyExists = regexp.MustCompile(`(?i)already[ _]?(exists|in use|owned)`)

// advice returns a clause for a failure that a retry would only repeat, or "".
func (r *Run) advice(failure string) string {
	switch {
	case r.Action == Destroy:
		return "; if the module is at fault, destroy the stack with a newer version, and as a last resort have an admin abandon it"
	case alreadyExists.MatchString(failure):
		return "; if that object is meant to be this stack's, adopt it with imports " +
			"(stackyard stack update --import ADDRESS=ID), and otherwise choose another name"
	default:
		return ""
	}
}
