package module

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// maxDependencies bounds those of one manifest.
const maxDependencies = 20

// A Dependency is a stack that exists already, which an order chooses and whose outputs the manifest reads.
type Dependency struct {
	Name        string   `json:"name"`
	Item        string   `json:"item"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Reads       []string `json:"reads,omitempty"` // the outputs that the manifest or its components read, in order

	At string `json:"-"` // file and line
}

// AlsoReads adds to the outputs that are read.
func (d *Dependency) AlsoReads(outputs ...string) {
	d.Reads = slices.Concat(d.Reads, outputs)
	slices.Sort(d.Reads)
	d.Reads = slices.Compact(d.Reads)
}

// An Upstream is the stack that has been chosen for a dependency, with the outputs that are read of it.
type Upstream struct {
	StackID string      `json:"stack_id"`
	Outputs seal.Values `json:"outputs,omitempty"`
}

// Upstreams holds them by the dependency's name. It is replaced as a whole, and never changed in place.
type Upstreams map[string]Upstream

// StackIDs returns the id of each dependency's stack, by name.
func (u Upstreams) StackIDs() map[string]string {
	ids := make(map[string]string, len(u))
	for name, upstream := range u {
		ids[name] = upstream.StackID
	}
	return ids
}

// Equal reports whether both have the same stacks with the same values.
func (u Upstreams) Equal(other Upstreams) bool {
	return maps.EqualFunc(u, other, func(a, b Upstream) bool {
		return a.StackID == b.StackID && a.Outputs.Differing(b.Outputs) == nil
	})
}

// RenewedFrom returns the same stacks and outputs, with the values that newer has for any of them.
func (u Upstreams) RenewedFrom(newer Upstreams) Upstreams {
	renewed := maps.Clone(u)
	for name, upstream := range u {
		upstream.Outputs = maps.Clone(upstream.Outputs)
		for _, source := range newer {
			for output, value := range source.Outputs {
				if source.StackID == upstream.StackID && upstream.Outputs[output].IsSet() {
					upstream.Outputs[output] = value
				}
			}
		}
		renewed[name] = upstream
	}
	return renewed
}

// Dependency returns the dependency with this name, or nil.
func (s *Schema) Dependency(name string) *Dependency {
	i := slices.IndexFunc(s.Dependencies, func(d Dependency) bool { return d.Name == name })
	if i < 0 {
		return nil
	}
	return &s.Dependencies[i]
}

// DependencyNames returns them in the order of declaration.
func (s *Schema) DependencyNames() (names []string) {
	for _, d := range s.Dependencies {
		names = append(names, d.Name)
	}
	return names
}

// FormDependency returns the dependency that a field or a column stands for, by its name or its label; or "".
func (s *Schema) FormDependency(field string) string {
	for _, d := range s.Dependencies {
		if slices.Contains([]string{fold(d.Name), fold(d.Label), fold("dependency." + d.Name)}, fold(field)) && fold(field) != "" {
			return d.Name
		}
	}
	return ""
}

var dependencySchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "item", Required: true}, {Name: "label"}, {Name: "description"}}}

func (rd *reader) readDependency(block *hcl.Block) {
	content, diagnostics := block.Body.Content(dependencySchema)
	rd.ok(diagnostics)
	d := Dependency{Name: block.Labels[0], At: position(&block.DefRange)}
	decode(rd, content.Attributes["item"], &d.Item)
	decode(rd, content.Attributes["label"], &d.Label)
	decode(rd, content.Attributes["description"], &d.Description)
	rd.faults.CheckLabel(d.At, d.Label, 100)
	if len(rd.schema.Dependencies) == maxDependencies {
		rd.faults.Add(d.At, "a manifest may have %d dependencies", maxDependencies)
	}
	rd.schema.Dependencies = append(rd.schema.Dependencies, d)
}

// checkDependencyReference notes the output that a reference reads. It must name one, so that it is known when a stack is outdated.
func (rd *reader) checkDependencyReference(at string, steps []string) {
	if len(steps) < 3 {
		rd.faults.Add(at, "name one output of a dependency, as in dependency.network.vpc_id")
		return
	}
	d := rd.schema.Dependency(steps[1])
	if d == nil {
		rd.faults.Add(at, "there is no dependency %q%s", steps[1], fault.Suggest(steps[1], rd.schema.DependencyNames()))
		return
	}
	d.AlsoReads(steps[2])
}

// readPassed reads a component's dependencies, as in { network = dependency.shared_network }.
func (rd *reader) readPassed(setting *hcl.Attribute) map[string]string {
	pairs, diagnostics := hcl.ExprMap(setting.Expr)
	rd.ok(diagnostics)
	passed := map[string]string{}
	for _, pair := range pairs {
		reference, _ := hcl.AbsTraversalForExpr(pair.Value) // anything else has no steps
		steps := names(reference)
		name := constantText(pair.Key)
		if name == "" || len(steps) != 2 || steps[0] != "dependency" {
			rd.faults.Add(position(&setting.Range), "each of a component's dependencies must be one of this manifest's, as in network = dependency.network")
			continue
		}
		passed[name] = steps[1]
	}
	return passed
}

// Passes returns the blueprint's dependency that the component gets for one of its own: by default, the one of the same name.
func (c Component) Passes(name string) string {
	if passed, isNamed := c.Dependencies[name]; isNamed {
		return passed
	}
	return name
}

// Pass returns the dependencies of a component with this schema, from those of its blueprint.
func (c Component) Pass(part *Schema, ofBlueprint Upstreams) Upstreams {
	if len(part.Dependencies) == 0 {
		return nil
	}
	passed := Upstreams{}
	for _, d := range part.Dependencies {
		source := ofBlueprint[c.Passes(d.Name)]
		outputs := seal.Values{}
		for _, name := range d.Reads {
			outputs[name] = source.Outputs[name]
		}
		passed[d.Name] = Upstream{StackID: source.StackID, Outputs: outputs}
	}
	return passed
}

// dependencyFacts returns what a manifest reads as dependency. One that has not been chosen is unknown.
func (s *Schema) dependencyFacts(chosen Upstreams) cty.Value {
	facts := map[string]cty.Value{}
	for _, d := range s.Dependencies {
		facts[d.Name] = cty.DynamicVal
		if upstream, isChosen := chosen[d.Name]; isChosen {
			facts[d.Name] = objectOf(upstream.Outputs)
		}
	}
	return cty.ObjectVal(facts)
}

// options returns those that an input has from a dependency. It reports false while that has not been chosen.
func (sc *Scope) options(in *Input) (options []json.RawMessage, areKnown bool, err error) {
	list, err := sc.evaluate(in.OptionsFrom, cty.NilVal)
	if err != nil {
		return nil, false, err
	}
	if list.ContainsMarked() {
		return nil, false, errors.New("its options are sensitive, and a form would show them")
	}
	if !list.IsWhollyKnown() {
		return nil, false, nil
	}
	t := list.Type()
	if list.IsNull() || !t.IsTupleType() && !t.IsListType() && !t.IsSetType() {
		return nil, false, errors.New("its options must be a list; for a map, use keys()")
	}
	options = []json.RawMessage{}
	for _, option := range list.AsValueSlice() {
		encoded, err := in.encodeOption(option)
		if err != nil {
			return nil, false, fmt.Errorf("an option does not fit its type: %w", err)
		}
		options = append(options, encoded)
	}
	return options, true, nil
}

// WithOptions returns the schema for a form, with the options that these dependencies give.
func (s *Schema) WithOptions(around Surroundings) *Schema {
	filled := *s
	filled.Inputs = slices.Clone(s.Inputs)
	for name, options := range s.Resolve(nil, around).Options {
		filled.Input(name).Options = options
	}
	return &filled
}
