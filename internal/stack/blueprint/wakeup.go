package blueprint

import "github.com/stackyard/stackyard/internal/lifecycle"

// A Wakeup says whether a change of one of its runs may give a tree a next step.
type Wakeup int

// The kinds of wakeup.
const (
	NoWakeup Wakeup = iota

	// Routine only tells of progress. Its round can be left out while the tree still has a run in the queue, since the workers
	// have enough of it to do, and that run will wake it again. So a tree's rounds do not grow in number with its components.
	Routine

	Urgent
)

// WakeupFor takes a run before and after a change from outside its tree's round. A new run was the zero Run.
func WakeupFor(was, is *lifecycle.Run) Wakeup {
	isDisturbed := is.Stop != was.Stop || is.Needed != was.Needed
	switch {
	case !is.InTree():
		return NoWakeup
	case isDisturbed:
		return Urgent
	case is.Status == was.Status, is.Status == lifecycle.Queued, is.Status == lifecycle.Planning:
		return NoWakeup
	case is.Stop.IsAsked(), is.Needed:
		return Urgent
	case is.Status == lifecycle.Held, is.Status == lifecycle.Applying, is.Status == lifecycle.Succeeded:
		return Routine
	default:
		return Urgent
	}
}

// WakesUsers reports whether a change of a run may let the other trees go on that use its stack.
func WakesUsers(stack *lifecycle.Stack, was, is *lifecycle.Run) bool {
	return stack.IsComponent() && !is.Secondary && is.IsDone() && is.Status != was.Status
}
