package blueprint

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
)

// MaxComponents bounds the stacks that one order makes, at all depths.
const MaxComponents = 1000

// A desired is one instance of a component, as the manifest asks for it.
type desired struct {
	block        module.Component
	instance     module.Instance
	siblings     []module.Instance // all instances of the block
	version      Version
	dependencies module.Upstreams
	isEarly      bool // something that it reads is yet to be applied
	mayApply     bool
}

func (d desired) address() string { return d.instance.Address }

func (d desired) inputs() seal.Values { return d.version.Schema.Marked(d.instance.Inputs) }

// canBe reports whether a stack is of the item and kind that the block asks for.
func (d desired) canBe(stack *lifecycle.Stack) bool {
	return stack.Item == d.block.Item && (stack.Kind == lifecycle.SharedComponent) == d.block.Shared
}

// provide sees to each instance of a component.
func (c *coordination) provide(block module.Component, mayApply bool) error {
	version, isLoaded := c.version(block.Item, block.Version)
	if !isLoaded {
		return nil
	}
	isEarly := slices.ContainsFunc(block.After, func(name string) bool { return !c.done[name] })
	instances, areKnown, err := c.scope.Expand(block)
	if err != nil {
		return fault.New(fault.Invalid, "The manifest has an error: %v.", err)
	}
	if !areKnown {
		c.claim(func(link Link) bool { return link.Name == block.Name })
		p, err := c.deferUnknown(block, block.Address(), isEarly)
		c.done[block.Name] = p.done
		return err
	}
	c.desired += len(instances)
	if c.desired > MaxComponents {
		return fault.New(fault.Invalid, "Could not create %s, because that makes more than %d components in all.",
			c.fullAddress(block.Address()), MaxComponents)
	}

	outputs := map[string]seal.Values{}
	allDone := true
	for _, instance := range instances {
		d := desired{block: block, instance: instance, siblings: instances, version: version, isEarly: isEarly, mayApply: mayApply && !isEarly}
		d.dependencies = block.Pass(version.Schema, c.run.Options.Dependencies)
		p, err := c.provideInstance(d)
		if err != nil {
			return err
		}
		outputs[instance.Key] = withNulls(p.outputs, cmp.Or(p.schema, version.Schema))
		allDone = allDone && p.done
	}
	c.scope.Learn(block, outputs)
	c.done[block.Name] = allDone
	return nil
}

func (c *coordination) provideInstance(d desired) (progress, error) {
	if d.instance.Inputs != nil && d.block.Shared {
		return c.provideShared(d)
	}
	if d.instance.Inputs != nil {
		return c.provideOwned(d)
	}
	link, exists := c.claimLink(d)
	if exists {
		c.noteRetain(d, c.Stacks[link.ComponentID])
	}
	keepsVersion := exists && c.Stacks[link.ComponentID].Version == d.block.Version
	if !keepsVersion && !d.block.Shared {
		if refusal := c.foreseeRefusal(d.version, !exists); refusal != "" {
			return progress{}, c.cannotOrder(d, refusal)
		}
	}
	return c.deferUnknown(d.block, d.address(), d.isEarly)
}

// foreseeRefusal says why a version cannot be ordered, or for a new stack any component that it is sure to have. Otherwise it returns "".
func (w *walk) foreseeRefusal(version Version, isNew bool) string {
	if version.Refusal != "" || !isNew {
		return version.Refusal
	}
	for _, block := range version.Schema.Components {
		if block.Shared || block.ForEach != "" {
			continue
		}
		inner, isLoaded := w.version(block.Item, block.Version)
		if !isLoaded {
			continue
		}
		if refusal := w.foreseeRefusal(inner, true); refusal != "" {
			return refusal
		}
	}
	return ""
}

func (c *coordination) claimLink(d desired) (Link, bool) {
	return c.claim(func(link Link) bool { return link.Address == d.address() && d.canBe(c.Stacks[link.ComponentID]) })
}

// withNulls adds the outputs that are null, which a state leaves out.
func withNulls(outputs seal.Values, schema *module.Schema) seal.Values {
	if outputs == nil {
		return nil
	}
	all := seal.Values{}
	for _, out := range schema.Outputs {
		all[out.Name] = seal.Value{JSON: json.RawMessage("null")}
	}
	maps.Copy(all, outputs)
	return all
}

// deferUnknown defers a component whose inputs are not known. That is a failure once all that it reads has been applied.
func (c *coordination) deferUnknown(block module.Component, address string, isEarly bool) (progress, error) {
	if !isEarly && !c.run.IsPreview() {
		return progress{}, fault.New(fault.Invalid, "The inputs of %s cannot be computed: "+
			"one of them is too large, comes from Vault, or is a secret that only the module's default gives.", c.fullAddress(address))
	}
	return c.deferComponent(block, address, isEarly), nil
}

// deferComponent shows a component as deferred. In a preview nothing is applied, so that is all that becomes of it.
func (c *coordination) deferComponent(block module.Component, address string, isEarly bool) progress {
	c.note(c.run, plan.Component{Address: address, Item: block.Item, Shared: block.Shared, Status: plan.Deferred})
	return progress{done: c.run.IsPreview() && !isEarly}
}

