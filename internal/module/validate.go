package module

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Validation is a variable's validation block. Both parts are the source of HCL templates.
type Validation struct {
	Condition string `json:"condition"`
	Message   string `json:"message"`
}

// Validate returns the module's own messages for the validation blocks that are certain to fail.
// Whatever it cannot evaluate exactly as an engine would is left to the plan.
func (s *Schema) Validate(r Resolved) (faults fault.Fields) {
	v := validator{schema: s, resolved: r.Values, values: map[string]cty.Value{}, budget: totalBudget}
	for _, in := range s.Inputs {
		path := r.path(in.Name)
		for _, rule := range in.Validations {
			if holds, _ := v.evaluate(rule.Condition, cty.Bool); !holds.RawEquals(cty.False) {
				continue
			}
			switch message, secret := v.evaluate(rule.Message, cty.String); {
			case !message.IsKnown() || message.IsNull():
			case secret:
				faults.Add(path, "fails the module's validation, whose message would show a secret")
			default:
				faults.Add(path, "%s", fault.Sentence(message.AsString()))
			}
		}
	}
	return faults
}

type validator struct {
	schema   *Schema
	resolved seal.Values
	values   map[string]cty.Value // of the variables read so far
	budget   int
}

// evaluate returns a template's value, which is unknown if it cannot be had, and whether it reads a secret.
func (v *validator) evaluate(source string, want cty.Type) (_ cty.Value, secret bool) {
	unknown := cty.UnknownVal(want)
	if v.budget <= 0 || len(source) > maxRule {
		return unknown, false
	}
	v.budget -= len(source)
	expr, diagnostics := hclsyntax.ParseTemplate([]byte(source), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return unknown, false
	}
	// This is settled beforehand, because within can() a missing name would pass for false.
	variables := map[string]cty.Value{}
	for _, reference := range expr.Variables() {
		in := v.schema.Input(variableOf(reference))
		if in == nil {
			return unknown, false
		}
		variables[in.Name], secret = v.value(in), secret || in.Secret() || v.resolved[in.Name].Sensitive
	}
	if !callsKnownFunctions(expr) {
		return unknown, false
	}
	meter(expr, &v.budget)
	value, diagnostics := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"var": cty.ObjectVal(variables)}, Functions: functions})
	value, err := convert.Convert(value, want)
	if diagnostics.HasErrors() || err != nil || v.budget <= 0 {
		return unknown, false
	}
	return value, secret
}

// variableOf returns NAME for a reference to var.NAME, and otherwise "".
func variableOf(reference hcl.Traversal) string {
	if len(reference) < 2 || reference.RootName() != "var" {
		return ""
	}
	return nameOf(reference[1])
}

func (v *validator) value(in *Input) cty.Value {
	if _, read := v.values[in.Name]; !read {
		v.values[in.Name] = in.value(v.resolved[in.Name])
	}
	return v.values[in.Name]
}

// value returns the variable as the module would see it, or an unknown.
func (in *Input) value(given seal.Value) cty.Value {
	if !given.IsSet() {
		given.JSON = in.Default
	}
	value, err := fromJSON(given.JSON)
	if err != nil || value.IsNull() && in.NotNull || sizeOf(value) > maxValue {
		return cty.DynamicVal
	}
	value = in.withDefaults(value)
	var c checker
	if c.check("", value, in.Type); len(c.Fields) > 0 {
		return cty.DynamicVal
	}
	if value, err = convert.Convert(value, in.Type); err != nil {
		return cty.DynamicVal
	}
	return value
}

// withDefaults fills in the optional attributes that have defaults. If it cannot, the value is unknown.
func (in *Input) withDefaults(value cty.Value) cty.Value {
	switch defaults, ok := in.AttributeDefaults(); {
	case !ok:
		return cty.DynamicVal
	case defaults == nil || value.IsNull():
		return value
	default:
		return defaults.Apply(value)
	}
}

// AttributeDefaults reads the type's source again, since a stored type has no defaults.
func (in *Input) AttributeDefaults() (_ *typeexpr.Defaults, ok bool) {
	if !strings.Contains(in.TypeSource, "optional") {
		return nil, true
	}
	if checkNative([]byte(in.TypeSource), "") != nil {
		return nil, false
	}
	expr, diagnostics := hclsyntax.ParseExpression([]byte(in.TypeSource), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, false
	}
	_, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(expr)
	return defaults, !diagnostics.HasErrors()
}
