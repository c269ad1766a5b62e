package tfprovider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type token struct {
	Name         types.String `tfsdk:"name"`
	ExpiresAt    types.String `tfsdk:"expires_at"`
	ActsOnBehalf types.Bool   `tfsdk:"acts_on_behalf"`
	Preapproves  types.Bool   `tfsdk:"preapproves"`
	Subject      types.String `tfsdk:"subject"`
	Token        types.String `tfsdk:"token"`
}

func newToken() resource.Resource {
	return &managed[token]{
		name:        "token",
		description: "An API token. It gets its roles from stackyard_grant, and its secret is kept in Terraform's state.",
		attributes: map[string]schema.Attribute{
			"name":           identifying(""),
			"expires_at":     schema.StringAttribute{Optional: true, Description: "In RFC 3339.", PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
			"acts_on_behalf": fixedFlag(),
			"preapproves":    fixedFlag(),
			"subject":        issued(false),
			"token":          issued(true),
		},
		importID: []string{"name"},
		create:   createToken,
		read:     readToken,
		remove: func(ctx context.Context, c client, state token) error {
			_, err := c.RevokeTokenWithResponse(ctx, state.Name.ValueString())
			return err
		},
	}
}

func createToken(ctx context.Context, c client, plan *token, _ token) error {
	request := api.NewToken{Name: plan.Name.ValueString(), ActsOnBehalf: plan.ActsOnBehalf.ValueBool(), Preapproves: plan.Preapproves.ValueBool()}
	if !plan.ExpiresAt.IsNull() {
		at, err := time.Parse(time.RFC3339, plan.ExpiresAt.ValueString())
		if err != nil {
			return fmt.Errorf("expires_at must be a time such as 2030-01-31T00:00:00Z, and not %s", plan.ExpiresAt)
		}
		request.ExpiresAt = &at
	}
	created, err := c.CreateTokenWithResponse(ctx, request)
	if err != nil {
		return err
	}
	plan.Subject = types.StringValue("token:" + request.Name)
	plan.Token = types.StringValue(created.JSON201.Token)
	return nil
}

func readToken(ctx context.Context, c client, state *token) error {
	page := func(cursor *string) ([]api.Token, string, error) {
		listed, err := c.ListTokensWithResponse(ctx, &api.ListTokensParams{Cursor: cursor, Limit: new(int32(1000))})
		if err != nil {
			return nil, "", err
		}
		return listed.JSON200.Items, listed.JSON200.NextCursor, nil
	}
	found, err := find(page, func(t api.Token) bool { return t.Name == state.Name.ValueString() && t.RevokedAt == nil && !t.Replaced })
	state.Subject = types.StringValue("token:" + found.Name)
	state.ActsOnBehalf = types.BoolValue(found.ActsOnBehalf)
	state.Preapproves = types.BoolValue(found.Preapproves)
	if found.ExpiresAt != nil && state.Token.IsNull() && state.ExpiresAt.IsNull() { // it is being imported
		state.ExpiresAt = types.StringValue(found.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return err
}
