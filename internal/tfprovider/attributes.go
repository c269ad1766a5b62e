package tfprovider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/boolplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int32planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// identifying is a required attribute whose change makes another object.
func identifying(description string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, Description: description, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}}
}

// scope is the optional workspace of an object, whose change makes another.
func scope() schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Description: "By default the whole tenant.", PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}}
}

// fixedFlag is an option that is off by default, and whose change makes another object.
func fixedFlag() schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(false), PlanModifiers: []planmodifier.Bool{boolplanmodifier.RequiresReplace()}}
}

// issued is a value that the server gives once.
func issued(isSecret bool) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, Sensitive: isSecret, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}}
}

// A setting that the configuration leaves out stays as the server has it. So an apply does not lift a freeze that someone on call has set.

func textSetting() schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}}
}

func flagSetting() schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, Computed: true, PlanModifiers: []planmodifier.Bool{boolplanmodifier.UseStateForUnknown()}}
}

func numberSetting() schema.Int32Attribute {
	return schema.Int32Attribute{Optional: true, Computed: true, PlanModifiers: []planmodifier.Int32{int32planmodifier.UseStateForUnknown()}}
}

func textMap() schema.MapAttribute {
	return schema.MapAttribute{Optional: true, ElementType: types.StringType}
}

func textSet() schema.SetAttribute {
	return schema.SetAttribute{Optional: true, ElementType: types.StringType}
}

// withSecrets adds, for each name, a map that is kept in the state and one that is write-only.
func withSecrets(attributes map[string]schema.Attribute, names ...string) map[string]schema.Attribute {
	for _, name := range names {
		attributes[name] = schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, Description: "Kept in Terraform's state. Prefer " + name + "_wo."}
		attributes[name+"_wo"] = schema.MapAttribute{Optional: true, Sensitive: true, WriteOnly: true, ElementType: types.StringType}
	}
	attributes["secrets_wo_version"] = schema.Int32Attribute{Optional: true, Description: "Change it to send the write-only values again."}
	attributes["secret_names"] = schema.SetAttribute{Computed: true, ElementType: types.StringType, Description: "The secrets that are set."}
	return attributes
}
