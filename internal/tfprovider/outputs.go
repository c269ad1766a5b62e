package tfprovider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

// stackOutputs is the data source stackyard_stack_outputs.
type stackOutputs struct{ client client }

func newStackOutputs() datasource.DataSource { return &stackOutputs{} }

func (*stackOutputs) Metadata(_ context.Context, _ datasource.MetadataRequest, response *datasource.MetadataResponse) {
	response.TypeName = "stackyard_stack_outputs"
}

func (*stackOutputs) Schema(_ context.Context, _ datasource.SchemaRequest, response *datasource.SchemaResponse) {
	response.Schema.Description = "The outputs of a stack, which is named by its id, or by its workspace and name."
	response.Schema.Attributes = map[string]schema.Attribute{
		"id":                schema.StringAttribute{Optional: true, Computed: true},
		"workspace":         schema.StringAttribute{Optional: true},
		"name":              schema.StringAttribute{Optional: true},
		"reveal":            schema.BoolAttribute{Optional: true, Description: "Also read the sensitive outputs. That is audited, and puts them in Terraform's state."},
		"outputs":           schema.DynamicAttribute{Computed: true},
		"sensitive_outputs": schema.DynamicAttribute{Computed: true, Sensitive: true},
	}
}

func (s *stackOutputs) Configure(_ context.Context, request datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	s.client, _ = request.ProviderData.(client) // there is none while the configuration is validated
}

func (s *stackOutputs) Read(ctx context.Context, request datasource.ReadRequest, response *datasource.ReadResponse) {
	var data struct {
		ID               types.String  `tfsdk:"id"`
		Workspace        types.String  `tfsdk:"workspace"`
		Name             types.String  `tfsdk:"name"`
		Reveal           types.Bool    `tfsdk:"reveal"`
		Outputs          types.Dynamic `tfsdk:"outputs"`
		SensitiveOutputs types.Dynamic `tfsdk:"sensitive_outputs"`
	}
	response.Diagnostics.Append(request.Config.Get(ctx, &data)...)
	st, err := s.client.findStack(ctx, data.ID, data.Workspace, data.Name)
	if err != nil {
		report(&response.Diagnostics, err)
		return
	}
	data.ID = types.StringValue(st.ID)
	data.Outputs, data.SensitiveOutputs, err = s.client.outputs(ctx, st.ID, data.Reveal.ValueBool())
	report(&response.Diagnostics, err)
	response.Diagnostics.Append(response.State.Set(ctx, data)...)
}

func (c client) outputs(ctx context.Context, stackID string, reveal bool) (plain, sensitive types.Dynamic, err error) {
	found, err := c.GetOutputsWithResponse(ctx, stackID, &api.GetOutputsParams{Reveal: &reveal})
	if err != nil {
		return plain, sensitive, err
	}
	open, secret := api.Inputs{}, api.Inputs{}
	for name, output := range found.JSON200.Outputs {
		switch {
		case !output.Sensitive:
			open[name] = output.Value
		case reveal && slices.Contains(found.JSON200.Revealable, name):
			secret[name] = output.Value
		}
	}
	return types.DynamicValue(valueOf(ctx, encode(open))), types.DynamicValue(valueOf(ctx, encode(secret))), nil
}
