package blueprint

import (
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// windDown stops all that is beneath a run. Once nothing there is at work, it tidies the stack's links, and ends the run.
func (w *walk) windDown(run *lifecycle.Run) {
	if isBusy := w.stopChildren(run); isBusy {
		return
	}
	if isTidy := w.tidyLinks(run); !isTidy {
		return
	}
	if run.IsDone() {
		w.discardIfTurnedDown(run)
		return
	}
	w.whenIdle = append(w.whenIdle, w.withPlan("end", run, func(review plan.Review, now time.Time) error {
		return lifecycle.End(w.Stacks[run.StackID], run, w.endingOf(run, review), now)
	}))
}

// discardIfTurnedDown frees the name of an order that was rejected or denied, once it has no component left.
func (w *walk) discardIfTurnedDown(run *lifecycle.Run) {
	stack := w.Stacks[run.StackID]
	if run.IsTurnedDownOrder() && stack.RunID == run.ID && stack.IsLive() && !stack.Adopting && len(w.Links[stack.ID]) == 0 {
		w.do(discard(stack))
	}
}

func (w *walk) stopChildren(run *lifecycle.Run) (isBusy bool) {
	stop := run.StopBeneath()
	for _, child := range w.children[run.ID] {
		if child.IsDone() || w.goesOnForOthers(child, stop) {
			continue
		}
		isBusy = true
		isLeftToFinish := child.Status == lifecycle.Applying && stop.LetsAppliesFinish()
		switch {
		case stop.Outranks(child.Stop) && !isLeftToFinish:
			w.do(w.stopRun(child, stop))
		case child.Coordinates:
			w.coordinate(child, false)
		}
	}
	return isBusy
}

// goesOnForOthers reports whether a run is the apply of a shared component that another stack waits for.
// Interrupting that would only leave the other a half-made component.
func (w *walk) goesOnForOthers(run *lifecycle.Run, stop lifecycle.Stop) bool {
	isShared := run.Place == lifecycle.Component && w.Stacks[run.StackID].Kind == lifecycle.SharedComponent
	isBeingMade := run.Status == lifecycle.Applying && run.Action.Traits().Converges && !run.Stop.IsAsked()
	if !isShared || !isBeingMade || stop.Reason != lifecycle.StoppedWithParent || stop.Force {
		return false
	}
	if _, isLoaded := w.links(w.Runs[run.ParentID].StackID); !isLoaded {
		return false
	}
	users, _ := w.userCount(run.StackID)
	return users > w.loadedUsers(run.StackID)
}

// tidyLinks undoes what a run that did not succeed has only prepared, and keeps what it has applied. It reports whether that is done.
func (w *walk) tidyLinks(run *lifecycle.Run) (isTidy bool) {
	if !changesLinks(run) {
		return true
	}
	stack := w.Stacks[run.StackID]
	links, hasLinks := w.links(stack.ID)
	version, hasVersion := w.version(stack.Item, run.Version)
	if !hasLinks || !hasVersion {
		return false
	}
	isTidy = true
	for _, link := range links {
		if link.AddedBy == run.ID && w.Stacks[link.ComponentID].IsLive() {
			isTidy = w.undoLink(run, link) && isTidy
		}
	}
	if !isTidy || !w.hasApplied(run) {
		return isTidy
	}
	changes := w.settleLinks(run, version.Schema)
	if run.ID != stack.RunID { // a newer run has the stack, and its links
		changes = w.confirmLinks(run)
	}
	w.do(changes...)
	return len(changes) == 0
}

func (w *walk) confirmLinks(run *lifecycle.Run) (changes []Change) {
	for _, link := range w.Links[run.StackID] {
		if link.AddedBy == run.ID {
			link.AddedBy = ""
			changes = append(changes, w.putLink(link))
		}
	}
	return changes
}

// undoLink drops a link that a run has added, if nothing has come of it. It reports whether the link stays as it is.
func (w *walk) undoLink(parent *lifecycle.Run, link Link) (stays bool) {
	stack := w.Stacks[link.ComponentID]
	last := w.Runs[stack.RunID]
	hasOtherUser := false
	if stack.Kind == lifecycle.SharedComponent {
		users, isLoaded := w.userCount(stack.ID)
		if !isLoaded {
			return false
		}
		hasOtherUser = users > 1
	}
	history, hasHistory := w.history(stack.ID)
	ownLinks, hasLinks := w.links(stack.ID)
	if !hasHistory || !hasLinks {
		return false
	}

	wasRefused := last.Status == lifecycle.Failed && last.HasPlan() && !last.Plan.Denied && !last.Coordinates
	isUnmade := last.IsDone() && last.Place != lifecycle.Root && !last.HasApplied() && !history.HasApplied && len(ownLinks) == 0
	var changes []Change
	switch {
	case wasRefused && !hasOtherUser: // an admin may need the stack, to override a claim or to import
		return true
	case isUnmade && !hasOtherUser:
		changes = []Change{discard(stack), w.unlink(link)}
	case stack.Kind == lifecycle.SharedComponent && (hasOtherUser || stack.Retained) && !w.hasApplied(parent):
		changes = []Change{w.unlink(link)}
	default:
		return true
	}
	if w.claimTurn(stack.ID) {
		w.do(changes...)
	}
	return false
}
