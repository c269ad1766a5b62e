package tfprovider

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/prometheus/common/model"

	"github.com/stackyard/stackyard/api"
)

// textsOf returns the elements of maps, but for nulls. The last map has precedence.
func textsOf(all ...types.Map) map[string]string {
	texts := map[string]string{}
	for _, m := range all {
		for key, element := range m.Elements() {
			if !element.IsNull() {
				texts[key] = element.(types.String).ValueString()
			}
		}
	}
	return texts
}

func namesOf(elements []attr.Value) []string {
	names := []string{}
	for _, element := range elements {
		names = append(names, element.(types.String).ValueString())
	}
	return names
}

// mapOf leaves an attribute null that was so, and that the server has nothing for. So do setOf and listOf.
func mapOf(texts map[string]string, was types.Map) types.Map {
	if len(texts) == 0 && was.IsNull() {
		return was
	}
	elements := map[string]attr.Value{}
	for key, element := range was.Elements() {
		if element.IsNull() {
			elements[key] = element
		}
	}
	for key, text := range texts {
		elements[key] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, elements)
}

func setOf(names []string, was types.Set) types.Set {
	if len(names) == 0 && was.IsNull() {
		return was
	}
	return nameSet(names)
}

func listOf(names []string, was types.List) types.List {
	if len(names) == 0 && was.IsNull() {
		return was
	}
	return types.ListValueMust(types.StringType, elementsOf(names))
}

func nameSet(names []string) types.Set {
	return types.SetValueMust(types.StringType, elementsOf(names))
}

func elementsOf(names []string) (elements []attr.Value) {
	for _, name := range names {
		elements = append(elements, types.StringValue(name))
	}
	return elements
}

// secretNames returns the keys of maps, each after its prefix, once they are known.
func secretNames(byPrefix map[string][]types.Map) types.Set {
	var names []string
	for prefix, all := range byPrefix {
		if slices.ContainsFunc(all, hasUnknown) {
			return types.SetUnknown(types.StringType)
		}
		for name := range textsOf(all...) {
			names = append(names, prefix+name)
		}
	}
	return nameSet(names)
}

// hasUnknown counts an element too, since that may turn out null.
func hasUnknown(m types.Map) bool {
	return m.IsUnknown() || slices.ContainsFunc(slices.Collect(maps.Values(m.Elements())), attr.Value.IsUnknown)
}

// missingFrom returns the keys that one map has, and another lacks.
func missingFrom[A, B any](wanted map[string]A, had map[string]B) (keys []string) {
	for key := range had {
		if _, stays := wanted[key]; !stays {
			keys = append(keys, key)
		}
	}
	return keys
}

func textOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

// durationOf keeps a length of time as it was written, though the server words it differently.
func durationOf(text string, was types.String) types.String {
	written, err := model.ParseDuration(was.ValueString())
	if stored, _ := model.ParseDuration(text); err == nil && written == stored {
		return was
	}
	return types.StringValue(text)
}

// objectOf returns the attributes of an object or a map, each as JSON.
func objectOf(ctx context.Context, name string, value attr.Value) (api.Inputs, error) {
	raw, err := value.ToTerraformValue(ctx)
	if err != nil {
		return nil, err
	}
	object := api.Inputs{}
	if !raw.IsNull() && json.Unmarshal(jsonOf(raw), &object) != nil {
		return nil, fmt.Errorf("%s must be an object, such as { size = 2 }", name)
	}
	return object, nil
}

func jsonOf(value tftypes.Value) json.RawMessage {
	var (
		text     string
		flag     bool
		number   big.Float
		elements []tftypes.Value
		named    map[string]tftypes.Value
	)
	switch {
	case value.IsNull():
		return encode(nil)
	case value.As(&text) == nil:
		return encode(text)
	case value.As(&flag) == nil:
		return encode(flag)
	case value.As(&number) == nil:
		return json.RawMessage(number.Text('f', -1))
	case value.As(&elements) == nil:
		list := []json.RawMessage{}
		for _, element := range elements {
			list = append(list, jsonOf(element))
		}
		return encode(list)
	default:
		_ = value.As(&named) // no other kind is left
		object := map[string]json.RawMessage{}
		for name, attribute := range named {
			object[name] = jsonOf(attribute)
		}
		return encode(object)
	}
}

func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // it is given only what came from JSON or from HCL
	return encoded
}

// valueOf returns JSON as the value that jsondecode would give.
func valueOf(ctx context.Context, encoded json.RawMessage) attr.Value {
	var (
		text   string
		flag   bool
		list   []json.RawMessage
		object map[string]json.RawMessage
	)
	switch {
	case string(encoded) == "null":
		return types.StringNull()
	case json.Unmarshal(encoded, &text) == nil:
		return types.StringValue(text)
	case json.Unmarshal(encoded, &flag) == nil:
		return types.BoolValue(flag)
	case json.Unmarshal(encoded, &list) == nil:
		kinds, elements := []attr.Type{}, []attr.Value{}
		for _, each := range list {
			element := valueOf(ctx, each)
			kinds = append(kinds, element.Type(ctx))
			elements = append(elements, element)
		}
		return types.TupleValueMust(kinds, elements)
	case json.Unmarshal(encoded, &object) == nil:
		kinds, attributes := map[string]attr.Type{}, map[string]attr.Value{}
		for name, each := range object {
			attributes[name] = valueOf(ctx, each)
			kinds[name] = attributes[name].Type(ctx)
		}
		return types.ObjectValueMust(kinds, attributes)
	default:
		number, _, _ := big.ParseFloat(string(encoded), 10, 512, big.ToNearestEven) // no other kind is left
		return types.NumberValue(number)
	}
}

// dynamicOf returns an object, in the types that it was written in if its values are the same.
func dynamicOf(ctx context.Context, object api.Inputs, was types.Dynamic) types.Dynamic {
	now := valueOf(ctx, encode(object))
	before, err := objectOf(ctx, "", was)
	if err == nil && now.Equal(valueOf(ctx, encode(before))) {
		return was
	}
	return types.DynamicValue(now)
}
