// Package tfprovider manages a tenant from Terraform. It calls the server through the api package, as any program would.
package tfprovider

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

// A Provider is stackyard/stackyard.
type Provider struct{ Version string }

type client struct{ *api.ClientWithResponses }

// Metadata implements provider.Provider.
func (p Provider) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "stackyard"
	response.Version = p.Version
}

// Schema implements provider.Provider.
func (Provider) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	response.Schema.Attributes = map[string]schema.Attribute{
		"url":    schema.StringAttribute{Optional: true, Description: "The server's address. By default STACKYARD_URL."},
		"token":  schema.StringAttribute{Optional: true, Sensitive: true, Description: "By default STACKYARD_TOKEN."},
		"tenant": schema.StringAttribute{Optional: true, Description: "Needed with an OIDC token. By default STACKYARD_TENANT."},
	}
}

// Configure implements provider.Provider.
func (Provider) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	var config struct {
		URL    types.String `tfsdk:"url"`
		Token  types.String `tfsdk:"token"`
		Tenant types.String `tfsdk:"tenant"`
	}
	response.Diagnostics.Append(request.Config.Get(ctx, &config)...)
	if !request.Config.Raw.IsFullyKnown() { // the environment might name another server
		response.Diagnostics.AddError("The provider's settings are not known yet", "Apply what they depend on first, with -target.")
		return
	}
	address := cmp.Or(config.URL.ValueString(), os.Getenv("STACKYARD_URL"))
	token := cmp.Or(config.Token.ValueString(), os.Getenv("STACKYARD_TOKEN"))
	if address == "" || token == "" {
		response.Diagnostics.AddError("The provider needs a server and a token", "Set STACKYARD_URL and STACKYARD_TOKEN, or url and token.")
		return
	}
	tenant := api.WithHeader("Stackyard-Tenant", cmp.Or(config.Tenant.ValueString(), os.Getenv("STACKYARD_TENANT")))
	connected, err := api.Connect(address, token, tenant, api.WithHTTPClient(patientClient{}))
	report(&response.Diagnostics, err)
	response.ResourceData = client{connected}
	response.DataSourceData = client{connected}
}

// Resources implements provider.Provider.
func (Provider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{newWorkspace, newVariableSet, newItemVersion, newPolicy, newGrant, newToken, newWebhook, newSource, newStack}
}

// DataSources implements provider.Provider.
func (Provider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{newStackOutputs}
}

// A patientClient waits when the server's rate limit asks for that, which ten resources at once can reach.
type patientClient struct{}

func (patientClient) Do(request *http.Request) (*http.Response, error) {
	for {
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests {
			return response, err
		}
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // Stackyard always gives some
		if seconds <= 0 {
			return response, nil
		}
		response.Body.Close()
		if err := pause(request.Context(), time.Duration(seconds)*time.Second); err != nil {
			return nil, err
		}
		if request.GetBody != nil {
			request.Body, _ = request.GetBody() // it is in memory
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
