package tfprovider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type source struct {
	Name             types.String `tfsdk:"name"`
	URLPrefix        types.String `tfsdk:"url_prefix"`
	Username         types.String `tfsdk:"username"`
	Secrets          types.Map    `tfsdk:"secrets"`
	SecretsWO        types.Map    `tfsdk:"secrets_wo"`
	SecretsWOVersion types.Int32  `tfsdk:"secrets_wo_version"`
	SecretNames      types.Set    `tfsdk:"secret_names"`
}

// sourceSecrets are the keys of a source's secrets.
var sourceSecrets = []string{"password", "token", "ssh_key", "host_key", "ca_certificate", "hook_secret"}

func newSource() resource.Resource {
	return &managed[source]{
		name:        "source",
		description: "Credentials for private repositories or a private registry. Its secrets are any of " + strings.Join(sourceSecrets, ", ") + ".",
		attributes: withSecrets(map[string]schema.Attribute{
			"name":       identifying(""),
			"url_prefix": schema.StringAttribute{Required: true},
			"username":   schema.StringAttribute{Optional: true},
		}, "secrets"),
		importID: []string{"name"},
		foresee: func(plan *source, config source) error {
			plan.SecretNames = secretNames(map[string][]types.Map{"": {config.Secrets, config.SecretsWO}})
			for _, name := range namesOf(plan.SecretNames.Elements()) {
				if !slices.Contains(sourceSecrets, name) {
					return fmt.Errorf("a source has no secret named %q, only %s", name, strings.Join(sourceSecrets, ", "))
				}
			}
			return nil
		},
		create: func(ctx context.Context, c client, plan *source, config source) error {
			if err := readSource(ctx, c, &source{Name: plan.Name}); !isGone(err) {
				return cmp.Or(err, errExists(plan.Name))
			}
			return c.putSource(ctx, config)
		},
		update: func(ctx context.Context, c client, _ *source, config, _ source) error {
			return c.putSource(ctx, config)
		},
		read: readSource,
		remove: func(ctx context.Context, c client, state source) error {
			_, err := c.DeleteSourceWithResponse(ctx, state.Name.ValueString())
			return err
		},
	}
}

func (c client) putSource(ctx context.Context, config source) error {
	secrets := textsOf(config.Secrets, config.SecretsWO)
	_, err := c.PutSourceWithResponse(ctx, config.Name.ValueString(), api.SourceChange{
		URLPrefix:     config.URLPrefix.ValueString(),
		Username:      config.Username.ValueString(),
		Password:      secrets["password"],
		Token:         secrets["token"],
		SSHKey:        secrets["ssh_key"],
		HostKey:       secrets["host_key"],
		CaCertificate: secrets["ca_certificate"],
		HookSecret:    secrets["hook_secret"],
	})
	return err
}

func readSource(ctx context.Context, c client, state *source) error {
	listed, err := c.ListSourcesWithResponse(ctx)
	if err != nil {
		return err
	}
	for _, s := range listed.JSON200.Items {
		if s.Name != state.Name.ValueString() {
			continue
		}
		if strings.TrimSuffix(s.URLPrefix, "/") != strings.TrimSuffix(state.URLPrefix.ValueString(), "/") {
			state.URLPrefix = types.StringValue(s.URLPrefix)
		}
		state.Username = textOrNull(s.Username)
		state.SecretNames = nameSet(s.Has)
		return nil
	}
	return errGone
}
