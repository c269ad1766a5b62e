package lifecycle

import "time"

// A Stop is a request that a run end early. It is zero if there is none.
type Stop struct {
	Reason StopReason
	By     string // who or what has asked, for messages
	Force  bool   // the engine is killed, and not interrupted
}

// A StopReason is the kind of a Stop.
type StopReason string

// The reasons for a stop.
const (
	StoppedByPerson      StopReason = "person"
	StoppedWithParent    StopReason = "parent"
	StoppedByNewerRun    StopReason = "newer_run" // the run ends as superseded
	StoppedByFailure     StopReason = "failure"   // of another component
	StoppedByRestore     StopReason = "restore"
	StoppedWithWorkspace StopReason = "workspace"
	StoppedByTimeout     StopReason = "plan_expired"
)

// The stops that no person asks for.
var (
	ForNewerRun  = Stop{Reason: StoppedByNewerRun, By: "a newer run"}
	ForFailure   = Stop{Reason: StoppedByFailure, By: "the failure of another component"}
	ForRestore   = Stop{Reason: StoppedByRestore, By: "the restore of a backup"}
	ForWorkspace = Stop{Reason: StoppedWithWorkspace, By: "the deletion of its workspace"}
)

// IsAsked reports whether there is a stop.
func (s Stop) IsAsked() bool { return s.Reason != "" }

// LetsAppliesFinish reports whether an apply that is under way goes on in spite of the stop.
func (s Stop) LetsAppliesFinish() bool {
	return !s.Force && (s.Reason == StoppedByFailure || s.Reason == StoppedByNewerRun)
}

// Outranks reports whether the stop asks for more than an earlier one.
func (s Stop) Outranks(earlier Stop) bool { return s.rank() > earlier.rank() }

func (s Stop) rank() int {
	switch {
	case !s.IsAsked():
		return 0
	case s.LetsAppliesFinish():
		return 1
	case !s.Force:
		return 2
	default:
		return 3
	}
}

// IsWindingDown reports whether the run has been stopped, or coordinates and has met a failure.
func (r *Run) IsWindingDown() bool { return r.Stop.IsAsked() || r.Failure != "" }

// StopBeneath returns the stop for the runs beneath one that has ended or is winding down.
func (r *Run) StopBeneath() Stop {
	switch {
	case r.Stop.Reason == StoppedByPerson:
		return Stop{Reason: StoppedWithParent, By: r.Stop.By, Force: r.Stop.Force}
	case r.Stop.By != "":
		return r.Stop
	case r.IsDone():
		return Stop{Reason: StoppedWithParent, By: "the end of run " + r.ID}
	default:
		return ForFailure
	}
}

// RequestStop ends a run at once, unless a worker holds it or it coordinates. Those end it when they see the request.
func RequestStop(stack *Stack, run *Run, stop Stop, isLeased bool, now time.Time) error {
	if run.IsDone() || !stop.Outranks(run.Stop) {
		return nil
	}
	run.Stop = stop
	if isLeased || run.Status == Coordinating {
		run.Message = "Stopping, at the request of " + stop.By + "."
		return nil
	}
	return End(stack, run, run.StoppedEarly(), now)
}

const planExpired = "The plan expired before it was approved and applied; start the run again."

// StoppedEarly returns the end of a run that was stopped while no plan of its own was being applied.
func (r *Run) StoppedEarly() Ending {
	switch r.Stop.Reason {
	case StoppedByNewerRun:
		return Ending{Status: Superseded, Message: "It gave way to a newer run" + r.whatStays()}
	case StoppedByTimeout:
		return Ending{Status: Cancelled, Message: planExpired}
	case StoppedByRestore:
		return Ending{Status: Cancelled, Message: "Cancelled, because the database was restored from a backup in which this run was open; " +
			"it may have been applied since, so look for its resources before a retry."}
	default:
		return Ending{Status: Cancelled, Message: "Cancelled by " + r.Stop.By + r.whatStays()}
	}
}

// whatStays ends the message of a run that ends while no plan is being applied.
func (r *Run) whatStays() string {
	if r.HasApplied() {
		return ". " + r.DoneSoFar + " What was applied stays as it is, so retry or destroy the stack."
	}
	return "; nothing was applied."
}

// GiveWay clears the way for a stack's next current run. It leaves alone a run that does not block that one.
func GiveWay(stack *Stack, open *Run, nextID string, isLeased bool, now time.Time) error {
	switch {
	case open.Status == AwaitingApproval:
		return Advance(stack, open, Superseded, "Superseded by run "+nextID+open.whatStays(), now)
	case open.IsScheduledCheck():
		stop := ForNewerRun
		stop.Force = true // a check writes nothing, so killing it loses nothing
		return RequestStop(stack, open, stop, isLeased, now)
	default:
		return nil
	}
}
