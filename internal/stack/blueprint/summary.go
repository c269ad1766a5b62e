package blueprint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// maxNamed bounds the components or resources that one sentence names.
const maxNamed = 8

// nameOf returns what a run beneath the root is for, in words.
func nameOf(run *lifecycle.Run) string {
	switch {
	case run.Place == lifecycle.Component:
		return run.Path
	case run.Path == "":
		return "the stack's own module"
	default:
		return "the module of " + run.Path
	}
}

func couldNot(run *lifecycle.Run) string {
	return "Could not " + run.Action.Traits().Verb + " " + nameOf(run)
}

// failureOf words, for its parent, what has gone wrong with a run.
func failureOf(run *lifecycle.Run) string {
	switch {
	case run.Coordinates && run.Failure != "":
		return run.Failure
	case run.Failure != "":
		return couldNot(run) + ", because " + run.Failure + "."
	case run.Stop.Reason == lifecycle.StoppedByPerson && run.Status != lifecycle.Interrupted:
		return couldNot(run) + ", because " + run.Stop.By + " cancelled its run."
	default:
		return couldNot(run) + ". " + run.Message
	}
}

// endingOf returns the end of a run that has wound down. Its message says what was made, what was not, and why.
func (w *walk) endingOf(run *lifecycle.Run, review plan.Review) lifecycle.Ending {
	isInterrupted := func(child *lifecycle.Run) bool { return child.Status == lifecycle.Interrupted }
	var ending lifecycle.Ending
	switch {
	case slices.ContainsFunc(w.children[run.ID], isInterrupted):
		ending.Status = lifecycle.Interrupted
		ending.Message = cmp.Or(run.Failure, "The apply of a component was cut short; check its run.")
	case run.Failure != "":
		ending.Status = lifecycle.Failed
		ending.Message = run.Failure
	case !run.HasApplied() || run.Stop.Reason == lifecycle.StoppedByRestore || run.Stop.Reason == lifecycle.StoppedByNewerRun:
		return run.StoppedEarly()
	default:
		ending.Status = lifecycle.Cancelled
		ending.Message = "Cancelled by " + run.Stop.By + "."
	}
	switch {
	case run.OnlyReads():
	case !run.HasApplied():
		ending.Message = "Nothing was applied. " + ending.Message
	default:
		done, notDone := w.summarize(run, review)
		ending.Message = strings.Join(slices.Concat(done, []string{ending.Message}, notDone), " ")
	}
	return ending
}

// summarize returns sentences about what has been applied beneath a run, and about what has not.
func (w *walk) summarize(run *lifecycle.Run, review plan.Review) (done, notDone []string) {
	finished := map[string][]string{} // by verb
	var partly, goingOn, untouched []string
	for _, leaf := range w.leaves(run) {
		changesNothing := leaf.HasPlan() && leaf.Plan.Changes == plan.Changes{}
		switch {
		case changesNothing && leaf.Status != lifecycle.Failed:
		case leaf.Status == lifecycle.Succeeded:
			verb := leaf.Action.Traits().Past
			finished[verb] = append(finished[verb], nameOf(leaf))
		case !leaf.IsDone():
			goingOn = append(goingOn, nameOf(leaf))
		case leaf.HasApplied():
			partly = append(partly, nameOf(leaf))
		case !w.failedTooEarly(leaf) && !strings.HasPrefix(run.Failure, couldNot(leaf)+","):
			untouched = append(untouched, nameOf(leaf))
		}
	}
	untouched = append(untouched, deferredNames(review)...)

	for _, verb := range slices.Sorted(maps.Keys(finished)) {
		done = append(done, strings.ToUpper(verb[:1])+verb[1:]+" "+list(finished[verb])+".")
	}
	if len(goingOn) > 0 {
		notDone = append(notDone, "Still being applied, for another stack that uses it: "+list(goingOn)+".")
	}
	if len(partly) > 0 {
		notDone = append(notDone, "Partly applied: "+list(partly)+".")
	}
	if len(untouched) > 0 {
		notDone = append(notDone, "Not applied: "+list(untouched)+".")
	}
	return done, append(notDone, "Retry or destroy the stack.")
}

// approvalMessage adds to the reason of one plan all that the tree is known to lose, and whether more may follow.
func (w *walk) approvalMessage(firstReason string, review plan.Review) string {
	var losses []string
	for _, r := range review.Resources {
		if r.IsLost() && !w.Runs[r.RunID].HasApplied() {
			losses = append(losses, string(r.Action)+" "+r.Address)
		}
	}
	message := firstReason
	if len(losses) > 1 {
		message += fmt.Sprintf(" In all, %d resources are lost: it would %s.", len(losses), list(losses))
	}
	if deferred := deferredNames(review); len(deferred) > 0 {
		message += " More may follow, since " + list(deferred) + " cannot be planned yet; any further loss is asked about again."
	}
	return message
}

func deferredNames(review plan.Review) (names []string) {
	for _, c := range review.Components {
		if c.Status == plan.Deferred {
			names = append(names, cmp.Or(c.Address, "the stack's own module"))
		}
	}
	return names
}

// list reads as "a, b and c", or "a, b and 5 more".
func list(names []string) string {
	if len(names) > maxNamed {
		names = append(slices.Clone(names[:maxNamed]), fmt.Sprintf("%d more", len(names)-maxNamed))
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
