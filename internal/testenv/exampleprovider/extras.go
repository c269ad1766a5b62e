package main

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

// shout is a function that returns its text in capitals.
type shout struct{}

func (shout) Metadata(_ context.Context, _ function.MetadataRequest, response *function.MetadataResponse) {
	response.Name = "shout"
}

func (shout) Definition(_ context.Context, _ function.DefinitionRequest, response *function.DefinitionResponse) {
	response.Definition.Parameters = []function.Parameter{function.StringParameter{Name: "text"}}
	response.Definition.Return = function.StringReturn{}
}

func (shout) Run(ctx context.Context, request function.RunRequest, response *function.RunResponse) {
	var text string
	response.Error = request.Arguments.Get(ctx, &text)
	if response.Error == nil {
		response.Error = response.Result.Set(ctx, strings.ToUpper(text))
	}
}

// A home is an ephemeral resource that names a region beside the provider's.
type home struct{ *example }

func (home) Metadata(_ context.Context, _ ephemeral.MetadataRequest, response *ephemeral.MetadataResponse) {
	response.TypeName = "example_home"
}

func (home) Schema(_ context.Context, _ ephemeral.SchemaRequest, response *ephemeral.SchemaResponse) {
	response.Schema.Attributes = map[string]schema.Attribute{"region": schema.StringAttribute{Computed: true}}
}

func (h home) Open(ctx context.Context, _ ephemeral.OpenRequest, response *ephemeral.OpenResponse) {
	response.Diagnostics.Append(response.Result.SetAttribute(ctx, path.Root("region"), "near-"+h.region)...)
}
