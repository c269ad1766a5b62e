package blueprint

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// decide releases the plans that are held, or asks for their approval, once all that can be planned is.
// So one plan that fails keeps the others from being applied, and an approver sees as much as can be shown.
func (w *walk) decide() {
	// Waiting for a busy component could be for ever if the run on it waits for this tree.
	isPlanned := w.planning == 0 && (!w.isBusy || w.isNeeded)
	switch {
	case isPlanned && len(w.held) > 0:
		w.decideOnHeld()
	case isPlanned || w.Root.OnlyReads():
		w.changes = w.commits
	}
	if message := w.progressMessage(); len(w.changes) == 0 && message != w.Root.Message {
		w.do(w.report(message))
	}
}

func (w *walk) decideOnHeld() {
	if w.refuseDoubleClaim() {
		return
	}
	i := slices.IndexFunc(w.held, func(run *lifecycle.Run) bool { return run.Plan.NeedsApproval })
	switch {
	case i < 0:
		for _, run := range w.held {
			w.do(w.release(run, false))
		}
		w.do(w.withPlan("show the plan of", w.Root, func(plan.Review, time.Time) error { return nil }))
	case w.applying == 0: // a run that awaits approval has nothing at work, so that it can be superseded
		w.do(w.askForApproval(w.Plans[w.held[i].ID].Review.Waits))
	}
}

// refuseDoubleClaim refuses two held plans that would each make the same object. Otherwise the second would be refused
// only after the first was applied. Both stacks stay, so that an admin can override a false match.
func (w *walk) refuseDoubleClaim() (found bool) {
	makers := map[string]*lifecycle.Run{}
	for _, run := range w.held {
		for _, c := range w.Plans[run.ID].Claims {
			if c.Holds == nil || !c.Touches || c.Later || w.Overridden[run.StackID] {
				continue
			}
			other := makers[c.Holds.ID()]
			if other != nil && other.StackID != run.StackID {
				why := fmt.Sprintf("%s and %s would each make the same %s; give them different names, or have an admin override a false match",
					nameOf(other), nameOf(run), c.Type)
				w.do(w.refuse(other, why), w.refuse(run, why))
				return true
			}
			makers[c.Holds.ID()] = run
		}
	}
	return false
}

func (w *walk) progressMessage() string {
	switch {
	case w.applying > 0:
		return "Applying the components."
	case w.planning == 0 && w.awaited != "":
		return fault.Sentence("Waiting for another run on the component " + w.awaited + ".")
	default:
		return "Planning the components."
	}
}

// askForApproval shows all that is planned as the root's plan. An earlier approval does not cover that.
func (w *walk) askForApproval(firstReason string) Change {
	return Change{What: "ask for approval", Apply: func(now time.Time) (Written, error) {
		root := w.Root
		if root.Plan.ApprovedBy != "" {
			root.ForgetPlan("Components that were deferred or outdated have been planned since")
		}
		p := w.aggregate(root)
		p.Review.Waits = fault.Sentence(w.approvalMessage(firstReason, p.Review))
		w.setPlan(root, p)
		done, _ := w.summarize(root, p.Review)
		root.DoneSoFar = fault.Sentence(strings.Join(done, " "))
		err := lifecycle.End(w.Stacks[root.StackID], root, root.AwaitApproval(w.Workspace, p.Review.Waits, now), now)
		return Written{Run: root, HasPlan: true}, err
	}}
}

// checkOffer fails a root that awaits approval if its plan could only fail. Any other change waits for the person's decision.
func (w *walk) checkOffer() []Step {
	if len(w.failures) == 0 {
		return nil
	}
	return []Step{w.fail(w.Root, w.failures[0])}
}
