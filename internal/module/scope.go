package module

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/seal"
)

// secret marks a value, and so whatever is computed from it.
type secret struct{}

// transient marks likewise a value that must not be stored.
type transient struct{}

// manifestFunctions need not match the engines' to the letter, since no engine evaluates the manifest.
var manifestFunctions = func() map[string]function.Function {
	all := maps.Clone(functions)
	maps.Copy(all, map[string]function.Function{
		"coalesce": stdlib.CoalesceFunc, "element": stdlib.ElementFunc, "lookup": stdlib.LookupFunc, "range": stdlib.RangeFunc,
		"slice": stdlib.SliceFunc, "zipmap": stdlib.ZipmapFunc, "tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	})
	return all
}()

// A Scope evaluates a manifest's expressions for one stack. A component's outputs are unknown until it learns them.
type Scope struct {
	schema     *Schema
	given      Resolved // all but the fixed values
	facts      map[string]cty.Value
	inputs     map[string]cty.Value // those that are settled
	components map[string]cty.Value
	budget     int
}

// NewScope returns the scope of a stack with these inputs.
func (s *Schema) NewScope(inputs seal.Values, around Surroundings) *Scope {
	sc := &Scope{schema: s, given: s.choose(inputs, around.WorkspaceVariables), inputs: map[string]cty.Value{}, components: map[string]cty.Value{}, budget: 4 * totalBudget}
	sc.facts = around.facts(cty.StringVal, labelsValue(around.Labels))
	sc.facts["dependency"] = s.dependencyFacts(around.Dependencies)
	return sc
}

// blankScope is that of a stack of which nothing is known.
func (s *Schema) blankScope() *Scope {
	sc := s.NewScope(nil, Surroundings{})
	sc.facts = Surroundings{}.facts(func(string) cty.Value { return cty.UnknownVal(cty.String) }, cty.UnknownVal(cty.Map(cty.String)))
	sc.facts["dependency"] = s.dependencyFacts(nil)
	for _, in := range s.Inputs {
		if in.Fixed == "" {
			sc.inputs[in.Name] = cty.UnknownVal(in.Type.WithoutOptionalAttributesDeep())
		}
	}
	return sc
}

func (a Surroundings) facts(fact func(string) cty.Value, labels cty.Value) map[string]cty.Value {
	return map[string]cty.Value{
		"stack":     cty.ObjectVal(map[string]cty.Value{"id": fact(a.StackID), "name": fact(a.StackName), "external_ref": fact(a.ExternalRef), "labels": labels}),
		"workspace": cty.ObjectVal(map[string]cty.Value{"name": fact(a.WorkspaceName)}),
	}
}

func labelsValue(labels map[string]string) cty.Value {
	if len(labels) == 0 {
		return cty.MapValEmpty(cty.String)
	}
	values := map[string]cty.Value{}
	for key, value := range labels {
		values[key] = cty.StringVal(value)
	}
	return cty.MapVal(values)
}

// Learn takes the outputs of a component's instances, by key. An output without JSON is unknown, and so are all of an instance that has nil.
func (sc *Scope) Learn(c Component, outputs map[string]seal.Values) {
	instances := map[string]cty.Value{}
	for key, values := range outputs {
		instances[key] = cty.DynamicVal
		if values != nil {
			instances[key] = objectOf(values)
		}
	}
	sc.components[c.Name] = cty.ObjectVal(instances)
	if c.ForEach == "" {
		sc.components[c.Name] = instances[""]
	}
}

// objectOf returns outputs as a manifest reads them. One without JSON is unknown.
func objectOf(outputs seal.Values) cty.Value {
	attributes := map[string]cty.Value{}
	for name, output := range outputs {
		value, err := fromJSON(output.JSON)
		if err != nil {
			value = cty.DynamicVal
		}
		attributes[name] = markedIf(output.Sensitive, value)
	}
	return cty.ObjectVal(attributes)
}

// Outputs returns those that the manifest adds. One that is not known yet has no JSON.
func (sc *Scope) Outputs() (seal.Values, error) {
	outputs := seal.Values{}
	for _, out := range sc.schema.Outputs {
		if out.Value == "" {
			continue
		}
		value, err := sc.evaluate(out.Value, cty.NilVal)
		if err == nil {
			outputs[out.Name], err = sealed(markedIf(out.Sensitive, value))
		}
		if err != nil {
			return nil, fmt.Errorf("the output %s: %w", out.Name, err)
		}
	}
	return outputs, nil
}

func (sc *Scope) input(in *Input) (value cty.Value, err error) {
	if value, settled := sc.inputs[in.Name]; settled {
		return value, nil
	}
	if given := sc.given.Values[in.Name]; in.Fixed == "" {
		value = markedIf(given.Sensitive, in.value(given))
		if given.IsTransient() {
			value = value.Mark(transient{})
		}
	} else if value, err = sc.evaluate(in.Fixed, cty.NilVal); err != nil {
		return cty.DynamicVal, err
	}
	if value = markedIf(in.Secret(), value); !in.Wired || value.IsWhollyKnown() {
		sc.inputs[in.Name] = value
	}
	return value, nil
}

// evaluate returns a template's value, which is unknown only where something that it reads is.
func (sc *Scope) evaluate(source string, each cty.Value) (cty.Value, error) {
	if len(source) > maxRule {
		return cty.DynamicVal, errors.New("the expression is longer than 4 KB")
	}
	expr, diagnostics := hclsyntax.ParseTemplate([]byte(source), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return cty.DynamicVal, diagnostics
	}
	read := map[string]map[string]cty.Value{"input": {}, "component": {}}
	for _, reference := range expr.Variables() {
		switch steps := append(names(reference), ""); {
		case steps[0] == "input" && sc.schema.Input(steps[1]) != nil:
			var err error
			if read["input"][steps[1]], err = sc.input(sc.schema.Input(steps[1])); err != nil {
				return cty.DynamicVal, err
			}
		case steps[0] == "component":
			outputs, known := sc.components[steps[1]]
			if read["component"][steps[1]] = outputs; !known {
				read["component"][steps[1]] = cty.DynamicVal
			}
		}
	}
	variables := maps.Clone(sc.facts)
	variables["input"], variables["component"] = cty.ObjectVal(read["input"]), cty.ObjectVal(read["component"])
	if each.Type() != cty.NilType {
		variables["each"] = each
	}
	sc.budget -= len(source)
	meter(expr, &sc.budget)
	value, diagnostics := expr.Value(&hcl.EvalContext{Functions: manifestFunctions, Variables: variables})
	switch {
	case diagnostics.HasErrors():
		return cty.DynamicVal, fmt.Errorf("%s: %s", diagnostics[0].Summary, strings.TrimSuffix(diagnostics[0].Detail, "."))
	case sc.budget <= 0, sizeOf(value) > maxValue, !value.IsWhollyKnown() && cty.ObjectVal(variables).IsWhollyKnown():
		return cty.DynamicVal, errors.New("the value is too costly to compute, or needs an engine's function")
	}
	return value, nil
}

func markedIf(sensitive bool, value cty.Value) cty.Value {
	if sensitive {
		return value.Mark(secret{})
	}
	return value
}

// sealed returns a value as JSON, or without if it is not wholly known.
func sealed(value cty.Value) (v seal.Value, err error) {
	value, marks := value.UnmarkDeep()
	if v.Sensitive = len(marks) > 0; value.IsWhollyKnown() {
		if v.JSON, err = json.Marshal(ctyjson.SimpleJSONValue{Value: value}); err != nil {
			return seal.Value{}, errors.New("the value is infinite")
		}
		if _, isTransient := marks[transient{}]; isTransient {
			v = v.Transient()
		}
	}
	return v, nil
}
