package module

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// maxInstances bounds the keys of one component's for_each.
const maxInstances = 200

// A Component is an item that another orders as its part.
type Component struct {
	Name    string   `json:"name"`
	Item    string   `json:"item"`
	Version string   `json:"version"`
	Shared  bool     `json:"shared,omitempty"`
	Retain  bool     `json:"retain,omitempty"`
	ForEach string   `json:"for_each,omitempty"` // the source of an HCL template, like the next
	Inputs  string   `json:"inputs,omitempty"`
	After   []string `json:"after,omitempty"` // the components that it reads, directly or not

	// Dependencies names the blueprint's dependency for those of the component that do not have the same name.
	Dependencies map[string]string `json:"dependencies,omitempty"`

	// For publishing to hold against the item.
	At           string   `json:"-"` // file and line
	Gives, Reads []string `json:"-"` // names of its inputs and outputs, as far as the manifest spells them out
}

var componentSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
	{Name: "item", Required: true}, {Name: "version", Required: true}, {Name: "shared"}, {Name: "retain"}, {Name: "for_each"}, {Name: "inputs"}, {Name: "dependencies"},
}}

func (rd *reader) readComponent(block *hcl.Block) {
	content, diagnostics := block.Body.Content(componentSchema)
	rd.ok(diagnostics)
	settings, c := content.Attributes, Component{Name: block.Labels[0], At: position(&block.DefRange)}
	decode(rd, settings["item"], &c.Item)
	decode(rd, settings["version"], &c.Version)
	decode(rd, settings["shared"], &c.Shared)
	decode(rd, settings["retain"], &c.Retain)
	if setting := settings["for_each"]; setting != nil {
		c.ForEach = rd.readExpression("component."+c.Name, setting)
	}
	if setting := settings["inputs"]; setting != nil {
		c.Inputs = rd.readExpression("component."+c.Name, setting)
		pairs, _ := hcl.ExprMap(setting.Expr) // it may be any expression that gives an object
		for _, pair := range pairs {
			if name := hcl.ExprAsKeyword(pair.Key); name != "" {
				c.Gives = append(c.Gives, name)
			}
		}
	}
	if setting := settings["dependencies"]; setting != nil {
		c.Dependencies = rd.readPassed(setting)
	}
	rd.schema.Components = append(rd.schema.Components, c)
}

func (s *Schema) component(name string) *Component {
	if i := slices.IndexFunc(s.Components, func(c Component) bool { return c.Name == name }); i >= 0 {
		return &s.Components[i]
	}
	return nil
}

// An Instance is one stack that a component asks for.
type Instance struct {
	Key     string      // of its for_each
	Address string      // such as component.server["a"]
	Inputs  seal.Values // nil while they are not all known
}

// Address returns that of the component as a whole.
func (c Component) Address() string { return "component." + c.Name }

// Expand returns a component's instances, in the order of their keys. It reports false while not even those are known.
func (sc *Scope) Expand(c Component) (instances []Instance, known bool, err error) {
	values := map[string]cty.Value{"": cty.NilVal}
	if c.ForEach != "" {
		if values, err = sc.forEach(c); err != nil || values == nil {
			return nil, false, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		instance, each := Instance{Key: key, Address: c.Address()}, cty.NilVal
		if c.ForEach != "" {
			instance.Address += "[" + string(hclwrite.TokensForValue(cty.StringVal(key)).Bytes()) + "]"
			each = cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(key), "value": values[key]})
		}
		if instance.Inputs, err = sc.inputsOf(c, each); err != nil {
			return nil, false, fmt.Errorf("the inputs of %s: %w", instance.Address, err)
		}
		instances = append(instances, instance)
	}
	return instances, true, nil
}

// forEach returns nil while the keys are unknown.
func (sc *Scope) forEach(c Component) (map[string]cty.Value, error) {
	refuse := func(why string) error {
		return fmt.Errorf("the for_each of %s %s", c.Address(), why)
	}
	all, err := sc.evaluate(c.ForEach, cty.NilVal)
	switch t := all.Type(); {
	case err != nil:
		return nil, refuse("fails: " + err.Error())
	case !all.IsKnown():
		return nil, nil
	case all.IsMarked(), !t.IsMapType() && !t.IsObjectType() && all.ContainsMarked():
		return nil, refuse("is sensitive, and its keys would be shown")
	case all.IsNull() || !all.CanIterateElements():
		return nil, refuse("must be a map, or a list or set of strings")
	case all.LengthInt() > maxInstances:
		return nil, refuse(fmt.Sprintf("has more than %d keys", maxInstances))
	}
	values := map[string]cty.Value{}
	for key, value := range all.Elements() {
		if !all.Type().IsMapType() && !all.Type().IsObjectType() {
			key = value
		}
		if !key.IsKnown() {
			return nil, nil
		}
		var faults fault.Fields
		if key.IsNull() || key.Type() != cty.String {
			return nil, refuse("must be a map, or a list or set of strings")
		}
		if faults.CheckLabel("", key.AsString(), 100); faults != nil {
			return nil, refuse("has a key that " + faults[0].Message)
		}
		if _, twice := values[key.AsString()]; twice {
			return nil, refuse(fmt.Sprintf("has the key %q twice", key.AsString()))
		}
		values[key.AsString()] = value
	}
	return values, nil
}

// inputsOf takes a null for an input that is not given.
func (sc *Scope) inputsOf(c Component, each cty.Value) (seal.Values, error) {
	object, err := sc.evaluate(cmp.Or(c.Inputs, "${{}}"), each)
	object, marks := object.Unmark()
	switch {
	case err != nil || !object.IsWhollyKnown():
		return nil, err
	case object.IsNull() || !object.Type().IsObjectType() && !object.Type().IsMapType():
		return nil, errors.New("they must be an object")
	}
	inputs := seal.Values{}
	for name, value := range object.AsValueMap() {
		if value.IsNull() {
			continue
		}
		if inputs[name], err = sealed(value.WithMarks(marks)); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// SharedKey is the same for two sets of inputs if they mean the same. The salt keeps it apart from any other item's and workspace's.
func (s *Schema) SharedKey(salt string, inputs seal.Values) string {
	canonical := inputs.Plain()
	for name, given := range inputs {
		if in := s.Input(name); in != nil {
			if typed, err := sealed(in.value(given)); err == nil && typed.JSON != nil {
				canonical[name] = typed.JSON
			}
		}
	}
	encoded, _ := json.Marshal(canonical) // its parts are JSON
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(salt), encoded...)))
}
