package blueprint

import (
	"slices"

	"github.com/stackyard/stackyard/internal/lifecycle"
)

// provideOwned sees to an instance that is its parent's alone.
func (c *coordination) provideOwned(d desired) (progress, error) {
	stack := c.stackOf(d)
	if stack == nil {
		return progress{}, c.order(d, "")
	}
	c.noteRetain(d, stack)
	run := c.latest(c.run, d.address(), onStack(stack.ID))
	if run == nil {
		return progress{}, c.update(d, stack)
	}
	if run.Action == lifecycle.Destroy { // it was dropped, and is wanted again
		if c.supersede(run) {
			return progress{}, c.update(d, stack)
		}
		return progress{}, nil
	}
	if owner, isSibling := c.siblingThatRefused(run); isSibling {
		return c.takeOver(d, run, owner)
	}
	p, needsNewRun, err := c.resume(run, d)
	if needsNewRun {
		return progress{}, c.update(d, stack)
	}
	return p, err
}

// stackOf returns the stack of an owned instance, and claims its link. It returns nil if there is none yet.
func (c *coordination) stackOf(d desired) *lifecycle.Stack {
	if link, exists := c.claimLink(d); exists {
		return c.Stacks[link.ComponentID]
	}
	run := c.latest(c.run, d.address(), func(run *lifecycle.Run) bool { return run.Action != lifecycle.Destroy })
	if run == nil {
		return nil
	}
	// The run is that of a preview, or of a component that is moving here from another key.
	_, isMoving := c.claim(func(link Link) bool { return link.ComponentID == run.StackID })
	if isMoving || run.IsPreview() {
		return c.Stacks[run.StackID]
	}
	return nil
}

// update starts the run of an owned component that has a stack, once no other run is on that.
func (c *coordination) update(d desired, stack *lifecycle.Stack) error {
	if c.isTaken(stack) {
		c.awaitOwn(stack, d.address(), lifecycle.Update)
		return nil
	}
	if stack.Version != d.block.Version && d.version.Refusal != "" {
		return c.cannotOrder(d, d.version.Refusal)
	}
	if refusal := c.checkInputs(d, stack); refusal != "" {
		return c.cannotOrder(d, refusal)
	}
	isHere := func(link Link) bool { return link.ComponentID == stack.ID && link.Address == d.address() }
	if c.start(stack, c.draftFor(d, lifecycle.Update)) && slices.ContainsFunc(c.Links[c.stack.ID], isHere) {
		c.link(d, stack) // a component that is moving keeps its old link until its run has applied
	}
	return nil
}
