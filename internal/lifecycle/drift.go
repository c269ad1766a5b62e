package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/plan"
)

// A DriftStatus says whether a stack's resources were as its state has them, when last seen.
type DriftStatus string

// The drift statuses.
const (
	DriftUnknown DriftStatus = "unknown"
	Clean        DriftStatus = "clean"
	Drifted      DriftStatus = "drifted"
)

// A DriftState is a drift status, with the run that found it: a check, or an apply.
type DriftState struct {
	Status DriftStatus
	RunID  string
	At     *time.Time
	DueAt  *time.Time // of the next scheduled check
}

func (d *DriftState) note(status DriftStatus, run *Run, now time.Time) {
	d.Status = status
	d.RunID = run.ID
	d.At = &now
}

func settleDrift(stack *Stack, run *Run, now time.Time) {
	if run.Action == Drift && run.Status == Failed {
		stack.Drift.note(DriftUnknown, run, now)
	}
	if run.Action == Invoke || run.Action == EditState || len(run.Options.Targets) > 0 { // it has not compared all resources
		return
	}
	if run.Secondary || !run.HasApplied() { // for the stack's own module, the run that coordinates it will say
		return
	}
	if run.Status == Succeeded && run.Action != Rollback { // every apply starts from a refresh
		stack.Drift.note(Clean, run, now)
		return
	}
	stack.Drift.note(DriftUnknown, run, now)
}

// endCheck gives the stack a check's result, unless the check was cancelled or is only of the stack's own module.
func endCheck(stack *Stack, run *Run, review plan.Review, now time.Time) Ending {
	if len(review.Redirects) > 0 {
		return checkFailed(review.Redirects[0] + "; if that is the same place under another name, approve an update of the stack")
	}
	status, message := checkResult(review)
	if !run.Stop.IsAsked() && run.Place != OwnModule {
		stack.Drift.note(status, run, now)
	}
	return Ending{Status: Succeeded, Message: message}
}

func checkResult(review plan.Review) (status DriftStatus, message string) {
	needsRepair := func(f plan.Finding) bool { return f.Kind != plan.Harmless }
	switch {
	case len(review.Drift) == 0:
		return Clean, "The resources match the state" + pendingChanges(review.Resources) + "."
	case slices.ContainsFunc(review.Drift, needsRepair):
		return Drifted, "The stack has drifted: " + review.DriftSummary() + "; an update repairs it, or a refresh accepts it into the state."
	default:
		return Drifted, "The stack has drifted: " + review.DriftSummary() + "; a refresh accepts that into the state."
	}
}

func checkFailed(why string) Ending {
	return Ending{Status: Failed, Message: "The check failed, so it is unknown whether the stack has drifted: " + why + ".", Failure: why}
}

func refreshMessage(review plan.Review) string {
	pending := pendingChanges(review.Remaining)
	if len(review.Drift) == 0 {
		return "The state was up to date" + pending + "."
	}
	return "The state now matches the resources, none of which was touched" +
		cmp.Or(pending, ", and nothing differs from the configuration") + "."
}

func pendingChanges(resources []plan.Resource) string {
	if len(resources) == 0 {
		return ""
	}
	return "; the resources still differ from the configuration, so the next update will " + plan.Summary(resources)
}
