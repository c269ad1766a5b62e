package blueprint

import (
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
)

// An object moves between two keys if one instance's plan is refused because another instance claims the object.

// siblingThatRefused returns the link of the one owned component of this stack whose claims have refused a run.
func (c *coordination) siblingThatRefused(run *lifecycle.Run) (Link, bool) {
	if c.hasApplied(run) || !run.IsDone() && run.Failure == "" && !run.IsPreview() {
		return Link{}, false
	}
	owners := map[string]bool{}
	for _, leaf := range c.leaves(run) {
		for _, resource := range c.Plans[leaf.ID].Review.Resources {
			if resource.Claim.ClaimedBy != "" {
				owners[c.childAbove(resource.Claim.ClaimedBy)] = true
			}
		}
	}
	if len(owners) != 1 || owners[run.StackID] {
		return Link{}, false
	}
	for _, link := range c.Links[c.stack.ID] {
		if owners[link.ComponentID] && c.Stacks[link.ComponentID].IsLive() {
			return link, true
		}
	}
	return Link{}, false
}

// childAbove returns the owned component of this stack that is, or at any depth owns, another stack. Otherwise it returns "".
func (c *coordination) childAbove(stackID string) string {
	for stack := c.Stacks[stackID]; stack != nil; stack = c.Stacks[stack.ParentID] {
		if stack.ParentID == c.stack.ID {
			return stack.ID
		}
	}
	return ""
}

// takeOver sees to an instance whose run a sibling's claim has refused.
func (c *coordination) takeOver(d desired, refused *lifecycle.Run, owner Link) (progress, error) {
	isKey := func(instance module.Instance) bool { return instance.Address == owner.Address }
	isBlock := func(block module.Component) bool { return block.Name == owner.Name }
	isSameBlock := owner.Name == d.block.Name
	isDropped := isSameBlock && !slices.ContainsFunc(d.siblings, isKey) || !slices.ContainsFunc(c.schema.Components, isBlock)
	isUnclaimed := slices.ContainsFunc(c.unclaimed, owner.is)
	switch {
	case isDropped && isUnclaimed && refused.Action == lifecycle.Create && d.canBe(c.Stacks[owner.ComponentID]):
		return progress{}, c.rekey(d, refused, owner)
	case isSameBlock && !isDropped && !refused.Coordinates:
		return c.awaitHandover(d, refused, owner)
	default:
		return c.drive(refused, false)
	}
}

// rekey gives a new key the stack of a dropped one, in place of a new stack. So the object stays as it is.
func (c *coordination) rekey(d desired, refused *lifecycle.Run, dropped Link) error {
	c.claim(dropped.is)
	c.visited[refused.ID] = true
	isIdle := refused.IsPreview() || c.supersede(refused) // a preview's is stopped once it is no longer the latest
	if destroy := c.latest(c.run, dropped.Address, onStack(dropped.ComponentID)); destroy != nil {
		isIdle = c.supersede(destroy) && isIdle
	}
	if !isIdle {
		return nil
	}
	before := len(c.changes)
	if err := c.update(d, c.Stacks[dropped.ComponentID]); err != nil {
		return err
	}
	if hasStarted := len(c.changes) > before; hasStarted && !c.run.IsPreview() {
		c.discardUnapplied(Link{StackID: c.stack.ID, Address: d.address(), ComponentID: refused.StackID})
	}
	return nil
}

// discardUnapplied ends an owned component that was only planned, with those beneath it.
func (w *walk) discardUnapplied(link Link) {
	links, _ := w.links(link.ComponentID)
	for _, inner := range links {
		if w.Stacks[inner.ComponentID].Kind == lifecycle.OwnedComponent {
			w.discardUnapplied(inner)
		}
	}
	w.do(discard(w.Stacks[link.ComponentID]), w.unlink(link))
}

// awaitHandover defers an instance until another key of its block has let go of the object, and then plans it again.
func (c *coordination) awaitHandover(d desired, refused *lifecycle.Run, owner Link) (progress, error) {
	giver := c.latest(c.run, owner.Address, onStack(owner.ComponentID))
	if giver == nil || !giver.IsDone() && !giver.HasPlan() {
		return c.deferComponent(d.block, d.address(), true), nil
	}
	theirs := c.Plans[giver.ID]
	if theirs.Review.Refusal() != "" || !claim.Frees(theirs.Claims, c.Plans[refused.ID].Claims) {
		return c.drive(refused, false)
	}
	if giver.Status != lifecycle.Succeeded || giver.IsPreview() {
		return c.deferComponent(d.block, d.address(), d.isEarly || !giver.IsDone()), nil
	}
	if refused.CreatedAt.After(*giver.FinishedAt) { // it was refused even so
		return c.drive(refused, false)
	}
	return progress{}, c.update(d, c.Stacks[refused.StackID])
}

// moveLinks gives each component that has been applied under a new key its new link.
func (w *walk) moveLinks(parent *lifecycle.Run, schema *module.Schema, links []Link) (changes []Change) {
	for _, run := range w.children[parent.ID] {
		if run.Action != lifecycle.Update || !w.hasApplied(run) || w.Stacks[run.StackID].Kind != lifecycle.OwnedComponent {
			continue
		}
		address := strings.TrimPrefix(run.Path, parent.Path+".")
		i := slices.IndexFunc(links, func(link Link) bool { return link.ComponentID == run.StackID && link.Address != address })
		if i < 0 {
			continue
		}
		for _, block := range schema.Components {
			if address == block.Address() || strings.HasPrefix(address, block.Address()+"[") {
				moved := Link{StackID: parent.StackID, Address: address, ComponentID: run.StackID, Name: block.Name, After: block.After}
				changes = append(changes, w.unlink(links[i]), w.putLink(moved))
			}
		}
	}
	return changes
}
