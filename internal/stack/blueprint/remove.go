package blueprint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// A usage is what a tree does with shared components, by their stacks.
type usage struct {
	joined  map[string]bool   // something in the tree asks for it
	dropped map[string][]Link // the links that the tree lets go of, in an order in which their turns can come
	inUse   map[string]bool   // the turn of one of those has not come
}

func newUsage() usage {
	return usage{joined: map[string]bool{}, dropped: map[string][]Link{}, inUse: map[string]bool{}}
}

// removeComponents sees to the links that nothing has claimed, each before those that it reads. It reports whether all are done with.
// The links themselves stay until the run succeeds.
func (c *coordination) removeComponents(mayApply bool) (allGone bool, err error) {
	// A component reads all that those read which it reads, so this order has readers first.
	slices.SortStableFunc(c.unclaimed, func(a, b Link) int {
		return cmp.Or(len(b.After)-len(a.After), strings.Compare(a.Address, b.Address), strings.Compare(a.ComponentID, b.ComponentID))
	})
	allGone = true
	isRead := map[string]bool{}
	for _, link := range c.unclaimed {
		gone, err := c.remove(link, mayApply && !isRead[link.Name])
		if err != nil {
			return false, err
		}
		for _, name := range link.After {
			isRead[name] = isRead[name] || !gone
		}
		allGone = allGone && gone
	}
	return allGone, nil
}

// remove destroys a component, unless it is retained or has another user. It reports whether nothing is left to do for it.
func (c *coordination) remove(link Link, mayApply bool) (gone bool, err error) {
	stack := c.Stacks[link.ComponentID]
	run := c.latest(c.run, link.Address, onStack(stack.ID))
	if run != nil && run.Action != lifecycle.Destroy { // it was wanted earlier in this run
		if !c.supersede(run) {
			return false, nil
		}
		run = nil
	}
	if stack.Kind == lifecycle.SharedComponent {
		return c.removeShared(link, run, mayApply)
	}
	if stack.Retained {
		return c.letLive(link, run), nil
	}
	if stack.ProtectedBy != "" {
		return false, protectedFailure(c.fullAddress(link.Address), stack)
	}
	return c.driveAsItIs(link, run, lifecycle.Destroy, mayApply)
}

// removeShared destroys a shared component if this is its last user. That is settled only in its turn, and from then on
// no new user can come to rely on the component.
func (c *coordination) removeShared(link Link, destroy *lifecycle.Run, mayApply bool) (gone bool, err error) {
	stack := c.Stacks[link.ComponentID]
	c.usage.dropped[stack.ID] = append(c.usage.dropped[stack.ID], link)
	if !mayApply {
		c.usage.inUse[stack.ID] = true
	}
	isSettled := destroy != nil && !destroy.IsPreview() && (destroy.IsDone() || stack.Leaving)
	if isSettled {
		return c.driveAsItIs(link, destroy, lifecycle.Destroy, true)
	}
	if !c.isLastUser(link, destroy) {
		return c.letLive(link, destroy), nil
	}
	if destroy != nil && !destroy.IsPreview() && !destroy.IsWindingDown() && !c.isStillUsed(stack) {
		c.do(markLeaving(stack))
	}
	return c.driveAsItIs(link, destroy, lifecycle.Destroy, false)
}

// isStillUsed reports whether a user in this tree is not done with a shared component. One whose run may yet fail with nothing applied
// would be left ready without it. So each must have let go, but for this stack and those above it, which the destroy itself changes.
func (c *coordination) isStillUsed(stack *lifecycle.Stack) bool {
	isAbove := map[string]bool{}
	for run := c.run; run != nil; run = c.Runs[run.ParentID] {
		isAbove[run.StackID] = true
	}
	isElsewhere := func(link Link) bool { return !isAbove[link.StackID] }
	return c.usage.inUse[stack.ID] || slices.ContainsFunc(c.usage.dropped[stack.ID], isElsewhere)
}

// isLastUser reports whether a shared component is to be destroyed for this link: all its users let go of it, and this one last.
func (c *coordination) isLastUser(link Link, destroy *lifecycle.Run) bool {
	stack := c.Stacks[link.ComponentID]
	if stack.Retained || stack.ProtectedBy != "" {
		return false
	}
	if c.knownUsage == nil { // the first walk only finds the users, also those beneath a destroy
		return destroy != nil
	}
	dropped := c.knownUsage.dropped[stack.ID]
	if c.knownUsage.joined[stack.ID] || len(dropped) == 0 || !dropped[len(dropped)-1].is(link) {
		return false
	}
	users, isLoaded := c.userCount(stack.ID)
	return isLoaded && users <= len(dropped)
}

// letLive lets go of a component that lives on, and reports whether any destroy that was planned for it has ended.
func (c *coordination) letLive(link Link, destroy *lifecycle.Run) (gone bool) {
	stack := c.Stacks[link.ComponentID]
	isShared := stack.Kind == lifecycle.SharedComponent
	c.note(c.run, plan.Component{Address: link.Address, Item: stack.Item, Shared: isShared, StackID: stack.ID, Status: plan.Released})
	return destroy == nil || c.supersede(destroy)
}

func protectedFailure(name string, stack *lifecycle.Stack) error {
	return fault.New(fault.Invalid, "Could not destroy %s, because %s has protected it.", name, stack.ProtectedBy)
}
