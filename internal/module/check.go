package module

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// Given turns the values of a request into inputs, marking the secret ones.
func (s *Schema) Given(values map[string]json.RawMessage) seal.Values {
	inputs := seal.Values{}
	for name, value := range values {
		in := s.Input(name)
		inputs[name] = seal.Value{JSON: value, Sensitive: in != nil && in.Secret()}
	}
	return inputs
}

// Resolve returns what a run passes to the module: the inputs, and for the rest
// those of the workspace's variables that the module declares.
func (s *Schema) Resolve(inputs, shared seal.Values) seal.Values {
	resolved := seal.Values{}
	for _, in := range s.Inputs {
		value, ok := inputs[in.Name]
		if !ok {
			value, ok = shared[in.Name]
		}
		if ok {
			value.Sensitive = value.Sensitive || in.Secret()
			resolved[in.Name] = value
		}
	}
	return resolved
}

// Split parts resolved values into those that a plan keeps, and the ephemeral ones.
func (s *Schema) Split(resolved seal.Values) (lasting, ephemeral seal.Values) {
	lasting, ephemeral = seal.Values{}, seal.Values{}
	for name, value := range resolved {
		if s.Input(name).Ephemeral {
			ephemeral[name] = value
		} else {
			lasting[name] = value
		}
	}
	return lasting, ephemeral
}

// Check returns every fault in inputs, given the workspace's variables. No message quotes a value.
// It allows the conversions that the engines make, such as "5" for a number. Unlike them,
// it refuses an unknown name, which they would drop in silence.
func (s *Schema) Check(inputs, shared seal.Values) fault.Fields {
	var c checker
	var declared []string
	for _, in := range s.Inputs {
		declared = append(declared, in.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if s.Input(name) == nil {
			c.Add("inputs."+name, "is not an input of this item%s", fault.Suggest(name, declared))
		}
	}
	resolved := s.Resolve(inputs, shared)
	for _, in := range s.Inputs {
		path := "inputs." + in.Name
		value, given := resolved[in.Name]
		switch _, own := inputs[in.Name]; {
		case given && own:
			c.checkInput(path, in, value)
		case given:
			c.checkInput("workspace.variables."+in.Name, in, value)
		case in.Required:
			c.Add(path, "is required")
		}
	}
	return c.Fields
}

type checker struct{ fault.Fields }

func (c *checker) checkInput(path string, in Input, given seal.Value) {
	value, err := fromJSON(given.JSON)
	switch {
	case err != nil:
		c.Add(path, "%v", err)
	case value.IsNull() && in.NotNull && in.Required:
		c.Add(path, "must not be null")
	case given.Sensitive && value.RawEquals(cty.StringVal(seal.Hidden)):
		c.Add(path, "is the mask that stands in for the secret; send the real value, or leave the input out")
	default:
		before := len(c.Fields)
		c.check(path, value, in.Type)
		// The parts may each fit and still have no type in common, as in a list(any).
		if _, err := convert.Convert(value, in.Type); err != nil && len(c.Fields) == before {
			c.Add(path, "does not fit its type: %v", err)
		}
	}
}

func (c *checker) check(path string, value cty.Value, want cty.Type) {
	have := value.Type()
	switch {
	case value.IsNull(), want == cty.DynamicPseudoType:
	case want.IsObjectType() && have.IsObjectType():
		c.checkObject(path, value.AsValueMap(), want)
	case want.IsMapType() && have.IsObjectType():
		elements := value.AsValueMap()
		for _, key := range slices.Sorted(maps.Keys(elements)) {
			c.check(fmt.Sprintf("%s[%q]", path, key), elements[key], want.ElementType())
		}
	case (want.IsListType() || want.IsSetType()) && have.IsTupleType():
		for i, element := range value.AsValueSlice() {
			c.check(fmt.Sprintf("%s[%d]", path, i), element, want.ElementType())
		}
	case want.IsTupleType() && have.IsTupleType():
		if have.Length() != want.Length() {
			c.Add(path, "must have %d elements, not %d", want.Length(), have.Length())
			return
		}
		for i, element := range value.AsValueSlice() {
			c.check(fmt.Sprintf("%s[%d]", path, i), element, want.TupleElementType(i))
		}
	default:
		if _, err := convert.Convert(value, want); err != nil {
			c.Add(path, "must be %s, not %s", describe(want), describe(have))
		} else if want == cty.Number && have == cty.String && !isReasonable(value.AsString()) {
			c.Add(path, "%v", errHugeNumber)
		}
	}
}

func (c *checker) checkObject(path string, attributes map[string]cty.Value, want cty.Type) {
	declared := slices.Sorted(maps.Keys(want.AttributeTypes()))
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if want.HasAttribute(name) {
			c.check(path+"."+name, attributes[name], want.AttributeType(name))
		} else {
			c.Add(path+"."+name, "is not an attribute of this object%s", fault.Suggest(name, declared))
		}
	}
	for _, name := range declared {
		if _, given := attributes[name]; !given && !want.AttributeOptional(name) {
			c.Add(path+"."+name, "is required")
		}
	}
}

func describe(t cty.Type) string {
	switch {
	case t == cty.String:
		return "a string"
	case t == cty.Number:
		return "a number"
	case t == cty.Bool:
		return "true or false"
	case t.IsObjectType(), t.IsMapType():
		return "an object"
	default:
		return "a list"
	}
}
