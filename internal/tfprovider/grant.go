package tfprovider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type grant struct {
	ID        types.String `tfsdk:"id"`
	Subject   types.String `tfsdk:"subject"`
	Role      types.String `tfsdk:"role"`
	Workspace types.String `tfsdk:"workspace"`
	OwnStacks types.Bool   `tfsdk:"own_stacks"`
}

func newGrant() resource.Resource {
	return &managed[grant]{
		name:        "grant",
		description: "A role of a user, a group or a token.",
		attributes: map[string]schema.Attribute{
			"id":         issued(false),
			"subject":    identifying("user:NAME, group:NAME or token:NAME."),
			"role":       identifying(""),
			"workspace":  scope(),
			"own_stacks": fixedFlag(),
		},
		importID: []string{"id"},
		create: func(ctx context.Context, c client, plan *grant, _ grant) error {
			created, err := c.CreateGrantWithResponse(ctx, api.NewGrant{
				Subject:   plan.Subject.ValueString(),
				Role:      api.Role(plan.Role.ValueString()),
				Workspace: plan.Workspace.ValueString(),
				OwnStacks: plan.OwnStacks.ValueBool(),
			})
			if err != nil {
				return err
			}
			plan.ID = types.StringValue(created.JSON201.ID)
			return nil
		},
		read: readGrant,
		remove: func(ctx context.Context, c client, state grant) error {
			_, err := c.DeleteGrantWithResponse(ctx, state.ID.ValueString())
			return err
		},
	}
}

func readGrant(ctx context.Context, c client, state *grant) error {
	page := func(cursor *string) ([]api.Grant, string, error) {
		listed, err := c.ListGrantsWithResponse(ctx, &api.ListGrantsParams{Cursor: cursor, Limit: new(int32(1000))})
		if err != nil {
			return nil, "", err
		}
		return listed.JSON200.Items, listed.JSON200.NextCursor, nil
	}
	found, err := find(page, func(g api.Grant) bool { return g.ID == state.ID.ValueString() })
	state.Subject = types.StringValue(found.Subject)
	state.Role = types.StringValue(string(found.Role))
	state.Workspace = textOrNull(found.Workspace)
	state.OwnStacks = types.BoolValue(found.OwnStacks)
	return err
}
