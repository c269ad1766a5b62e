package blueprint

import (
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// convergeOwnModule plans the stack's own module once the inputs that it reads from components are known.
func (c *coordination) convergeOwnModule(componentsDone, mayApply bool) (progress, error) {
	resolved := c.scope.Resolve()
	if faults := c.schema.Check(c.run.Inputs, resolved); faults != nil {
		return progress{}, fault.New(fault.Invalid, "The stack's inputs are not valid: %v", faults.Err())
	}
	wired, isKnown := c.schema.Wired(resolved)
	if isKnown {
		return c.driveOwnModule(wired, !componentsDone, mayApply && componentsDone)
	}
	if componentsDone && !c.run.IsPreview() {
		return progress{}, fault.New(fault.Invalid, "An input of the stack's own module cannot be computed from its components' outputs.")
	}
	return c.deferOwnModule(!componentsDone), nil
}

// repeatOnOwnModule has the stack's own module take the run's action, with the values that it last had from its components.
func (c *coordination) repeatOnOwnModule(mayApply bool) (progress, error) {
	if c.stack.StateNumber == 0 {
		return progress{done: true}, nil
	}
	history, isLoaded := c.history(c.stack.ID)
	if !isLoaded {
		return progress{}, nil
	}
	return c.driveOwnModule(history.Wired, false, mayApply)
}

// driveOwnModule sees to the stack's own module, in a secondary run on that same stack.
func (c *coordination) driveOwnModule(wired seal.Values, isEarly, mayApply bool) (progress, error) {
	if c.schema.NoModule && c.stack.StateNumber == 0 {
		return progress{done: true, outputs: seal.Values{}}, nil
	}
	run := c.latest(c.run, "", onStack(c.stack.ID))
	switch {
	case run == nil:
	case c.failedTooEarly(run) && (isEarly || run.IsPreview()):
		return c.deferOwnModule(isEarly), nil
	case c.failedTooEarly(run):
	case c.isOutdated(run, run.Options.Wired, wired, c.run.Options.Dependencies):
		c.supersede(run)
		return progress{}, nil
	default:
		return c.drive(run, mayApply)
	}

	// In a preview, all that the module reads counts as yet to be applied.
	readsUnapplied := c.run.IsPreview() && c.run.Action.Traits().Converges && len(c.schema.Components) > 0
	asked := c.run.Options
	c.start(c.stack, lifecycle.RunDraft{
		Action:  c.run.Action,
		Version: c.run.Version,
		Inputs:  c.run.Inputs,
		Options: lifecycle.Options{
			Replace:      asked.Replace,
			Imports:      asked.Imports,
			ByApprover:   asked.ByApprover,
			Early:        isEarly || readsUnapplied,
			Wired:        wired,
			Dependencies: asked.Dependencies,
		},
	})
	return progress{}, nil
}

// deferOwnModule shows the module as deferred. In a preview nothing is applied, so that is all that becomes of it.
func (c *coordination) deferOwnModule(isEarly bool) progress {
	c.note(c.run, plan.Component{Item: c.stack.Item, StackID: c.stack.ID, Status: plan.Deferred})
	return progress{done: !isEarly}
}
