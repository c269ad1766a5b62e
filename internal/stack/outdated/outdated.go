// Package outdated finds the values that a stack uses, and that have changed since its last apply.
package outdated

import (
	"context"
	"slices"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/workspace"
)

// untargeted stands for all that an apply with targets has left out.
const untargeted = "the resources outside the last run's targets"

// Find names those values, as in dependency.network.vpc_id or workspace.variables.region.
// The workspace's environment does not count: it says how to reach the resources, and not what they are to be.
func Find(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack) ([]string, error) {
	if !stack.IsLive() || stack.Status == lifecycle.StackProvisioning {
		return nil, nil
	}
	_, changed, err := dependency.Renew(ctx, r, stack, stack.Dependencies)
	if err != nil {
		return nil, err
	}
	w, err := r.WorkspaceSettings(ctx, stack)
	if err != nil {
		return nil, err
	}
	values, err := finder{reader: r, workspace: w}.changedIn(ctx, stack)
	slices.Sort(values)
	return append(changed, slices.Compact(values)...), err
}

type finder struct {
	reader    stacktx.Reader
	workspace *workspace.Workspace
}

// changedIn looks at a stack's own module, and at its components.
func (f finder) changedIn(ctx context.Context, stack *lifecycle.Stack) ([]string, error) {
	version, err := f.reader.Version(ctx, stack, "")
	if err != nil {
		return nil, err
	}
	last, err := f.reader.LastApply(ctx, stack)
	if err != nil {
		return nil, err
	}
	schema := &version.Schema
	scope := schema.NewScope(stack.Inputs, stacktx.Surroundings(stack, f.workspace, stack.Dependencies))
	changed := ChangedVariables(schema, last, stack.Inputs, scope.Resolve())
	if last.IsPartial {
		changed = append(changed, untargeted)
	}
	if len(schema.Components) == 0 || stack.Status != lifecycle.StackReady {
		return changed, nil
	}
	inComponents, err := f.changedInComponents(ctx, stack, schema, scope)
	return append(changed, inComponents...), err
}

// ChangedVariables names the module's variables that would be different now, though the stack's inputs are the same.
func ChangedVariables(schema *module.Schema, last record.LastApply, inputs seal.Values, now module.Resolved) (changed []string) {
	if last.Variables == nil {
		return nil
	}
	applied, _ := schema.Carry(last.Variables)
	lasting, _ := schema.Split(now.Values)
	given := last.Inputs.Differing(inputs)
	for _, name := range schema.Changed(applied, lasting) {
		in := schema.Input(name)
		switch {
		case in.Wired, slices.Contains(given, name):
		case in.Fixed == "":
			changed = append(changed, "workspace.variables."+name)
		case lasting[name].JSON != nil: // what is computed from Vault is not known here
			changed = append(changed, "input."+name)
		}
	}
	return changed
}

func (f finder) changedInComponents(ctx context.Context, parent *lifecycle.Stack, schema *module.Schema, scope *module.Scope) (changed []string, err error) {
	links, err := f.reader.Links(ctx, parent.TenantID, parent.ID)
	if err != nil {
		return nil, err
	}
	componentAt := map[string]string{}
	for _, link := range links {
		componentAt[link.Address] = link.ComponentID
	}
	for _, block := range schema.Components {
		instances, _, _ := scope.Expand(block) // what cannot be computed is for a run to report
		outputs := map[string]seal.Values{}
		for _, instance := range instances {
			if componentAt[instance.Address] == "" {
				changed = append(changed, instance.Address)
				continue
			}
			component, err := f.reader.Stack(ctx, parent.TenantID, componentAt[instance.Address])
			if err != nil {
				return nil, err
			}
			more, err := f.changedInComponent(ctx, component, instance)
			if err != nil {
				return nil, err
			}
			changed = append(changed, more...)
			outputs[instance.Key], err = f.reader.Outputs(ctx, component)
			if err != nil {
				return nil, err
			}
		}
		if len(instances) > 0 {
			scope.Learn(block, outputs)
		}
	}
	return changed, nil
}

// changedInComponent leaves a shared component's own values to that component, which no user's update brings up to date.
func (f finder) changedInComponent(ctx context.Context, component *lifecycle.Stack, instance module.Instance) ([]string, error) {
	version, err := f.reader.Version(ctx, component, "")
	if err != nil {
		return nil, err
	}
	wanted, _ := version.Schema.Carry(instance.Inputs)
	if instance.Inputs != nil && version.Schema.Changed(component.Inputs, wanted) != nil {
		return []string{instance.Address}, nil
	}
	if component.Kind != lifecycle.OwnedComponent {
		return nil, nil
	}
	return f.changedIn(ctx, component)
}
