package module

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/fault"
)

// An Operation is a change that an item offers on its stacks by name.
type Operation struct {
	Name        string                     `json:"name"`
	Label       string                     `json:"label"`
	Description string                     `json:"description,omitempty"`
	Inputs      []string                   `json:"inputs,omitempty"` // that it asks for
	Set         map[string]json.RawMessage `json:"set,omitempty"`
	Replace     []string                   `json:"replace,omitempty"` // resources, or single instances
	Invoke      string                     `json:"invoke,omitempty"`  // a Terraform action's address

	at string // file and line
}

// Operation returns the operation with this name, or nil.
func (s *Schema) Operation(name string) *Operation {
	i := slices.IndexFunc(s.Operations, func(o Operation) bool { return o.Name == name })
	if i < 0 {
		return nil
	}
	return &s.Operations[i]
}

// OperationNames returns them in the order of declaration.
func (s *Schema) OperationNames() (names []string) {
	for _, o := range s.Operations {
		names = append(names, o.Name)
	}
	return names
}

// Only returns the schema of a form that asks for these inputs alone.
func (s *Schema) Only(inputs []string) *Schema {
	var only Schema
	for _, name := range inputs {
		in := *s.Input(name)
		in.OffForm = false
		only.Inputs = append(only.Inputs, in)
	}
	return &only
}

var operationSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
	{Name: "label"}, {Name: "description"}, {Name: "inputs"}, {Name: "set"}, {Name: "replace"}, {Name: "invoke"},
}}

// readOperation comes after the manifest's inputs.
func (rd *reader) readOperation(block *hcl.Block) {
	content, diagnostics := block.Body.Content(operationSchema)
	if !rd.ok(diagnostics) {
		return
	}
	settings := content.Attributes
	o := Operation{Name: block.Labels[0], at: position(&block.DefRange)}
	decode(rd, settings["label"], &o.Label)
	decode(rd, settings["description"], &o.Description)
	decode(rd, settings["invoke"], &o.Invoke)
	decode(rd, settings["inputs"], &o.Inputs)
	decode(rd, settings["replace"], &o.Replace)
	o.Label = cmp.Or(o.Label, labelOf(o.Name))
	rd.faults.CheckLabel(o.at, o.Label, 100)
	for _, name := range o.Inputs {
		rd.settableInput(o.at, name)
	}
	if setting := settings["set"]; setting != nil {
		rd.readSet(&o, setting)
	}
	rd.checkAddresses(&o)

	changes := len(o.Inputs)+len(o.Set)+len(o.Replace) > 0
	if changes && o.Invoke != "" {
		rd.faults.Add(o.at, "invoke runs one action and applies nothing else, so it cannot go with inputs, set or replace")
	}
	if !changes && o.Invoke == "" {
		rd.faults.Add(o.at, "the operation %q does nothing; give it inputs, set, replace or invoke", o.Name)
	}
	rd.schema.Operations = append(rd.schema.Operations, o)
}

// labelOf turns rotate-password into "Rotate password". A name is an identifier, so it is not empty.
func labelOf(name string) string {
	words := []rune(strings.NewReplacer("-", " ", "_", " ").Replace(name))
	return strings.ToUpper(string(words[:1])) + string(words[1:])
}

// settableInput returns the input with this name, if an operation may give it a value. Otherwise it notes a fault.
func (rd *reader) settableInput(at, name string) *Input {
	in := rd.schema.Input(name)
	if in == nil {
		rd.faults.Add(at, "there is no input %q%s", name, fault.Suggest(name, rd.schema.InputNames()))
		return nil
	}
	if in.Fixed != "" {
		rd.faults.Add(at, "the input %q has a fixed value, so an operation cannot change it", name)
		return nil
	}
	return in
}

func (rd *reader) readSet(o *Operation, setting *hcl.Attribute) {
	pairs, diagnostics := hcl.ExprMap(setting.Expr)
	if !rd.ok(diagnostics) {
		return
	}
	expressions := make(map[string]hcl.Expression, len(pairs))
	for _, pair := range pairs {
		var name string
		rd.ok(gohcl.DecodeExpression(pair.Key, nil, &name))
		expressions[name] = pair.Value
	}
	o.Set = map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		in := rd.settableInput(position(&setting.Range), name)
		value, diagnostics := expressions[name].Value(nil)
		if !rd.ok(diagnostics) || in == nil {
			continue
		}
		if slices.Contains(o.Inputs, name) {
			rd.faults.Add(position(&setting.Range), "the operation both asks for %q and sets it", name)
		}
		o.Set[name], _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // without JSON, it fails the check
		rd.checkAt(setting, *in, o.Set[name])
	}
}

// checkAddresses also gives the addresses the engines' spelling.
func (rd *reader) checkAddresses(o *Operation) {
	for i, text := range o.Replace {
		address, err := ParseAddress(text)
		if err != nil {
			rd.faults.Add(o.at, "%.200q %v", text, err)
			continue
		}
		o.Replace[i] = address.String()
	}
	if _, isAction := placeOfAction(o.Invoke); o.Invoke != "" && !isAction {
		rd.faults.Add(o.at, "%.200q is not an action's address without keys, such as action.local_command.restart", o.Invoke)
	}
}

// placeOfAction reads an address such as module.app.action.local_command.restart.
func placeOfAction(address string) (at place, isAction bool) {
	steps := strings.Split(address, ".")
	if slices.ContainsFunc(steps, func(step string) bool { return !hclsyntax.ValidIdentifier(step) }) {
		return place{}, false
	}
	for len(steps) > 3 && steps[0] == "module" {
		at.module = childModule(at.module, steps[1])
		steps = steps[2:]
	}
	at.block = strings.Join(steps, ".")
	return at, len(steps) == 3 && steps[0] == "action"
}

// CheckOperations holds the operations' addresses against a module's configuration.
// Until its children have been fetched, it can tell only whether the root module calls the child that an address names.
func (s *Schema) CheckOperations(c *Config, hasChildren bool) (faults fault.Fields) {
	check := func(o Operation, address string, at place) {
		if at.module != "" && !hasChildren {
			child, _, _ := strings.Cut(at.module, ".")
			at = place{block: "module." + child}
		}
		_, isModule := c.dirs[at.module]
		if isModule || at.module == "" {
			if _, isDeclared := c.module(at.module).blocks[at.block]; isDeclared {
				return
			}
		}
		faults.Add(cmp.Or(o.at, ManifestName), "the operation %q names %s, which the module does not have%s", o.Name, address, c.suggest(address))
	}
	for _, o := range s.Operations {
		for _, text := range o.Replace {
			if address, err := ParseAddress(text); err == nil {
				check(o, text, placeOf(address))
			}
		}
		if at, isAction := placeOfAction(o.Invoke); isAction {
			check(o, o.Invoke, at)
		}
	}
	return faults
}

// suggest offers a resource or an action of the root module.
func (c *Config) suggest(address string) string {
	var known []string
	for _, key := range slices.Sorted(maps.Keys(c.module("").blocks)) {
		if resource, isResource := strings.CutPrefix(key, "resource."); isResource || strings.HasPrefix(key, "action.") {
			known = append(known, resource)
		}
	}
	return fault.Suggest(address, known)
}
