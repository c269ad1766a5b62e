package main

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// A thing has its name as its id, and lies in the provider's region. Some names make its creation go wrong.
type thing struct {
	*example

	typeName string
}

type thingModel struct {
	Name   string `tfsdk:"name"`
	ID     string `tfsdk:"id"`
	Region string `tfsdk:"region"`
}

func (t thing) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = t.typeName
}

func thingSchema() schema.Schema {
	computed := schema.StringAttribute{Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}}
	return schema.Schema{Attributes: map[string]schema.Attribute{"name": schema.StringAttribute{Required: true}, "id": computed, "region": computed}}
}

func (t thing) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	response.Schema = thingSchema()
	if t.isSecond {
		response.Schema.Version = 1
	}
}

// UpgradeState puts the region before the id.
func (thing) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	upgrade := func(ctx context.Context, request resource.UpgradeStateRequest, response *resource.UpgradeStateResponse) {
		var model thingModel
		response.Diagnostics.Append(request.State.Get(ctx, &model)...)
		model.ID = model.Region + "/" + model.ID
		response.Diagnostics.Append(response.State.Set(ctx, model)...)
	}
	return map[int64]resource.StateUpgrader{0: {PriorSchema: new(thingSchema()), StateUpgrader: upgrade}}
}

func (t thing) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	var planned types.String
	response.Diagnostics.Append(request.Plan.GetAttribute(ctx, path.Root("name"), &planned)...)
	name := planned.ValueString()
	switch name {
	case "panic":
		panic("the thing has gone wrong")
	case "exit":
		os.Exit(3)
	case "slow":
		_ = os.WriteFile(os.Getenv("EXAMPLE_WAITING"), []byte("waiting"), 0o600) // or the test waits in vain
		<-ctx.Done()
		response.Diagnostics.AddError("Told to stop", "The provider has heard it.")
		return
	case "loud":
		response.Diagnostics.AddWarning("The thing is loud", "It says so.")
	}
	response.Diagnostics.Append(response.State.Set(ctx, thingModel{Name: name, ID: name, Region: t.region})...)
}

func (t thing) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	response.Diagnostics.Append(response.State.Set(ctx, thingModel{Name: request.ID, ID: request.ID, Region: t.region})...)
}

func (thing) Update(_ context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	response.State.Raw = request.Plan.Raw
}

func (thing) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (thing) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
