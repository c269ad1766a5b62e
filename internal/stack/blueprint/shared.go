package blueprint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// SharedKey returns what a workspace's one stack for an item, inputs and dependencies is known by.
func SharedKey(workspaceID, item string, schema *module.Schema, inputs seal.Values, dependencies module.Upstreams) string {
	salt := workspaceID + "/" + item
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		salt += "/" + name + "=" + dependencies[name].StackID
	}
	return schema.SharedKey(salt, inputs)
}

// provideShared finds the workspace's one stack for an item and inputs, or orders it. From the link on, that stack is not destroyed.
func (c *coordination) provideShared(d desired) (progress, error) {
	key := SharedKey(c.Workspace.ID, d.block.Item, d.version.Schema, d.inputs(), d.dependencies)
	hasKey := func(stackID string) bool { return c.Stacks[stackID].SharedKey == key }
	c.claim(func(link Link) bool { return link.Address == d.address() && hasKey(link.ComponentID) })
	stack := c.sharedByKey[key]
	if stack == nil && !c.Searched[key] {
		c.load(LoadShared{key})
		return progress{}, nil
	}
	if stack != nil {
		c.usage.joined[stack.ID] = true
		c.noteRetain(d, stack)
	}

	run := c.latest(c.run, d.address(), func(run *lifecycle.Run) bool {
		return hasKey(run.StackID) && (run.IsPreview() || c.Stacks[run.StackID].IsLive())
	})
	switch {
	case run == nil:
	case run.Action != lifecycle.Destroy:
		p, needsNewRun, err := c.resume(run, d)
		if !needsNewRun {
			return p, err
		}
	case !run.IsDone() && stack != nil && stack.Leaving: // it was dropped, and is wanted again too late
		_, err := c.drive(run, true)
		return progress{}, err
	}

	if stack != nil {
		return c.join(d, stack)
	}
	if !c.claimTurn(key) {
		return progress{}, nil
	}
	return progress{}, c.order(d, key)
}

// join makes this stack a user of a shared component that exists.
func (c *coordination) join(d desired, stack *lifecycle.Stack) (progress, error) {
	c.link(d, stack)
	current := c.Runs[stack.RunID]
	switch {
	case isUsable(stack, current):
		return c.reuse(d, stack), nil
	case !current.IsDone():
		return c.awaitShared(d, stack, current), nil
	case c.failedMeanwhile(current):
		return progress{}, fault.New(fault.Invalid, "Could not use the shared component %s (%s), which is %s: %s",
			stack.Name, stack.ID, stack.Status, current.Message)
	default:
		c.repair(d, stack)
		return progress{}, nil
	}
}

// isUsable reports whether a shared component is whole, and will stay.
func isUsable(stack *lifecycle.Stack, current *lifecycle.Run) bool {
	status := stack.Status
	isChanging := current.HasApplied() && current.Action.Traits().ChangesResources
	if !current.IsDone() && !isChanging {
		status = current.StackWas
	}
	return status == lifecycle.StackReady && !stack.Leaving
}

// failedMeanwhile reports whether a shared component's apply has gone wrong since this tree was asked for. Such an apply is repeated
// only at a person's later request. One that was stopped in good order, with the run of another user, has not gone wrong.
func (w *walk) failedMeanwhile(run *lifecycle.Run) bool {
	wasLeft := run.Stop.IsAsked() && run.Stop.Reason != lifecycle.StoppedByPerson && run.Failure == "" && run.Status != lifecycle.Interrupted
	return run.HasApplied() && run.FinishedAt.After(w.Root.CreatedAt) && !wasLeft
}

// reuse returns the outputs of a shared component, which may be on another version than the manifest names.
func (c *coordination) reuse(d desired, stack *lifecycle.Stack) progress {
	version, isLoaded := c.version(stack.Item, stack.Version)
	if !isLoaded {
		return progress{}
	}
	if stack.Version != d.block.Version {
		c.mismatch = fmt.Sprintf(" The shared component %s (%s) is on version %s, not %s, and so may lack an output; an admin can move it.",
			stack.Name, stack.ID, stack.Version, d.block.Version)
	}
	c.note(c.run, plan.Component{Address: d.address(), Item: stack.Item, Shared: true, StackID: stack.ID, Status: plan.Reused})
	return progress{done: true, outputs: c.outputsOf(stack), schema: version.Schema}
}

// awaitShared leaves a component until another user's run on it has ended, which wakes this tree.
//
// That user's own turn for the component may come only after something that waits for this one. So once this user's turn has come,
// it marks the run as needed, and the run is then applied whatever its place in its own tree.
func (c *coordination) awaitShared(d desired, stack *lifecycle.Stack, current *lifecycle.Run) progress {
	needsIt := d.mayApply && !c.run.IsPreview() && current.Place == lifecycle.Component && current.Action != lifecycle.Destroy
	if needsIt && !current.Needed && c.claimTurn(stack.ID) {
		c.do(c.markNeeded(current))
	}
	c.awaited = stack.Name
	c.note(c.run, plan.Component{Address: d.address(), Item: stack.Item, Shared: true, StackID: stack.ID, Status: plan.Deferred})
	return progress{done: c.run.IsPreview()}
}

// repair applies a shared component again as it is. Its users may do that, and no more.
func (c *coordination) repair(d desired, stack *lifecycle.Stack) {
	history, isLoaded := c.history(stack.ID)
	if !isLoaded {
		return
	}
	draft := c.draftFor(d, lifecycle.Update)
	draft.Version = stack.Version
	draft.Inputs = stack.Inputs
	draft.Options.Dependencies = stack.Dependencies.RenewedFrom(d.dependencies)
	draft.Options.Imports = history.Imports.Imports // or the retry would create what an admin meant to import
	draft.Options.ByApprover = history.Imports.ByApprover
	c.start(stack, draft)
}
