package tfprovider

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type variableSet struct {
	values

	Name types.String `tfsdk:"name"`
}

func newVariableSet() resource.Resource {
	return &managed[variableSet]{
		name:        "variable_set",
		description: "Values that many workspaces share.",
		attributes:  withValues(map[string]schema.Attribute{"name": identifying("")}),
		importID:    []string{"name"},
		foresee: func(plan *variableSet, config variableSet) error {
			plan.SecretNames = config.secretNames()
			return nil
		},
		create: func(ctx context.Context, c client, plan *variableSet, config variableSet) error {
			_, err := c.findVariableSet(ctx, plan.Name)
			if !isGone(err) {
				return cmp.Or(err, errExists(plan.Name))
			}
			return c.putVariableSet(ctx, config, api.VariableSet{})
		},
		update: func(ctx context.Context, c client, plan *variableSet, config, _ variableSet) error {
			had, err := c.findVariableSet(ctx, plan.Name)
			if err != nil {
				return err
			}
			return c.putVariableSet(ctx, config, had)
		},
		read: func(ctx context.Context, c client, state *variableSet) error {
			have, err := c.findVariableSet(ctx, state.Name)
			state.take(ctx, have)
			return err
		},
		remove: func(ctx context.Context, c client, state variableSet) error {
			_, err := c.DeleteVariableSetWithResponse(ctx, state.Name.ValueString())
			return err
		},
	}
}

// errExists keeps a create from writing over an object of its name.
func errExists(name types.String) error {
	return fmt.Errorf("%s exists already. To manage it here, import it", name)
}

func (c client) findVariableSet(ctx context.Context, name types.String) (api.VariableSet, error) {
	page := func(cursor *string) ([]api.VariableSet, string, error) {
		listed, err := c.ListVariableSetsWithResponse(ctx, &api.ListVariableSetsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return listed.JSON200.Items, listed.JSON200.NextCursor, nil
	}
	return find(page, func(set api.VariableSet) bool { return set.Name == name.ValueString() })
}

func (c client) putVariableSet(ctx context.Context, config variableSet, had api.VariableSet) error {
	change, err := config.changeFrom(ctx, had)
	if err != nil {
		return err
	}
	_, err = c.UpdateVariableSetWithResponse(ctx, config.Name.ValueString(), change)
	return err
}
