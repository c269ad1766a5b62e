package module

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// A JSONSchema describes inputs to programs that build forms. It is of draft 2020-12.
type JSONSchema struct {
	Type                 string                `json:"type,omitempty"`
	Title                string                `json:"title,omitempty"`
	Description          string                `json:"description,omitempty"`
	Default              json.RawMessage       `json:"default,omitempty"`
	Enum                 []json.RawMessage     `json:"enum,omitempty"`
	ReadOnly             bool                  `json:"readOnly,omitempty"`
	OffForm              bool                  `json:"x-off-form,omitempty"`
	Untyped              bool                  `json:"x-untyped,omitempty"`
	NotNull              bool                  `json:"x-not-null,omitempty"`
	Ephemeral            bool                  `json:"x-ephemeral,omitempty"`
	WriteOnly            bool                  `json:"writeOnly,omitempty"`
	Properties           map[string]JSONSchema `json:"properties,omitzero"`
	Required             []string              `json:"required,omitzero"`
	AdditionalProperties any                   `json:"additionalProperties,omitempty"` // false, or a schema
	Items                *JSONSchema           `json:"items,omitempty"`
	PrefixItems          []JSONSchema          `json:"prefixItems,omitempty"`
	Order                []string              `json:"x-order,omitempty"`
}

// JSONSchema describes the module's inputs as one object. Secrets are writeOnly, fixed values readOnly,
// and x-order lists the inputs as they were declared.
func (s *Schema) JSONSchema() JSONSchema {
	object := emptyObject()
	for _, in := range s.Inputs {
		var defaults *typeexpr.Defaults
		if !in.Secret() {
			defaults, _ = in.AttributeDefaults() // it was read without fault at publishing
		}
		property := schemaOf(in.Type, defaults)
		property.Untyped = in.IsUntyped()
		property.NotNull, property.Ephemeral = in.NotNull, in.Ephemeral
		property.Description, property.Default, property.WriteOnly = in.Description, in.Default, in.Secret()
		property.Title, property.ReadOnly, property.OffForm = in.Label, in.Fixed != "", in.OffForm
		cmp.Or(property.Items, &property).Enum = in.Options
		object.Properties[in.Name] = property
		object.Order = append(object.Order, in.Name)
		if in.Required {
			object.Required = append(object.Required, in.Name)
		}
	}
	return object
}

func emptyObject() JSONSchema {
	return JSONSchema{Type: "object", Properties: map[string]JSONSchema{}, Required: []string{}, AdditionalProperties: false}
}

func schemaOf(t cty.Type, defaults *typeexpr.Defaults) JSONSchema {
	defaults = cmp.Or(defaults, &typeexpr.Defaults{})
	switch {
	case t == cty.String:
		return JSONSchema{Type: "string"}
	case t == cty.Number:
		return JSONSchema{Type: "number"}
	case t == cty.Bool:
		return JSONSchema{Type: "boolean"}
	case t.IsListType(), t.IsSetType():
		return JSONSchema{Type: "array", Items: new(schemaOf(t.ElementType(), defaults.Children[""]))}
	case t.IsMapType():
		return JSONSchema{Type: "object", AdditionalProperties: schemaOf(t.ElementType(), defaults.Children[""])}
	case t.IsTupleType():
		tuple := JSONSchema{Type: "array"}
		for i, element := range t.TupleElementTypes() {
			tuple.PrefixItems = append(tuple.PrefixItems, schemaOf(element, defaults.Children[strconv.Itoa(i)]))
		}
		return tuple
	case t.IsObjectType():
		object := emptyObject()
		for _, name := range slices.Sorted(maps.Keys(t.AttributeTypes())) {
			attribute := schemaOf(t.AttributeType(name), defaults.Children[name])
			if value, ok := defaults.DefaultValues[name]; ok {
				attribute.Default, _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // as for a variable's own
			}
			object.Properties[name] = attribute
			if !t.AttributeOptional(name) {
				object.Required = append(object.Required, name)
			}
		}
		return object
	default:
		return JSONSchema{}
	}
}

// FormSchema is JSONSchema for another tool's form: it has only what a requester is asked, and none of the settled inputs.
// It is valid from draft 4 on.
func (s *Schema) FormSchema(settled []string) JSONSchema {
	object := s.JSONSchema()
	isLeftOut := func(name string) bool {
		return slices.Contains(settled, name) || object.Properties[name].OffForm || object.Properties[name].ReadOnly
	}
	object.Order = slices.DeleteFunc(object.Order, isLeftOut)
	object.Required = slices.DeleteFunc(object.Required, isLeftOut)
	maps.DeleteFunc(object.Properties, func(name string, _ JSONSchema) bool { return isLeftOut(name) })
	return object.portable()
}

// portable drops an empty list of required names, which draft 4 forbids, and a default of null, which a form would send.
func (j JSONSchema) portable() JSONSchema {
	if len(j.Required) == 0 {
		j.Required = nil
	}
	if string(j.Default) == "null" {
		j.Default = nil
	}
	for name, property := range j.Properties {
		j.Properties[name] = property.portable()
	}
	if j.Items != nil {
		j.Items = new(j.Items.portable())
	}
	if values, isMap := j.AdditionalProperties.(JSONSchema); isMap {
		j.AdditionalProperties = values.portable()
	}
	return j
}
