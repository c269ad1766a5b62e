package module

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// Check returns every fault in inputs, and in what they resolve to. No message quotes a value.
// It allows the conversions that the engines make, such as "5" for a number. Unlike them,
// it refuses an unknown name, which they would drop in silence.
func (s *Schema) Check(inputs seal.Values, r Resolved) fault.Fields {
	c := checker{r.Faults}
	declared := s.InputNames()
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if s.Input(name) == nil && s.envName(name) == "" {
			c.Add("inputs."+name, "is not an input of this item%s", c.suggest(name, declared))
		}
	}
	for _, in := range s.Inputs {
		if options, areKnown := r.Options[in.Name]; areKnown {
			in.Options = options
		}
		switch value, given := r.Values[in.Name]; {
		case value.IsWithheld(): // a run checks it, once that has read it
		case given && value.Sensitive && string(value.JSON) == `"`+seal.Hidden+`"`:
			c.Add(r.path(in.Name), "is the mask that stands in for the secret; send the real value, or leave the input out")
		case given && value.Sensitive && !in.Secret() && !in.Extra && strings.Contains(in.Fixed, "dependency"):
			c.Add(r.path(in.Name), "gets a sensitive output of a dependency, so the module must declare the variable with sensitive = true")
		case given:
			c.checkInput(r.path(in.Name), in, value.JSON)
		case in.Required:
			c.Add(r.path(in.Name), "is required")
		}
	}
	return c.Fields
}

// CheckTransient returns the faults of the values that only a run has, and that no order could be checked for.
func (s *Schema) CheckTransient(r Resolved) fault.Fields {
	faults := r.Faults
	for _, in := range s.Inputs {
		var c checker
		if value := r.Values[in.Name]; value.IsTransient() {
			c.checkInput("", in, value.JSON)
		}
		if len(c.Fields) > 0 { // whose paths may quote the keys of a secret map
			faults.Add(r.path(in.Name), "has a value in Vault that does not fit the variable's type or options")
		}
	}
	return faults
}

type checker struct{ fault.Fields }

// suggest spares the work for faults past those that anyone will read.
func (c *checker) suggest(name string, known []string) string {
	if len(c.Fields) > 100 {
		return ""
	}
	return fault.Suggest(name, known)
}

func (c *checker) checkInput(path string, in Input, given json.RawMessage) {
	value, err := fromJSON(given)
	before := len(c.Fields)
	switch {
	case err != nil:
		c.Add(path, "%v", err)
	case value.IsNull() && in.NotNull && in.Required:
		c.Add(path, "must not be null")
	default:
		c.check(path, value, in.Type)
	}
	if len(c.Fields) > before {
		return
	}
	// The parts may each fit and still have no type in common, as in a list(any).
	// The library takes quadratic time to find out, so a long list is left to the plan.
	if in.Type.HasDynamicTypes() && sizeOf(value) <= maxValue {
		if _, err := convert.Convert(value, in.Type); err != nil {
			c.Add(path, "does not fit its type: %v", err)
		}
	}
	if in.Options != nil {
		c.checkOptions(path, in, value)
	}
}

func (c *checker) checkOptions(path string, in Input, value cty.Value) {
	chosen := []cty.Value{value}
	if !in.optionType().Equals(in.Type) && !value.IsNull() {
		chosen = value.AsValueSlice()
	}
	for _, choice := range chosen {
		encoded, err := in.encodeOption(choice)
		if err != nil || !slices.ContainsFunc(in.Options, func(option json.RawMessage) bool { return bytes.Equal(option, encoded) }) {
			c.Add(path, "must be one of %s", listed(in.Options))
			return
		}
	}
}

func (c *checker) check(path string, value cty.Value, want cty.Type) {
	have := value.Type()
	switch {
	case value.IsNull(), !value.IsKnown(), want == cty.DynamicPseudoType:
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
			c.Add(path+"."+name, "is not an attribute of this object%s", c.suggest(name, declared))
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

func listed(values []json.RawMessage) (text string) {
	if len(values) == 0 {
		return "its dependency's options, and that has none"
	}
	for _, value := range values {
		text += ", " + string(value)
	}
	return text[len(", "):]
}
