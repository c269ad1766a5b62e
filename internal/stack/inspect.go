package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An inspection checks inputs against a version, and against its components as far as they can be known before any has run.
type inspection struct {
	items    catalog.Reader
	service  tenant.Actor
	versions map[[2]string]*catalog.Version
}

// maxComponents bounds the stacks that one order makes, at all depths.
const maxComponents = 1000

func newInspection(items catalog.Reader, tenantID string) *inspection {
	return &inspection{items: items, service: tenant.Service(tenantID), versions: map[[2]string]*catalog.Version{}}
}

func (i *inspection) check(ctx context.Context, schema *module.Schema, inputs seal.Values, around module.Surroundings) (fault.Fields, error) {
	return i.checkWithin(ctx, schema, inputs, around, new(0))
}

func (i *inspection) checkWithin(ctx context.Context, schema *module.Schema, inputs seal.Values, around module.Surroundings, count *int) (fault.Fields, error) {
	scope := schema.NewScope(inputs, around)
	resolved := scope.Resolve()
	faults := append(schema.Check(inputs, resolved), schema.Validate(resolved)...)
	if faults != nil {
		return faults, nil
	}
	for _, c := range schema.Components {
		instances, _, err := scope.Expand(c)
		if *count += len(instances); *count > maxComponents {
			err = fmt.Errorf("would make more than %d components in all", maxComponents)
		}
		if err != nil {
			faults.Add(c.Address(), "%v", err)
			return faults, nil
		}
		part, err := i.version(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, instance := range instances {
			if instance.Inputs == nil || len(faults) > 100 {
				continue
			}
			inner := around
			inner.StackName = componentName(around.StackName, c, instance, around.StackID)
			more, err := i.checkWithin(ctx, &part.Schema, part.Schema.Marked(instance.Inputs), inner, count)
			if err != nil {
				return nil, err
			}
			for _, f := range more {
				faults.Add(within(instance.Address, f.Path), "%s", f.Message)
			}
		}
	}
	return faults, nil
}

func (i *inspection) version(ctx context.Context, c module.Component) (v *catalog.Version, err error) {
	key := [2]string{c.Item, c.Version}
	if v = i.versions[key]; v == nil {
		v, err = i.items.Version(ctx, i.service, c.Item, c.Version)
		i.versions[key] = v
	}
	return v, err
}

// componentName reads as shop.server.alpha. A shared component is no one stack's, and is named as an order is by default.
func componentName(parent string, c module.Component, instance module.Instance, stackID string) string {
	if c.Shared {
		return madeUpName(c.Item, stackID)
	}
	return strings.TrimSuffix(parent+"."+c.Name+"."+instance.Key, ".")
}

func madeUpName(item, stackID string) string { return item + "-" + stackID[len(stackID)-8:] }
