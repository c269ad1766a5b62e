package module

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Source is where a variable's value comes from.
type Source string

// The sources. Resolve has their order.
const (
	FromManifest  Source = "manifest"
	FromWorkspace Source = "workspace"
	FromOrder     Source = "order"
	FromModule    Source = "module"
)

// Surroundings are what decides a stack's variables, beside its inputs.
type Surroundings struct {
	StackID, StackName, ExternalRef string
	WorkspaceName                   string
	Shared                          seal.Values // the workspace's variables
}

// Resolved is what a run passes to the module.
type Resolved struct {
	Values  seal.Values       // none for a variable that keeps the module's own default
	Sources map[string]Source // for every variable
	Faults  fault.Fields      // of computed values
}

// Given turns the values of a request into inputs, marking the secret ones.
func (s *Schema) Given(values map[string]json.RawMessage) seal.Values {
	inputs := seal.Values{}
	for name, value := range values {
		in := s.Input(name)
		inputs[name] = seal.Value{JSON: value, Sensitive: in != nil && in.Secret()}
	}
	return inputs
}

// Carry returns those of a stack's inputs that this version still has. What was secret stays so.
func (s *Schema) Carry(inputs seal.Values) seal.Values {
	carried := seal.Values{}
	for name, value := range inputs {
		if in := s.Input(name); in != nil {
			value.Sensitive = value.Sensitive || in.Secret()
			carried[name] = value
		}
	}
	return carried
}

// Resolve gives each of the module's variables its strongest value. A workspace variable that the module does not declare is not passed.
func (s *Schema) Resolve(inputs seal.Values, around Surroundings) Resolved {
	r := Resolved{Values: seal.Values{}, Sources: map[string]Source{}}
	for _, in := range s.Inputs {
		var value seal.Value
		source, own, shared := FromManifest, inputs[in.Name], around.Shared[in.Name]
		switch {
		case in.Fixed != "":
			var err error
			if value.JSON, err = in.compute(&around); err != nil {
				r.Faults.Add("manifest."+in.Name, "%v", err)
			}
		case shared.Enforced:
			value, source = shared, FromWorkspace
		case own.JSON != nil:
			value, source = own, FromOrder
		case shared.JSON != nil:
			value, source = shared, FromWorkspace
		case in.Preset != nil:
			value.JSON = in.Preset
		default:
			source = FromModule
		}
		if r.Sources[in.Name] = source; value.JSON != nil {
			r.Values[in.Name] = seal.Value{JSON: value.JSON, Sensitive: value.Sensitive || in.Secret()}
		}
	}
	return r
}

// path names a variable by where a person would mend it.
func (r Resolved) path(name string) string {
	switch r.Sources[name] {
	case FromWorkspace:
		return "workspace.variables." + name
	case FromManifest:
		return "manifest." + name
	default:
		return "inputs." + name
	}
}

// Split parts values into those that a plan keeps, and the ephemeral ones.
func (s *Schema) Split(values seal.Values) (lasting, ephemeral seal.Values) {
	lasting, ephemeral = seal.Values{}, seal.Values{}
	for name, value := range values {
		if s.Input(name).Ephemeral {
			ephemeral[name] = value
		} else {
			lasting[name] = value
		}
	}
	return lasting, ephemeral
}

// compute evaluates a fixed value. With no surroundings, as at publishing, it returns nil for one that depends on them.
func (in *Input) compute(around *Surroundings) (json.RawMessage, error) {
	fact := func(string) cty.Value { return cty.UnknownVal(cty.String) }
	known := around != nil
	if known {
		fact = cty.StringVal
	} else {
		around = &Surroundings{}
	}
	if len(in.Fixed) > maxRule {
		return nil, errors.New("the value is longer than 4 KB")
	}
	expr, diagnostics := hclsyntax.ParseTemplate([]byte(in.Fixed), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	budget := totalBudget / 16
	meter(expr, &budget)
	value, diagnostics := expr.Value(&hcl.EvalContext{Functions: functions, Variables: map[string]cty.Value{
		"stack":     cty.ObjectVal(map[string]cty.Value{"id": fact(around.StackID), "name": fact(around.StackName), "external_ref": fact(around.ExternalRef)}),
		"workspace": cty.ObjectVal(map[string]cty.Value{"name": fact(around.WorkspaceName)}),
	}})
	switch {
	case diagnostics.HasErrors():
		return nil, fmt.Errorf("%s: %s", diagnostics[0].Summary, diagnostics[0].Detail)
	case budget <= 0, sizeOf(value) > maxValue, known && !value.IsWhollyKnown():
		return nil, errors.New("the value is too costly to compute, or needs an engine's function")
	case !value.IsWhollyKnown():
		return nil, nil
	}
	encoded, err := json.Marshal(ctyjson.SimpleJSONValue{Value: value})
	if err != nil {
		return nil, errors.New("the value is infinite")
	}
	return encoded, nil
}

// Changed returns the variables whose values differ between two runs. One that is not given has its default.
func (s *Schema) Changed(before, after seal.Values) (changed []string) {
	for _, in := range s.Inputs {
		was, now := before[in.Name], after[in.Name]
		if !bytes.Equal(was.JSON, now.JSON) && !in.value(was).Equals(in.value(now)).RawEquals(cty.True) {
			changed = append(changed, in.Name)
		}
	}
	return changed
}
