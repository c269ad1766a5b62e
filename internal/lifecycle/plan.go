package lifecycle

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/plan"
)

// An AfterPlan is what a worker does with a plan that it has saved.
type AfterPlan int

// The ways on from a plan.
const (
	ThenApply AfterPlan = iota + 1
	ThenPark            // store the run's folder, for any worker to apply later
	ThenEnd             // the run only reads, or may not be applied
)

// TakePlan gives a run its plan, and says how the worker goes on. The hash is that of the plan file.
func TakePlan(run *Run, w Workspace, review plan.Review, stateNumber int32, fileHash [sha256.Size]byte) AfterPlan {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %d %x", run.ID, run.Version, stateNumber, fileHash))
	run.Plan = PlanSummary{
		Digest:      hex.EncodeToString(digest[:]),
		StateNumber: stateNumber,
		Changes:     review.Changes,
		Denied:      review.Ruled(plan.Deny) != "",
	}
	if run.OnlyReads() || review.Refusal() != "" {
		return ThenEnd
	}
	run.Plan.NeedsApproval = review.Waits != ""
	if run.Plan.NeedsApproval || w.For(run.Options).Frozen || run.Place != Root {
		return ThenPark
	}
	return ThenApply
}

// Parked returns the step of a run whose worker has stored its folder. The reason is the plan's for needing approval.
func (r *Run) Parked(w Workspace, whyWait string, now time.Time) Ending {
	isFresh := r.Status == Planning
	switch {
	case isFresh && r.Place != Root:
		return Ending{Status: Held, Message: "Planned, and waiting for run " + r.RootID + " to apply it."}
	case isFresh && r.Plan.NeedsApproval:
		return r.AwaitApproval(w, whyWait+r.whyPlannedAgain(), now)
	default:
		return Ending{Status: Queued, Message: "Planned, and held back because the workspace is frozen or the worker is low on disk space."}
	}
}

// whyPlannedAgain tells an approver why an earlier plan, which they may have approved, is gone. It returns "" for a first plan.
func (r *Run) whyPlannedAgain() string {
	if len(r.FormerDigests) == 0 {
		return ""
	}
	reasons := slices.Compact(slices.Sorted(maps.Values(r.FormerDigests)))
	return " It takes the place of an earlier plan. " + strings.Join(reasons, ". ") + "."
}

// EndWithPlan returns the end of a run whose plan is not to be applied. A drift check also gives the stack its result.
func EndWithPlan(stack *Stack, run *Run, review plan.Review, now time.Time) Ending {
	switch {
	case run.IsPreview():
		return Ending{Status: Succeeded, Message: previewMessage(review)}
	case run.Action == Drift:
		return endCheck(stack, run, review, now)
	default:
		return Refused(review.Refusal())
	}
}

// Refused returns the end of a run whose plan may not be applied.
func Refused(why string) Ending {
	return Ending{Status: Failed, Message: "Nothing was applied: " + why + ".", Failure: why}
}

func previewMessage(review plan.Review) string {
	const start = "Nothing was applied, since this is a preview; the run would "
	if refusal := review.Refusal(); refusal != "" {
		return start + "fail: " + refusal + "."
	}
	message := start + "end with " + review.Changes.String()
	switch {
	case len(review.Redirects) > 0:
		return message + ", and would wait for approval first, because " + review.Redirects[0] + "."
	case review.Waits != "":
		return message + ", and would wait for approval first."
	default:
		return message + "."
	}
}

// Replan returns the step of a run that goes back to the queue without its plan.
func (r *Run) Replan(why string) Ending {
	r.ForgetPlan(why)
	return Ending{Status: Queued, Message: why + ", so the run will be planned again."}
}

// SincePlan has what may have changed between a plan and its apply.
type SincePlan struct {
	Workspace         Workspace
	PoliciesChanged   bool
	Paused            bool // the database has been restored from a backup
	DependencyChanged bool // an output that it reads of a dependency
	WouldWait         bool // the plan needs approval as things stand now
}

// HoldBack returns the step of a run whose plan may no longer be applied, or reports that the apply may start.
func HoldBack(stack *Stack, run *Run, since SincePlan, now time.Time) (next Ending, held bool) {
	if !run.Stop.IsAsked() && run.PlanHasExpired(now) {
		run.Stop = Stop{Reason: StoppedByTimeout}
	}
	switch {
	case run.Stop.IsAsked():
		return run.StoppedEarly(), true
	case stack.ProtectedBy != "" && run.Action.Traits().EndsStack:
		why := stack.ProtectedBy + " has protected the stack"
		return Ending{Status: Failed, Message: "Nothing was destroyed, because " + why + ".", Failure: why}, true
	case run.Plan.StateNumber != stack.StateNumber:
		return run.Replan("A recovered state has replaced the one that was planned from"), true
	case since.DependencyChanged:
		return run.Replan(DependencyChanged), true
	case since.PoliciesChanged:
		return run.Replan("The policies have changed"), true
	case since.Workspace.For(run.Options).Frozen:
		return run.Replan("The workspace has been frozen"), true
	case since.Paused:
		return run.Replan("The database has been restored from a backup"), true
	case since.WouldWait && !run.Plan.NeedsApproval:
		return run.Replan("The stack has been protected, or its workspace now asks for approval"), true
	default:
		return Ending{}, false
	}
}

// StartApply is the point of no return: the run is never planned or applied again, and the stack has its inputs and version.
func StartApply(stack *Stack, run *Run, now time.Time) error {
	if run.Action.Traits().ChangesResources {
		stack.Adopting = false
	}
	return Advance(stack, run, Applying, "Applying the plan.", now)
}
