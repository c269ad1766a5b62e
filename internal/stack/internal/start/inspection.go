package start

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/blueprint"
)

// An Inspection checks inputs against a version, and against its components as far as they can be known before any has run.
// It remembers the versions that it has read.
type Inspection struct {
	items    catalog.Reader
	service  access.Actor
	versions map[blueprint.VersionID]*catalog.Version

	// NewIn is set, to a workspace's id, for an order. Its components must then be orderable there too.
	NewIn string

	components int // that the current check has counted
}

// NewInspection returns an Inspection of a tenant's items.
func NewInspection(items catalog.Reader, tenantID string) *Inspection {
	return &Inspection{items: items, service: access.Service(tenantID), versions: map[blueprint.VersionID]*catalog.Version{}}
}

// Check returns the faults of a stack's inputs.
func (i *Inspection) Check(ctx context.Context, schema *module.Schema, inputs seal.Values, around module.Surroundings) (fault.Fields, error) {
	i.components = 0
	return i.check(ctx, schema, inputs, around)
}

func (i *Inspection) check(ctx context.Context, schema *module.Schema, inputs seal.Values, around module.Surroundings) (fault.Fields, error) {
	scope := schema.NewScope(inputs, around)
	resolved := scope.Resolve()
	faults := append(schema.Check(inputs, resolved), schema.Validate(resolved)...)
	if faults != nil {
		return faults, nil
	}
	for _, block := range schema.Components {
		instances, _, err := scope.Expand(block)
		if err != nil {
			faults.Add(block.Address(), "%v", err)
			return faults, nil
		}
		i.components += len(instances)
		if i.components > blueprint.MaxComponents {
			faults.Add(block.Address(), "would make more than %d components in all", blueprint.MaxComponents)
			return faults, nil
		}
		if err := i.checkInstances(ctx, block, instances, around, &faults); err != nil {
			return nil, err
		}
	}
	return faults, nil
}

func (i *Inspection) checkInstances(ctx context.Context, block module.Component, instances []module.Instance, around module.Surroundings, faults *fault.Fields) error {
	version, err := i.version(ctx, block)
	if err != nil {
		return err
	}
	if i.NewIn != "" && !block.Shared && len(instances) > 0 { // a shared one may exist already
		_, err := i.items.Orderable(ctx, i.service, i.NewIn, block.Item, block.Version)
		if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
			faults.Add(block.Address(), "%s", refusal.Message)
		} else if err != nil {
			return err
		}
	}
	for _, instance := range instances {
		if instance.Inputs == nil || len(*faults) > maxFaults {
			continue
		}
		inner := around
		inner.Dependencies = block.Pass(&version.Schema, around.Dependencies)
		inner.StackName = blueprint.ComponentName(around.StackName, block, instance, around.StackID)
		more, err := i.check(ctx, &version.Schema, version.Schema.Marked(instance.Inputs), inner)
		if err != nil {
			return err
		}
		for _, f := range more {
			faults.Add(lifecycle.JoinAddress(instance.Address, f.Path), "%s", f.Message)
		}
	}
	return nil
}

func (i *Inspection) version(ctx context.Context, block module.Component) (*catalog.Version, error) {
	id := blueprint.VersionID{Item: block.Item, Name: block.Version}
	if version := i.versions[id]; version != nil {
		return version, nil
	}
	version, err := i.items.Version(ctx, i.service, id.Item, id.Name)
	if err != nil {
		return nil, err
	}
	i.versions[id] = version
	return version, nil
}
