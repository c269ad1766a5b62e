package start

import (
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/workspace"
)

// An AddressGuard keeps a requester from choosing the machine that a provider sends the workspace's secrets to.
// The zero AddressGuard allows everything.
type AddressGuard struct {
	schema  *module.Schema
	guarded []string // inputs, and perhaps module.StackName and its like
	own     []string // the values that the workspace itself sets, as text
}

const addressRefusal = "decides where a provider connects to, and this workspace has secrets that would go there"

// NewAddressGuard returns the guard for a version in a workspace.
func NewAddressGuard(w *workspace.Workspace, version *catalog.Version) AddressGuard {
	if len(version.AddressInputs) == 0 || !w.HasSecrets() {
		return AddressGuard{}
	}
	guard := AddressGuard{schema: &version.Schema, guarded: version.AddressInputs}
	shared := w.Reveal()
	for _, values := range []seal.Values{shared.Variables, shared.Env} {
		for _, value := range values {
			if !value.Sensitive { // or a refusal would tell whether a guess of a secret is right
				guard.own = append(guard.own, seal.Leaves(value.JSON)...)
			}
		}
	}
	return guard
}

// MayChooseAddresses reports whether the actor is an admin who does not pass on another person's request, as an integration does.
func MayChooseAddresses(actor access.Actor, workspaceID string) bool {
	return actor.MayIn(access.Administer, workspaceID) == nil && actor.OnBehalfOf == ""
}

// CheckInputs lets an input pass if it has a trusted value, or the one that it would have had anyway.
func (g AddressGuard) CheckInputs(inputs seal.Values, around module.Surroundings, trusted seal.Values) (faults fault.Fields) {
	if g.guarded == nil {
		return nil
	}
	wanted := g.schema.Resolve(inputs, around).Values
	unasked := g.schema.Resolve(nil, around).Values
	allowed := g.schema.Resolve(trusted, around).Values
	differsFromUnasked := g.schema.Changed(unasked, wanted)
	for _, name := range g.schema.Changed(allowed, wanted) {
		if slices.Contains(g.guarded, name) && slices.Contains(differsFromUnasked, name) {
			faults.Add("inputs."+name, "%s; it must come from the workspace, from options in the item's manifest, "+
				"or from an admin who gives it in this request", addressRefusal)
		}
	}
	return faults
}

// CheckNames is for an item that computes an address from one of the names that an order may give its stack.
func (g AddressGuard) CheckNames(name, externalRef, terraformWorkspace string) (faults fault.Fields) {
	check := func(path, given, guardedAs string) {
		if given != "" && slices.Contains(g.guarded, guardedAs) {
			faults.Add(path, "%s; leave it out, or have an admin order the stack", addressRefusal)
		}
	}
	check("name", name, module.StackName)
	check("external_ref", externalRef, module.StackExternalRef)
	check("terraform_workspace", terraformWorkspace, module.TerraformWorkspace)
	return faults
}

// CheckLabels is for an item that computes an address from the stack's labels. It takes the keys that a request sets or unsets.
func (g AddressGuard) CheckLabels(keys []string) (faults fault.Fields) {
	if len(keys) > 0 && slices.Contains(g.guarded, module.StackLabels) {
		faults.Add("labels", "%s; have an admin set them", addressRefusal)
	}
	return faults
}

// CheckDependencies is for the outputs that are addresses, since whoever orders a stack decides its outputs.
// Such an output passes if it is trusted, if the workspace itself has its value, or if an admin has vouched for its stack.
func (g AddressGuard) CheckDependencies(wanted, trusted module.Upstreams, vouchedFor map[string]string) (faults fault.Fields) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		for _, output := range g.doubtedOutputs(name, wanted, trusted) {
			if vouchedFor[name] == "" {
				faults.Add("dependencies."+name, "its output %q %s; a variable of the workspace must have the same value, "+
					"or an admin must name this dependency in the request", output, addressRefusal)
			}
		}
	}
	return faults
}

// KeepAddresses returns newer outputs, but for those that CheckDependencies would refuse. Those keep their values.
func (g AddressGuard) KeepAddresses(newer, had module.Upstreams) module.Upstreams {
	kept := maps.Clone(newer)
	for name, upstream := range newer {
		upstream.Outputs = maps.Clone(upstream.Outputs)
		for _, output := range g.doubtedOutputs(name, newer, had) {
			upstream.Outputs[output] = had[name].Outputs[output]
		}
		kept[name] = upstream
	}
	return kept
}

// trustedOutputs returns those of a stack's outputs that were addresses in its version. Any other was never checked.
func trustedOutputs(has module.Upstreams, current *catalog.Version) module.Upstreams {
	trusted := module.Upstreams{}
	for name, upstream := range has {
		upstream.Outputs = maps.Clone(upstream.Outputs)
		maps.DeleteFunc(upstream.Outputs, func(output string, _ seal.Value) bool {
			return !slices.Contains(current.AddressInputs, module.DependencyOutput(name, output))
		})
		trusted[name] = upstream
	}
	return trusted
}

func (g AddressGuard) doubtedOutputs(name string, wanted, trusted module.Upstreams) (doubted []string) {
	isForeign := func(text string) bool { return !slices.Contains(g.own, text) }
	for _, output := range slices.Sorted(maps.Keys(wanted[name].Outputs)) {
		value := wanted[name].Outputs[output]
		isAddress := slices.Contains(g.guarded, module.DependencyOutput(name, output))
		if isAddress && !value.Equals(trusted[name].Outputs[output]) && slices.ContainsFunc(seal.Leaves(value.JSON), isForeign) {
			doubted = append(doubted, output)
		}
	}
	return doubted
}

// trustedInputs returns the values that may be addresses in a stack's next run: those that were addresses, or among options,
// in the version that it has, and those that an admin has chosen. Any other may have been a requester's free choice,
// and must not become an address through an upgrade, whoever starts that.
func trustedInputs(actor access.Actor, stack *lifecycle.Stack, current, next *catalog.Version, given seal.Values) seal.Values {
	isAdmin := MayChooseAddresses(actor, stack.WorkspaceID)
	isAdminsOwn := isAdmin && stack.Owner == actor.Name && stack.OrderedBy == actor.Name
	kept := seal.Values{}
	for name, value := range stack.Inputs {
		in := current.Schema.Input(name)
		if isAdminsOwn || slices.Contains(current.AddressInputs, name) || in != nil && in.Options != nil {
			kept[name] = value
		}
	}
	trusted, _ := next.Schema.Carry(kept)
	if isAdmin {
		maps.Copy(trusted, given)
	}
	return trusted
}
