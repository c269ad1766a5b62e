// Command exampleprovider is a provider for tests, on protocol 6. Its version is the end of its file's name.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

func main() {
	noteStart()
	p := &example{isSecond: strings.HasSuffix(os.Args[0], "_v2.0.0"), region: os.Getenv("EXAMPLE_REGION")}
	options := providerserver.ServeOpts{Address: "example.com/tests/example"}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return p }, options); err != nil {
		log.Fatal(err)
	}
}

// noteStart adds a line to the file that EXAMPLE_STARTS names, if it can.
func noteStart() {
	file, err := os.OpenFile(os.Getenv("EXAMPLE_STARTS"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.WriteString("started\n")
}

// An example keeps its configuration in the process, as real providers do.
type example struct {
	isSecond bool
	region   string
}

func (*example) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "example"
}

// Schema depends on the environment, as in the older SDK.
func (*example) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	hasDefault := os.Getenv("EXAMPLE_REGION") != ""
	response.Schema.Attributes = map[string]schema.Attribute{"region": schema.StringAttribute{Required: !hasDefault, Optional: hasDefault}}
	if os.Getenv("EXAMPLE_WARN") != "" {
		response.Diagnostics.AddWarning("The schema is odd", "It has been asked to say so.")
	}
}

func (p *example) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	var region types.String
	response.Diagnostics.Append(request.Config.GetAttribute(ctx, path.Root("region"), &region)...)
	if !region.IsNull() {
		p.region = region.ValueString()
	}
}

func (p *example) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return thing{example: p, typeName: "example_thing"} },
		func() resource.Resource { return thing{example: p, typeName: "example_other"} },
	}
}

func (*example) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (*example) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return shout{} }}
}

func (p *example) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return home{p} }}
}
