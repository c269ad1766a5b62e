package blueprint

import (
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
)

// succeed ends a run that has all beneath it done, and brings its stack's links up to date.
// That changes the stack even if nothing was applied, so in that case it waits until nothing of the tree is still to be approved.
func (c *coordination) succeed() {
	var changes []Change
	if changesLinks(c.run) {
		changes = append(c.settleLinks(c.run, c.schema), c.letGo()...)
	}
	changes = append(changes, c.endWell())
	for _, change := range changes {
		if c.run.HasApplied() {
			c.whenIdle = append(c.whenIdle, change)
		} else {
			c.commits = append(c.commits, change)
		}
	}
}

func changesLinks(run *lifecycle.Run) bool {
	return run.Action.Traits().ChangesResources && !run.IsPreview()
}

// letGo ends the links that nothing has claimed. Their components live on, or they would not be among those.
func (c *coordination) letGo() (changes []Change) {
	for _, link := range c.unclaimed {
		if stack := c.Stacks[link.ComponentID]; stack.Kind == lifecycle.OwnedComponent {
			changes = append(changes, detach(stack))
		}
		changes = append(changes, c.unlink(link))
	}
	return changes
}

// settleLinks is for the end of a run that has applied. It confirms the stack's links, and drops those to stacks that are gone.
// If the run has brought the stack to a version, it gives the components that version's retain, and any new key.
func (w *walk) settleLinks(run *lifecycle.Run, schema *module.Schema) (changes []Change) {
	links := slices.Clone(w.Links[run.StackID])
	converges := run.Action.Traits().Converges
	for _, link := range links {
		stack := w.Stacks[link.ComponentID]
		if !stack.IsLive() {
			changes = append(changes, w.unlink(link))
			continue
		}
		if link.AddedBy != "" {
			link.AddedBy = ""
			changes = append(changes, w.putLink(link))
		}
		for _, block := range schema.Components {
			isItsBlock := converges && block.Name == link.Name && block.Item == stack.Item
			if retained := retainedUnder(block, stack); isItsBlock && retained != stack.Retained && !w.isLetGo(run, link) {
				changes = append(changes, setRetained(stack, retained))
			}
		}
	}
	return append(changes, w.moveLinks(run, schema, links)...)
}

// isLetGo reports whether the walk has released a component, which then keeps the retain that it has.
func (w *walk) isLetGo(parent *lifecycle.Run, link Link) bool {
	address := lifecycle.JoinAddress(parent.Path, link.Address)
	return slices.ContainsFunc(w.notes, func(note plan.Component) bool {
		return note.Status == plan.Released && note.StackID == link.ComponentID && note.Address == address
	})
}

func (c *coordination) endWell() Change {
	return c.withPlan("end", c.run, func(review plan.Review, now time.Time) error {
		if c.run.OnlyReads() {
			return lifecycle.End(c.stack, c.run, lifecycle.EndWithPlan(c.stack, c.run, review, now), now)
		}
		lifecycle.TakeInputs(c.stack, c.run, now)
		if c.run.Action.Traits().ChangesResources {
			c.stack.ManifestOutputs = nil
		}
		if len(c.manifestOutputs) > 0 {
			c.stack.ManifestOutputs = c.manifestOutputs
		}
		return lifecycle.End(c.stack, c.run, c.run.Success(review), now)
	})
}
