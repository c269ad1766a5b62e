package blueprint

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
)

// The changes that the planner can decide on. None takes effect until it is applied.

// changeRun returns a change of one run, and perhaps of its stack.
func (t *Tree) changeRun(verb string, run *lifecycle.Run, change func(stack *lifecycle.Stack, now time.Time) error) Change {
	return Change{What: verb + " " + cmp.Or(run.Path, run.ID), Apply: func(now time.Time) (Written, error) {
		err := change(t.Stacks[run.StackID], now)
		return Written{Run: run}, err
	}}
}

func changeStack(verb string, stack *lifecycle.Stack, change func()) Change {
	return Change{What: verb + " " + stack.ID, Apply: func(time.Time) (Written, error) {
		change()
		return Written{Stack: stack}, nil
	}}
}

// startRun also adds the stack to the tree, if that is new.
func (t *Tree) startRun(stack *lifecycle.Stack, draft lifecycle.RunDraft) Change {
	what := string(draft.Action) + " " + lifecycle.JoinAddress(draft.Parent.Path, draft.Address)
	return Change{What: what, Apply: func(now time.Time) (Written, error) {
		if t.Stacks[stack.ID] == nil {
			t.Stacks[stack.ID] = stack
			t.Links[stack.ID] = nil
		}
		run := lifecycle.NewRun(stack, t.NewID("run"), draft, now)
		t.Runs[run.ID] = run
		t.Beneath = append(t.Beneath, run)
		return Written{Run: run, IsNew: true}, nil
	}}
}

func (t *Tree) stopRun(run *lifecycle.Run, stop lifecycle.Stop) Change {
	return t.changeRun("stop", run, func(stack *lifecycle.Stack, now time.Time) error {
		return lifecycle.RequestStop(stack, run, stop, t.Leased[run.ID], now)
	})
}

// release lets a held plan be applied in its turn. If the root's approval covers the plan, the run takes that approval.
func (t *Tree) release(run *lifecycle.Run, isApproved bool) Change {
	return t.changeRun("release", run, func(stack *lifecycle.Stack, now time.Time) error {
		if isApproved {
			run.Plan.ApprovedBy = t.Root.Plan.ApprovedBy
			run.Plan.ApprovedFor = t.Root.Plan.ApprovedFor
			run.Plan.ExpiresAt = t.Root.Plan.ExpiresAt
		}
		return lifecycle.Advance(stack, run, lifecycle.Released, run.Message, now)
	})
}

func (t *Tree) queue(run *lifecycle.Run) Change {
	return t.changeRun("queue", run, func(stack *lifecycle.Stack, now time.Time) error {
		return lifecycle.Advance(stack, run, lifecycle.Queued, "Waiting for a worker to apply the plan.", now)
	})
}

func (t *Tree) refuse(run *lifecycle.Run, why string) Change {
	return t.changeRun("refuse", run, func(stack *lifecycle.Stack, now time.Time) error {
		return lifecycle.End(stack, run, lifecycle.Refused(why), now)
	})
}

func (t *Tree) markNeeded(run *lifecycle.Run) Change {
	return t.changeRun("need", run, func(*lifecycle.Stack, time.Time) error {
		run.Needed = true
		return nil
	})
}

// noteApply gives a stack the inputs and version of the run that coordinates it.
func (t *Tree) noteApply(run *lifecycle.Run) Change {
	return t.changeRun("note an apply beneath", run, func(stack *lifecycle.Stack, now time.Time) error {
		lifecycle.TakeInputs(stack, run, now)
		return nil
	})
}

// fail makes a run that coordinates wind down.
func (t *Tree) fail(run *lifecycle.Run, why string) Change {
	return t.changeRun("fail", run, func(*lifecycle.Stack, time.Time) error {
		run.Failure = fault.Sentence(why)
		return nil
	})
}

func (t *Tree) report(message string) Change {
	return t.changeRun("report on", t.Root, func(*lifecycle.Stack, time.Time) error {
		t.Root.Message = fault.Sentence(message)
		return nil
	})
}

// putLink adds a link, or replaces the one that joins the same stacks at the same address.
func (t *Tree) putLink(link Link) Change {
	return Change{What: "link " + link.Address, Apply: func(time.Time) (Written, error) {
		t.Links[link.StackID] = append(slices.DeleteFunc(t.Links[link.StackID], link.is), link)
		delete(t.UserCounts, link.ComponentID)
		return Written{Linked: &link}, nil
	}}
}

func (t *Tree) unlink(link Link) Change {
	return Change{What: "unlink " + link.Address, Apply: func(time.Time) (Written, error) {
		t.Links[link.StackID] = slices.DeleteFunc(t.Links[link.StackID], link.is)
		delete(t.UserCounts, link.ComponentID)
		return Written{Unlinked: &link}, nil
	}}
}

func markLeaving(stack *lifecycle.Stack) Change {
	return changeStack("close", stack, func() { stack.Leaving = true })
}

func setRetained(stack *lifecycle.Stack, retained bool) Change {
	return changeStack("set retain of", stack, func() { stack.Retained = retained })
}

func detach(stack *lifecycle.Stack) Change { return changeStack("detach", stack, stack.Detach) }

// discard ends a stack that nothing was ever applied to.
func discard(stack *lifecycle.Stack) Change {
	return changeStack("discard", stack, func() { stack.Status = lifecycle.StackDestroyed })
}