// resume drives the run that a component has beneath this one, or reports that the component needs another.
func (c *coordination) resume(run *lifecycle.Run, d desired) (p progress, needsNewRun bool, err error) {
	if run.IsDone() && c.failedTooEarly(run) {
		if d.isEarly || run.IsPreview() {
			return c.deferComponent(d.block, d.address(), d.isEarly), false, nil
		}
		return progress{}, true, nil
	}
	if !d.block.Shared && c.isOutdated(run, run.Inputs, d.inputs(), d.dependencies) {
		c.supersede(run)
		return progress{}, false, nil
	}
	p, err = c.drive(run, d.mayApply)
	return p, false, err
}

// draftFor begins the run that brings a component to what the manifest asks for.
func (c *coordination) draftFor(d desired, action lifecycle.Action) lifecycle.RunDraft {
	readsUnapplied := c.run.IsPreview() && len(d.block.After) > 0 // in a preview, that is all that it reads
	return lifecycle.RunDraft{
		Action:  action,
		Address: d.address(),
		Version: d.block.Version,
		Inputs:  d.inputs(),
		Options: lifecycle.Options{Early: d.isEarly || readsUnapplied, Dependencies: d.dependencies},
	}
}

// order makes the stack of a component that has none.
func (c *coordination) order(d desired, sharedKey string) error {
	id := c.NewID("stk")
	stack := lifecycle.NewStack(lifecycle.StackDraft{
		TenantID:    c.stack.TenantID,
		ID:          id,
		WorkspaceID: c.stack.WorkspaceID,
		Name:        ComponentName(c.stack.ManifestName(), d.block, d.instance, id),
		Owner:       c.stack.Owner,
		OrderedBy:   c.stack.OrderedBy,
		Item:        d.block.Item,
		Version:     d.block.Version,
		Inputs:      d.inputs(),
		Preview:     c.run.IsPreview(),
	})
	stack.Retained = d.block.Retain
	stack.Dependencies = d.dependencies
	if d.block.Shared {
		stack.Kind = lifecycle.SharedComponent
		stack.SharedKey = sharedKey
		stack.Owner = access.ServiceName
		stack.OrderedBy = access.ServiceName
	} else {
		stack.Kind = lifecycle.OwnedComponent
		stack.ParentID = c.stack.ID
		stack.OwnLabels = c.stack.OwnLabels
	}
	if refusal := cmp.Or(d.version.Refusal, c.checkInputs(d, stack)); refusal != "" {
		return c.cannotOrder(d, refusal)
	}
	if c.start(stack, c.draftFor(d, lifecycle.Create)) {
		c.link(d, stack)
	}
	return nil
}

// checkInputs says what an order of the component would be refused for, or returns "".
func (c *coordination) checkInputs(d desired, stack *lifecycle.Stack) string {
	schema := d.version.Schema
	inputs := d.inputs()
	resolved := schema.Resolve(inputs, c.surroundings(stack, d.dependencies))
	faults := append(schema.Check(inputs, resolved), schema.Validate(resolved)...)
	if faults == nil {
		return ""
	}
	return faults.Err().Error()
}

func (c *coordination) cannotOrder(d desired, refusal string) error {
	return fault.New(fault.Invalid, "Could not order %s: %s", c.fullAddress(d.address()), refusal)
}

// link records that the stack has a component, unless it already says so. A preview makes no links.
func (c *coordination) link(d desired, component *lifecycle.Stack) {
	if c.run.IsPreview() {
		return
	}
	wanted := Link{StackID: c.stack.ID, Address: d.address(), ComponentID: component.ID, Name: d.block.Name, After: d.block.After, AddedBy: c.run.ID}
	links := c.Links[c.stack.ID]
	if i := slices.IndexFunc(links, wanted.is); i >= 0 {
		if links[i].AddedBy == "" {
			wanted.AddedBy = ""
		}
		if links[i].AddedBy == wanted.AddedBy && slices.Equal(links[i].After, wanted.After) {
			return
		}
	}
	c.do(c.putLink(wanted))
}

// noteRetain shows in the plan that a component's retain will change.
func (c *coordination) noteRetain(d desired, stack *lifecycle.Stack) {
	if retained := retainedUnder(d.block, stack); retained != stack.Retained {
		c.newRetains[stack.ID] = retained
	}
}

// retainedUnder returns a stack's retain once a block is in force. No one user can take it from a shared component.
func retainedUnder(block module.Component, stack *lifecycle.Stack) bool {
	return block.Retain || stack.Kind == lifecycle.SharedComponent && stack.Retained
}

// ComponentName reads as shop.server.alpha. A shared component is no one stack's, and is named as an order is by default.
func ComponentName(parent string, block module.Component, instance module.Instance, stackID string) string {
	if block.Shared {
		return lifecycle.DefaultName(block.Item, stackID)
	}
	return strings.TrimSuffix(parent+"."+block.Name+"."+instance.Key, ".")
}
