package stack

import (
	"slices"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// An addressGuard keeps a requester from choosing the machine that a provider sends the workspace's secrets to.
// The zero addressGuard allows everything.
type addressGuard struct {
	schema  *module.Schema
	guarded []string // inputs, and perhaps module.StackName and module.StackExternalRef
}

const addressRefusal = "decides where a provider connects to, and this workspace has secrets that would go there"

// newAddressGuard trusts an admin, but not one who passes on another person's request, as an integration does.
func newAddressGuard(actor tenant.Actor, w *workspace.Workspace, version *catalog.Version) addressGuard {
	isAdmin := actor.MayIn(tenant.Administer, w.ID) == nil && actor.OnBehalfOf == ""
	if isAdmin || len(version.AddressInputs) == 0 || !w.HasSecrets() {
		return addressGuard{}
	}
	return addressGuard{schema: &version.Schema, guarded: version.AddressInputs}
}

// checkInputs lets an input pass if it changes nothing: if it has the value that it would have had anyway, or that the stack keeps.
func (g addressGuard) checkInputs(inputs seal.Values, around module.Surroundings, kept seal.Values) (faults fault.Fields) {
	if g.guarded == nil {
		return nil
	}
	wanted := g.schema.Resolve(inputs, around).Values
	unasked := g.schema.Resolve(nil, around).Values
	allowed := g.schema.Resolve(kept, around).Values
	differsFromUnasked := g.schema.Changed(unasked, wanted)
	for _, name := range g.schema.Changed(allowed, wanted) {
		if slices.Contains(g.guarded, name) && slices.Contains(differsFromUnasked, name) {
			faults.Add("inputs."+name, "%s; it must come from the workspace, from an admin, or from options in the item's manifest", addressRefusal)
		}
	}
	return faults
}

// checkNames is for a manifest that computes an address from the stack's name or reference.
func (g addressGuard) checkNames(o Order) (faults fault.Fields) {
	if o.Name != "" && slices.Contains(g.guarded, module.StackName) {
		faults.Add("name", "%s; leave it out, or have an admin order the stack", addressRefusal)
	}
	if o.ExternalRef != "" && slices.Contains(g.guarded, module.StackExternalRef) {
		faults.Add("external_ref", "%s; leave it out, or have an admin order the stack", addressRefusal)
	}
	return faults
}

// keptAddresses returns those of a stack's inputs that were addresses, or among options, in the version that it has.
// Any other input may have been a requester's free choice, and must not become an address through an upgrade.
func keptAddresses(inputs seal.Values, current *catalog.Version) seal.Values {
	kept := seal.Values{}
	for name, value := range inputs {
		in := current.Schema.Input(name)
		if slices.Contains(current.AddressInputs, name) || in != nil && in.Options != nil {
			kept[name] = value
		}
	}
	return kept
}
