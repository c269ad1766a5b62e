package module

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// An engine reads some variables at init, which a version has once and before any order.

// localConfig is Config before an init: it has the children that lie among the files, and that constant paths lead to.
func (r Root) localConfig(tofu bool) *Config {
	const maxModules = 500
	c := r.Config(tofu)
	for queue := []string{""}; len(queue) > 0 && len(c.dirs) < maxModules; queue = queue[1:] {
		parent := queue[0]
		for name, call := range c.calls(parent) {
			source := constantOf(definition{parent, call["source"]})
			dir, err := r.Files.Resolve(c.dirs[parent] + "/" + source)
			if err == nil && (strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")) {
				c.dirs[childModule(parent, name)] = dir
				queue = append(queue, childModule(parent, name))
			}
		}
	}
	return c
}

// calls returns a module's module blocks, by name.
func (c *Config) calls(module string) map[string]arguments {
	calls := map[string]arguments{}
	for key, block := range c.module(module).blocks {
		if name, isCall := strings.CutPrefix(key, "module."); isCall {
			calls[name] = block
		}
	}
	return calls
}

func constantOf(d definition) string {
	expr := d.parse()
	if expr == nil {
		return ""
	}
	budget := totalBudget / 16
	meter(expr, &budget)
	return constantText(expr)
}

// sourceVariables returns the root's variables that decide which child modules there are.
func (c *Config) sourceVariables() (names []string) {
	for module := range c.dirs {
		for _, call := range c.calls(module) {
			for _, argument := range []string{"source", "version"} {
				names = append(names, c.originOf(definition{module, call[argument]}).variables...)
			}
		}
	}
	for key, block := range c.module("").blocks {
		name, isVariable := strings.CutPrefix(key, "variable.")
		if isVariable && strings.Contains(block["const"], "true") {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// FixSources fixes each input that a child's source reads at its default, or its value in the manifest.
// After an init, that covers the children which that has fetched.
func (s *Schema) FixSources(r Root, tofu bool) (faults fault.Fields) {
	for _, name := range r.localConfig(tofu).sourceVariables() {
		in := s.Input(name)
		if in == nil {
			continue // the engine reports it
		}
		value, isConstant := s.constantValue(in)
		if !isConstant {
			faults.Add("variable."+name, "decides a module's source, which is fetched once for the version, so no order can choose it; "+
				"give it a default, or a constant in the manifest: input %q { value = \"…\" }", name)
			continue
		}
		if s.AtInit == nil {
			s.AtInit = map[string]json.RawMessage{}
		}
		s.AtInit[name], _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // it is known, and has been JSON or a manifest's value
		in.Fixed = openTemplate + string(hclwrite.TokensForValue(value).Bytes()) + closeTemplate
		in.Required = false
		in.OffForm = true
		in.Options = nil
		in.Default = nil
	}
	return faults
}

func (s *Schema) constantValue(in *Input) (_ cty.Value, isConstant bool) {
	if in.Fixed != "" {
		value, err := s.blankScope().input(in)
		return value, err == nil && value.IsWhollyKnown() && !value.ContainsMarked()
	}
	value, err := fromJSON(in.Default)
	return value, err == nil
}

// AddInitValues gives the module the values that its sources are fixed at, for init and for whoever exports a stack.
func (r Root) AddInitValues(s *Schema) {
	if len(s.AtInit) > 0 {
		encoded, _ := json.Marshal(s.AtInit) // each is JSON
		r.SetVariables(encoded)
	}
}

// AddPlaceholders gives an empty value to each variable that lacks one and that a provider's for_each reads.
// OpenTofu asks for those at init, though they change nothing of what it fetches. It returns the path of the file, or "".
func (r Root) AddPlaceholders(s *Schema, tofu bool) string {
	c := r.localConfig(tofu)
	values := map[string]ctyjson.SimpleJSONValue{}
	for module := range c.dirs {
		for _, block := range c.module(module).providers {
			for _, name := range c.originOf(definition{module, forEachOf(block)}).variables {
				if in := s.Input(name); in != nil && s.AtInit[name] == nil && !c.hasValue(in) {
					values[name] = ctyjson.SimpleJSONValue{Value: placeholder(in)}
				}
			}
		}
	}
	if len(values) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(values) // each is known
	return r.SetVariables(encoded).Paths()[0]
}

// forEachOf puts together a for_each that is an object which is written out, and so has been taken apart.
func forEachOf(block arguments) (source string) {
	for _, key := range slices.Sorted(maps.Keys(block)) {
		if key == "for_each" || strings.HasPrefix(key, "for_each.") {
			source += block[key]
		}
	}
	return source
}

// hasValue reports whether the module's own files give a variable a value.
func (c *Config) hasValue(in *Input) bool {
	_, hasDefault := c.module("").blocks["variable."+in.Name]["default"]
	return hasDefault || in.Default != nil && in.Preset == nil
}

func placeholder(in *Input) cty.Value {
	if value, err := fromJSON(in.Preset); err == nil {
		return value
	}
	if len(in.Options) > 0 && in.Type.IsPrimitiveType() {
		value, _ := fromJSON(in.Options[0]) // it is JSON
		return value
	}
	return emptyValue(in.Type)
}

func emptyValue(t cty.Type) cty.Value {
	switch {
	case t == cty.String:
		return cty.StringVal("placeholder")
	case t == cty.Number:
		return cty.Zero
	case t == cty.Bool:
		return cty.False
	case t.IsListType(), t.IsSetType():
		return cty.EmptyTupleVal
	case t.IsTupleType():
		var elements []cty.Value
		for _, element := range t.TupleElementTypes() {
			elements = append(elements, emptyValue(element))
		}
		return cty.TupleVal(elements)
	case t.IsObjectType():
		attributes := map[string]cty.Value{}
		for name, attribute := range t.AttributeTypes() {
			attributes[name] = emptyValue(attribute)
		}
		return cty.ObjectVal(attributes)
	default:
		return cty.EmptyObjectVal
	}
}

// CheckFixedSources refuses an input that would choose another source than the version's.
func (s *Schema) CheckFixedSources(given seal.Values, faults *fault.Fields) {
	if len(s.AtInit) == 0 {
		return
	}
	for _, name := range s.Changed(s.Given(s.AtInit), given) {
		if s.AtInit[name] != nil && given[name].JSON != nil {
			faults.Add("inputs."+name, "decides a module's source, which this version has fixed at %.100s; leave it out, or publish another version", s.AtInit[name])
		}
	}
}
