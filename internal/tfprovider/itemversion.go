package tfprovider

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type itemVersion struct {
	Item          types.String `tfsdk:"item"`
	Version       types.String `tfsdk:"version"`
	Path          types.String `tfsdk:"path"`
	Subdir        types.String `tfsdk:"subdir"`
	Engine        types.String `tfsdk:"engine"`
	Availability  types.String `tfsdk:"availability"`
	Notice        types.String `tfsdk:"notice"`
	ContentSHA256 types.String `tfsdk:"content_sha256"`
}

func newItemVersion() resource.Resource {
	return &managed[itemVersion]{
		name:        "item_version",
		description: "A published version of a catalog item. Destroying it retires it, and its stacks stay.",
		attributes: map[string]schema.Attribute{
			"item":           identifying(""),
			"version":        schema.StringAttribute{Required: true, Description: "A change publishes the new version, and then retires the old one."},
			"path":           schema.StringAttribute{Required: true, Description: "The module's folder."},
			"subdir":         schema.StringAttribute{Optional: true, Description: "The root module within that folder."},
			"engine":         textSetting(),
			"availability":   schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString("available")},
			"notice":         schema.StringAttribute{Optional: true},
			"content_sha256": schema.StringAttribute{Computed: true, Description: "Of the folder. A published version cannot change, so other content needs another version."},
		},
		importID: []string{"item", "version"},
		foresee: func(plan *itemVersion, _ itemVersion) (err error) {
			if !plan.Path.IsUnknown() {
				_, err = plan.pack()
			}
			return err
		},
		create: publish,
		update: func(ctx context.Context, c client, plan *itemVersion, config, state itemVersion) error {
			if err := publish(ctx, c, plan, config); err != nil || plan.Version.Equal(state.Version) {
				return err
			}
			return retire(ctx, c, state)
		},
		read: func(ctx context.Context, c client, state *itemVersion) error {
			found, err := c.GetVersionWithResponse(ctx, state.Item.ValueString(), state.Version.ValueString())
			if err != nil {
				return err
			}
			state.Engine = types.StringValue(string(found.JSON200.Engine))
			state.Availability = types.StringValue(string(found.JSON200.Availability))
			state.Notice = textOrNull(found.JSON200.Notice)
			return nil
		},
		remove: retire,
	}
}

func retire(ctx context.Context, c client, state itemVersion) error {
	_, err := c.UpdateVersionWithResponse(ctx, state.Item.ValueString(), state.Version.ValueString(), api.VersionChange{Availability: api.AvailabilityRetired})
	return err
}

// pack returns the folder as an archive, and notes its digest.
func (v *itemVersion) pack() ([]byte, error) {
	archive, err := api.Pack(os.DirFS(v.Path.ValueString()))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", v.Path, err)
	}
	v.ContentSHA256 = types.StringValue(fmt.Sprintf("%x", sha256.Sum256(archive)))
	return archive, nil
}

// publish may be repeated: the server takes the same content again, and refuses any other.
func publish(ctx context.Context, c client, plan *itemVersion, _ itemVersion) error {
	item, name := plan.Item.ValueString(), plan.Version.ValueString()
	archive, err := plan.pack()
	if err != nil {
		return err
	}
	params := api.PublishVersionParams{Subdir: plan.Subdir.ValueStringPointer()}
	if !plan.Engine.IsUnknown() {
		params.Engine = new(api.Engine(plan.Engine.ValueString()))
	}
	sent, err := c.PublishVersionWithBodyWithResponse(ctx, item, name, &params, "application/octet-stream", bytes.NewReader(archive))
	if err != nil {
		return err
	}
	version := sent.JSON202
	for version.Status == api.VersionStatusPreparing {
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
		found, err := c.GetVersionWithResponse(ctx, item, name)
		if err != nil {
			return err
		}
		version = found.JSON200
	}
	if version.Status != api.VersionStatusReady {
		return fmt.Errorf("%s %s could not be published: %s", item, name, version.Error)
	}
	plan.Engine = types.StringValue(string(version.Engine))
	_, err = c.UpdateVersionWithResponse(ctx, item, name, api.VersionChange{Availability: api.Availability(plan.Availability.ValueString()), Notice: plan.Notice.ValueString()})
	return err
}
