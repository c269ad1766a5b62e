package lifecycle

import (
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
)

// AwaitApproval returns the step of a run whose plan now waits for a person, and starts the plan's clock.
func (r *Run) AwaitApproval(w Workspace, why string, now time.Time) Ending {
	if w.ApprovalTimeout > 0 {
		r.Plan.ExpiresAt = new(now.Add(w.ApprovalTimeout))
	}
	return Ending{Status: AwaitingApproval, Message: why}
}

// PlanHasExpired reports whether the time to approve and apply the run's plan is over.
func (r *Run) PlanHasExpired(now time.Time) bool { return hasPassed(r.Plan.ExpiresAt, now) }

// ExpirePlan cancels a run whose plan's time has passed while no worker held it.
func ExpirePlan(stack *Stack, run *Run, now time.Time) error {
	isParked := run.Status == Queued || run.Status == AwaitingApproval
	if !isParked || !run.PlanHasExpired(now) {
		return nil
	}
	return RequestStop(stack, run, Stop{Reason: StoppedByTimeout}, false, now)
}

// CheckAwaitsApproval says why there is no plan of the run for a person to decide on, or returns nil.
func (r *Run) CheckAwaitsApproval() error {
	switch {
	case r.Status == AwaitingApproval:
		return nil
	case r.IsPreview():
		return fault.New(fault.WrongStatus, "Run %s is a preview, which cannot be applied. Send the same request without preview.", r.ID)
	case r.Place != Root:
		return fault.New(fault.WrongStatus, "Run %s is a part of run %s, which is the one to approve or reject.", r.ID, r.RootID)
	case r.Stop.Reason == StoppedByTimeout:
		return fault.New(fault.PlanExpired, "%s", planExpired)
	default:
		return fault.New(fault.WrongStatus, "Run %s does not await approval: its status is %s. %s", r.ID, r.Status.Shown(), r.Message)
	}
}

// CheckNotFormer fails if the digest is that of an earlier plan of the run.
func (r *Run) CheckNotFormer(digest string) error {
	why, isFormer := r.FormerDigests[digest]
	isCurrent := digest == r.Plan.Digest && !r.Plan.Denied // two plans that are made within a second can have the same digest
	if !isFormer || isCurrent {
		return nil
	}
	return fault.New(fault.WrongDigest,
		"That digest is of an earlier plan of this run. %s, so it was planned again: review the new plan.", why)
}

// Differences says how a run differs from an earlier one of its stack, in all that a digest covers. It quotes no input's value.
func Differences(from, to *Run) string {
	var parts []string
	if from.Action != to.Action {
		parts = append(parts, fmt.Sprintf("the action is %s and not %s", to.Action, from.Action))
	}
	if from.Version != to.Version {
		parts = append(parts, fmt.Sprintf("the version is %s and not %s", to.Version, from.Version))
	}
	if names := from.Inputs.Differing(to.Inputs); names != nil {
		parts = append(parts, "these inputs differ: "+strings.Join(names, ", "))
	}
	if to.HasPlan() && from.Plan.StateNumber != to.Plan.StateNumber {
		parts = append(parts, fmt.Sprintf("the plan starts from state version %d and not %d", to.Plan.StateNumber, from.Plan.StateNumber))
	}
	if parts == nil {
		return "the inputs and version are the same, and the plan is made anew"
	}
	return strings.Join(parts, "; ")
}
