package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
)

// maxDepth bounds how deep components nest.
const maxDepth = 8

// checkComponents holds a new version's components against the catalog. They must be ready, and ready versions never change,
// so what it finds stays true.
func (r Reader) checkComponents(ctx context.Context, actor access.Actor, item string, schema *module.Schema) error {
	var faults fault.Fields
	w := descent{Reader: r, tenant: access.Service(actor.TenantID), item: item, depths: map[string]int{}}
	for _, c := range schema.Components {
		part, err := r.Version(ctx, actor, c.Item, c.Version)
		switch {
		case c.Item == item:
			err = w.errCycle(c.Address())
		case err == nil && part.Status != Ready:
			err = fault.New(fault.Invalid, "Version %s of %q is %s. Publish this item once that is ready.", c.Version, c.Item, part.Status)
		case err == nil:
			checkNames(c, &part.Schema, &faults)
			passDependencies(schema, c, &part.Schema, &faults)
			_, err = w.depth(ctx, part)
		}
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			faults.Add(c.At, "%s", refusal.Message)
		} else if err != nil {
			return err
		}
	}
	return faults.Err()
}

func checkNames(c module.Component, part *module.Schema, faults *fault.Fields) {
	inputs, outputs := part.InputNames(), part.OutputNames()
	check := func(kind string, used, declared []string) {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(used))) {
			if !slices.Contains(declared, name) {
				faults.Add(c.At, "%s %s has no %s %q%s", c.Item, c.Version, kind, name, fault.Suggest(name, declared))
			}
		}
	}
	check("input", c.Gives, inputs)
	check("output", c.Reads, outputs)
}

// A descent looks through all that an item's components have as theirs.
type descent struct {
	Reader
	tenant access.Actor
	item   string
	depths map[string]int // by item and version
}

// depth returns the levels of a version and its components.
func (w descent) depth(ctx context.Context, v *Version) (int, error) {
	depth := 1
	for _, c := range v.Schema.Components {
		if c.Item == w.item {
			return 0, w.errCycle(v.Item + " " + v.Name)
		}
		key := c.Item + " " + c.Version
		if w.depths[key] == 0 {
			part, err := w.Version(ctx, w.tenant, c.Item, c.Version)
			if err == nil {
				w.depths[key], err = w.depth(ctx, part)
			}
			if err != nil {
				return 0, err
			}
		}
		depth = max(depth, 1+w.depths[key])
	}
	if depth > maxDepth {
		return 0, fault.New(fault.Invalid, "Components would nest more than %d deep.", maxDepth)
	}
	return depth, nil
}

func (w descent) errCycle(through string) error {
	return fault.New(fault.Invalid, "The item %q would be a component of itself, through %s, which is a cycle.", w.item, through)
}
