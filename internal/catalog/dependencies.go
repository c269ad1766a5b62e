package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
)

// passDependencies makes sure that a blueprint has each dependency of a component. The blueprint then reads what the component does.
func passDependencies(blueprint *module.Schema, c module.Component, part *module.Schema, faults *fault.Fields) {
	for name := range c.Dependencies {
		if part.Dependency(name) == nil {
			faults.Add(c.At, "%s %s has no dependency %q%s", c.Item, c.Version, name, fault.Suggest(name, part.DependencyNames()))
		}
	}
	for _, needed := range part.Dependencies {
		passed := blueprint.Dependency(c.Passes(needed.Name))
		switch {
		case passed == nil:
			faults.Add(c.At, "%s %s depends on a stack of %s, so this manifest needs: dependency %q { item = %q }",
				c.Item, c.Version, needed.Item, c.Passes(needed.Name), needed.Item)
		case passed.Item != needed.Item:
			faults.Add(c.At, "%s %s needs a stack of %s as %q, and dependency.%s is one of %s", c.Item, c.Version, needed.Item, needed.Name, passed.Name, passed.Item)
		default:
			passed.AlsoReads(needed.Reads...)
		}
	}
}

// checkDependencies refuses an item that does not exist, and an output that none of its versions has.
// The publisher need not be able to view that item, which is often another team's.
func (r Reader) checkDependencies(ctx context.Context, tenantID string, schema *module.Schema) error {
	var faults fault.Fields
	for _, d := range schema.Dependencies {
		rows, err := r.q.ListVersions(ctx, tenantID, d.Item)
		if err != nil {
			return fmt.Errorf("list versions: %w", err)
		}
		if len(rows) == 0 {
			faults.Add(d.At, "there is no item %.80q in the catalog; publish that first", d.Item)
			continue
		}
		var outputs []string
		for _, row := range rows {
			version, err := toVersion(row)
			if err != nil {
				return err
			}
			outputs = append(outputs, version.Schema.OutputNames()...)
		}
		for _, name := range d.Reads {
			if !slices.Contains(outputs, name) {
				faults.Add(d.At, "no version of %s has an output %q%s", d.Item, name, fault.Suggest(name, outputs))
			}
		}
	}
	return faults.Err()
}
