package form

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/module"
)

// A Kind is a sort of control.
type Kind int

// The kinds. Those from Choices on hold several values.
const (
	Text    Kind = iota + 1
	Number       // as text, so that it keeps every digit
	Literal      // of any type: JSON, or else text
	Switch       // a checkbox, for a boolean that has a default
	Choice
	Choices
	Group // an object or a tuple
	List
	Map
)

// A Shape is what is known of a field before anyone fills it in.
type Shape struct {
	Kind        Kind
	Label, Help string
	Required    bool
	Secret      bool
	Options     []string

	isUntyped bool
	key       string // within its group
	want      cty.Type
	fallback  json.RawMessage // what it is if left alone
	parts     []*Shape        // of a group
	element   *Shape          // of a list or a map
	initial   string          // its look when nobody has touched it
}

func inputShape(in module.Input, fallback json.RawMessage) *Shape {
	s := &Shape{Label: cmp.Or(in.Label, in.Name), Help: in.Description, Secret: in.Secret(), key: in.Name, want: in.FormType(), fallback: fallback}
	s.isUntyped = in.IsUntyped()
	if in.Type == cty.DynamicPseudoType && !s.want.IsPrimitiveType() {
		s.want = in.Type
	}
	defaults, _ := in.AttributeDefaults() // it was read without fault at publishing
	for _, option := range in.Options {
		s.Options = append(s.Options, textOf(option, cty.String))
	}
	return s.settle(defaults)
}

// settle chooses the control, and the shapes within it.
func (s *Shape) settle(defaults *typeexpr.Defaults) *Shape {
	defaults = cmp.Or(defaults, &typeexpr.Defaults{})
	inner := func(key string, want cty.Type, required bool) *Shape {
		part := &Shape{Label: key, Required: required, Secret: s.Secret, key: key, want: want}
		if value, ok := defaults.DefaultValues[key]; ok && !s.Secret {
			part.fallback, _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // a literal always encodes
		}
		return part.settle(defaults.Children[key])
	}
	switch t := s.want; {
	case s.Options != nil && (t.IsListType() || t.IsSetType()):
		s.Kind = Choices
	case s.Options != nil:
		s.Kind = Choice
	case t == cty.Bool && (bytes.Equal(s.fallback, []byte("true")) || bytes.Equal(s.fallback, []byte("false"))):
		s.Kind = Switch
	case t == cty.Bool:
		s.Kind, s.Options = Choice, []string{"true", "false"}
	case t == cty.String:
		s.Kind = Text
	case t == cty.Number:
		s.Kind = Number
	case t.IsListType(), t.IsSetType():
		s.Kind, s.element = List, inner("", t.ElementType(), true)
	case t.IsMapType():
		s.Kind, s.element = Map, inner("", t.ElementType(), true)
	case t.IsTupleType():
		s.Kind = Group
		for i, element := range t.TupleElementTypes() {
			s.parts = append(s.parts, inner(strconv.Itoa(i), element, true))
		}
	case t.IsObjectType():
		s.Kind = Group
		for _, required := range []bool{true, false} {
			for _, name := range slices.Sorted(maps.Keys(t.AttributeTypes())) {
				if t.AttributeOptional(name) != required {
					s.parts = append(s.parts, inner(name, t.AttributeType(name), required))
				}
			}
		}
	default:
		s.Kind = Literal
	}
	s.initial = s.filled("", nil).look()
	return s
}

// Fallback returns, for a single value, the text of what it is if left blank; or "".
func (s *Shape) Fallback() string {
	if s.Kind >= Choices || string(s.fallback) == "null" || string(s.fallback) == `""` {
		return ""
	}
	return textOf(s.fallback, s.want)
}

// textOf returns the text that module.ReadText reads as this value.
func textOf(value json.RawMessage, want cty.Type) string {
	var text string
	switch {
	case value == nil:
		return ""
	case string(value) == "null":
		return module.FormNull
	case want == cty.DynamicPseudoType || json.Unmarshal(value, &text) != nil:
		return string(value)
	default:
		return cmp.Or(text, module.FormEmpty)
	}
}
