package tfprovider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type policy struct {
	Name      types.String `tfsdk:"name"`
	Workspace types.String `tfsdk:"workspace"`
	Files     types.Map    `tfsdk:"files"`
}

func newPolicy() resource.Resource {
	return &managed[policy]{
		name:        "policy",
		description: "Rego rules that judge each plan.",
		attributes: map[string]schema.Attribute{
			"name":      identifying(""),
			"workspace": scope(),
			"files":     schema.MapAttribute{Required: true, ElementType: types.StringType, Description: "Rego, by file name."},
		},
		importID: []string{"workspace", "name"},
		create: func(ctx context.Context, c client, plan *policy, config policy) error {
			if err := readPolicy(ctx, c, &config); !isGone(err) {
				return cmp.Or(err, errExists(plan.Name))
			}
			return c.putPolicy(ctx, plan)
		},
		update: func(ctx context.Context, c client, plan *policy, _, _ policy) error { return c.putPolicy(ctx, plan) },
		read:   readPolicy,
		remove: func(ctx context.Context, c client, state policy) error {
			_, err := c.DeletePolicyWithResponse(ctx, state.Name.ValueString(), &api.DeletePolicyParams{Workspace: state.Workspace.ValueStringPointer()})
			return err
		},
	}
}

func (c client) putPolicy(ctx context.Context, p *policy) error {
	_, err := c.PutPolicyWithResponse(ctx, p.Name.ValueString(), &api.PutPolicyParams{Workspace: p.Workspace.ValueStringPointer()}, api.PolicyChange{Files: textsOf(p.Files)})
	return err
}

func readPolicy(ctx context.Context, c client, state *policy) error {
	listed, err := c.ListPoliciesWithResponse(ctx, &api.ListPoliciesParams{Workspace: state.Workspace.ValueStringPointer()})
	if err != nil {
		return err
	}
	for _, p := range listed.JSON200.Items {
		if p.Name == state.Name.ValueString() && p.Workspace == state.Workspace.ValueString() {
			state.Files = mapOf(p.Files, state.Files)
			return nil
		}
	}
	return errGone
}
