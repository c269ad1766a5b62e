package tfprovider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

type webhook struct {
	Name      types.String `tfsdk:"name"`
	URL       types.String `tfsdk:"url"`
	Format    types.String `tfsdk:"format"`
	Events    types.Set    `tfsdk:"events"`
	Workspace types.String `tfsdk:"workspace"`
	Paused    types.Bool   `tfsdk:"paused"`
	Secret    types.String `tfsdk:"secret"`
	ShownURL  types.String `tfsdk:"shown_url"`
}

func newWebhook() resource.Resource {
	return &managed[webhook]{
		name:        "webhook",
		description: "Where events, or notices for Slack or Teams, are posted.",
		attributes: map[string]schema.Attribute{
			"name":      identifying(""),
			"url":       schema.StringAttribute{Required: true, Sensitive: true},
			"format":    schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString("standard")},
			"events":    textSet(),
			"workspace": schema.StringAttribute{Optional: true},
			"paused":    schema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(false)},
			"secret":    issued(true),
			"shown_url": schema.StringAttribute{Computed: true, Description: "As much of the address as the server shows."},
		},
		importID: []string{"name"},
		create:   createWebhook,
		update: func(ctx context.Context, c client, plan *webhook, _, _ webhook) error {
			return c.changeWebhook(ctx, plan)
		},
		read: readWebhook,
		remove: func(ctx context.Context, c client, state webhook) error {
			_, err := c.DeleteWebhookWithResponse(ctx, state.Name.ValueString())
			return err
		},
	}
}

func createWebhook(ctx context.Context, c client, plan *webhook, _ webhook) error {
	created, err := c.CreateWebhookWithResponse(ctx, api.NewWebhook{
		Name:      plan.Name.ValueString(),
		URL:       plan.URL.ValueString(),
		Format:    api.WebhookFormat(plan.Format.ValueString()),
		Events:    new(namesOf(plan.Events.Elements())),
		Workspace: plan.Workspace.ValueStringPointer(),
	})
	if err != nil {
		return err
	}
	plan.Secret = types.StringValue(created.JSON201.Secret)
	plan.ShownURL = types.StringValue(created.JSON201.URL)
	if !plan.Paused.ValueBool() {
		return nil
	}
	if err := c.changeWebhook(ctx, plan); err != nil {
		return tainted{err}
	}
	return nil
}

func (c client) changeWebhook(ctx context.Context, plan *webhook) error {
	changed, err := c.UpdateWebhookWithResponse(ctx, plan.Name.ValueString(), api.WebhookChange{
		URL:       plan.URL.ValueString(),
		Format:    api.WebhookFormat(plan.Format.ValueString()),
		Events:    new(namesOf(plan.Events.Elements())),
		Workspace: new(plan.Workspace.ValueString()),
		Paused:    plan.Paused.ValueBoolPointer(),
	})
	if err != nil {
		return err
	}
	plan.ShownURL = types.StringValue(changed.JSON200.URL)
	return nil
}

func readWebhook(ctx context.Context, c client, state *webhook) error {
	listed, err := c.ListWebhooksWithResponse(ctx)
	if err != nil {
		return err
	}
	for _, w := range listed.JSON200.Items {
		if w.Name != state.Name.ValueString() {
			continue
		}
		if w.URL != state.ShownURL.ValueString() {
			state.URL = types.StringValue(w.URL)
		}
		state.ShownURL = types.StringValue(w.URL)
		state.Format = types.StringValue(cmp.Or(string(w.Format), "standard"))
		state.Events = setOf(w.Events, state.Events)
		state.Workspace = textOrNull(w.Workspace)
		state.Paused = types.BoolValue(w.Paused)
		state.Secret = types.StringValue(state.Secret.ValueString()) // an import cannot learn it
		return nil
	}
	return errGone
}
