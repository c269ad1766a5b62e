package blueprint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// A coordination is a walk's work beneath one run that coordinates.
type coordination struct {
	*walk

	run    *lifecycle.Run
	stack  *lifecycle.Stack
	schema *module.Schema // of the run's version
	scope  *module.Scope

	unclaimed       []Link          // those of the stack's links to live components that nothing has asked for yet
	done            map[string]bool // by the name of a component
	manifestOutputs seal.Values

	// mismatch is a sentence about a shared component on another version, for a failure that this may explain.
	mismatch string
}

func (w *walk) newCoordination(run *lifecycle.Run) (c *coordination, isLoaded bool) {
	stack := w.Stacks[run.StackID]
	links, hasLinks := w.links(stack.ID)
	version, hasVersion := w.version(stack.Item, run.Version)
	if !hasLinks || !hasVersion {
		return nil, false
	}
	isDead := func(link Link) bool { return !w.Stacks[link.ComponentID].IsLive() }
	return &coordination{
		walk:      w,
		run:       run,
		stack:     stack,
		schema:    version.Schema,
		unclaimed: slices.DeleteFunc(links, isDead),
		done:      map[string]bool{},
	}, true
}

func (c *coordination) advance(mayApply bool) (progress, error) {
	action := c.run.Action.Traits()
	switch {
	case action.Converges:
		p, err := c.converge(mayApply)
		if err != nil {
			return p, fault.New(fault.Invalid, "%v%s", err, c.mismatch)
		}
		return p, nil
	case action.EndsStack:
		return c.destroy(mayApply)
	default:
		return c.repeatOnComponents(mayApply)
	}
}

// converge brings a stack's components, and then its own module, to what its run's version and inputs ask for.
// Last go the components that it no longer has.
func (c *coordination) converge(mayApply bool) (progress, error) {
	c.scope = c.schema.NewScope(c.run.Inputs, c.surroundings(c.stack, c.run.Options.Dependencies))
	allDone := true
	for _, component := range c.schema.Components {
		if err := c.provide(component, mayApply); err != nil {
			return progress{}, err
		}
		allDone = allDone && c.done[component.Name]
	}
	own, err := c.convergeOwnModule(allDone, mayApply)
	if err != nil {
		return progress{}, err
	}
	allDone = allDone && own.done
	allGone, err := c.removeComponents(mayApply && allDone)
	if err != nil {
		return progress{}, err
	}
	c.manifestOutputs, err = c.scope.Outputs()
	if err != nil {
		return progress{}, fault.New(fault.Invalid, "The manifest is at fault in %v.", err)
	}
	outputs := maps.Clone(own.outputs)
	if outputs != nil {
		maps.Copy(outputs, c.manifestOutputs)
	}
	return progress{done: allDone && allGone, outputs: outputs}, nil
}

// destroy destroys a stack's own module, and then removes its components.
func (c *coordination) destroy(mayApply bool) (progress, error) {
	if c.stack.ProtectedBy != "" {
		return progress{}, protectedFailure(cmp.Or(c.run.Path, "the stack"), c.stack)
	}
	own, err := c.repeatOnOwnModule(mayApply)
	if err != nil {
		return progress{}, err
	}
	allGone, err := c.removeComponents(mayApply && own.done)
	return progress{done: own.done && allGone}, err
}

// repeatOnComponents checks or refreshes a stack's own module and its owned components, each as it is.
func (c *coordination) repeatOnComponents(mayApply bool) (progress, error) {
	own, err := c.repeatOnOwnModule(mayApply)
	if err != nil {
		return progress{}, err
	}
	allDone := own.done
	for _, link := range c.unclaimed {
		if c.Stacks[link.ComponentID].Kind == lifecycle.SharedComponent {
			continue
		}
		run := c.latest(c.run, link.Address, onStack(link.ComponentID))
		done, err := c.driveAsItIs(link, run, c.run.Action, mayApply)
		if err != nil {
			return progress{}, err
		}
		allDone = allDone && done
	}
	return progress{done: allDone}, nil
}

// driveAsItIs has a component take an action with the inputs and version that it has, and reports whether that is done.
// The run is the one that was started for that, or nil.
func (c *coordination) driveAsItIs(link Link, run *lifecycle.Run, action lifecycle.Action, mayApply bool) (done bool, err error) {
	if run != nil {
		p, err := c.drive(run, mayApply)
		return p.done, err
	}
	stack := c.Stacks[link.ComponentID]
	if c.isTaken(stack) {
		c.awaitOwn(stack, link.Address, action)
		return false, nil
	}
	options := lifecycle.Options{Dependencies: stack.Dependencies.RenewedFrom(c.run.Options.Dependencies)}
	c.start(stack, lifecycle.RunDraft{Action: action, Address: link.Address, Version: stack.Version, Inputs: stack.Inputs, Options: options})
	return false, nil
}

// isTaken reports whether another run on a component keeps this one from starting its own.
func (c *coordination) isTaken(stack *lifecycle.Stack) bool {
	return !c.Runs[stack.RunID].IsDone() && !c.run.OnlyReads()
}

// awaitOwn leaves a component that has no other user until the run on its stack has ended, which wakes this tree.
func (c *coordination) awaitOwn(stack *lifecycle.Stack, address string, action lifecycle.Action) {
	c.awaited = stack.Name
	c.isBusy = true
	c.note(c.run, plan.Component{Address: address, Item: stack.Item, StackID: stack.ID, Action: string(action), Status: plan.Deferred})
}

// start starts a run beneath this one, on a stack that may be new. It reports false if that must wait for the next walk.
func (c *coordination) start(stack *lifecycle.Stack, draft lifecycle.RunDraft) bool {
	draft.Parent = c.run
	if draft.Address != "" {
		version, isLoaded := c.version(stack.Item, draft.Version)
		if !isLoaded {
			return false
		}
		draft.HasComponents = version.Schema.Coordinates() || stack.ManifestOutputs != nil
	}
	if draft.Address != "" && draft.Action != lifecycle.Create && !draft.HasComponents {
		history, isLoaded := c.history(stack.ID)
		if !isLoaded {
			return false
		}
		draft.HasComponents = history.HasComponents
	}
	if !c.claimTurn(stack.ID) {
		return false
	}
	c.do(c.startRun(stack, draft))
	return true
}

// claim takes the links that match out of the unclaimed ones, and returns the last.
func (c *coordination) claim(matches func(Link) bool) (claimed Link, found bool) {
	c.unclaimed = slices.DeleteFunc(c.unclaimed, func(link Link) bool {
		if !matches(link) {
			return false
		}
		claimed = link
		found = true
		return true
	})
	return claimed, found
}

func (c *coordination) fullAddress(address string) string {
	return lifecycle.JoinAddress(c.run.Path, address)
}
