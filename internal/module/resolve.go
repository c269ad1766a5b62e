package module

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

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
	Labels                          map[string]string
	WorkspaceName                   string
	WorkspaceVariables              seal.Values
	Dependencies                    Upstreams
}

// Resolved is what a run passes to the module.
type Resolved struct {
	Values  seal.Values       // none for a variable that keeps the module's own default
	Sources map[string]Source // for every variable
	Faults  fault.Fields      // of computed values

	Options map[string][]json.RawMessage // of the inputs that have theirs from a dependency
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

// Marked returns the inputs with those marked that this version keeps secret. What was secret stays so.
func (s *Schema) Marked(inputs seal.Values) seal.Values {
	marked := seal.Values{}
	for name, value := range inputs {
		if in := s.Input(name); in != nil && in.Secret() {
			value.Sensitive = true
		}
		marked[name] = value
	}
	return marked
}

// Carry returns a stack's inputs under the names that this version has for them, and the names of those that it has no place for.
func (s *Schema) Carry(inputs seal.Values) (carried seal.Values, dropped []string) {
	carried = seal.Values{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		to := s.NameFor(name)
		_, alsoGiven := inputs[to]
		if to == "" || to != name && alsoGiven {
			dropped = append(dropped, name)
			continue
		}
		carried[to] = inputs[name]
	}
	return s.Marked(carried), dropped
}

// NameFor returns the name that this version has for an input of an earlier one, or "" if it has dropped the input.
func (s *Schema) NameFor(input string) string {
	if in := s.successor(input); in != nil {
		return in.Name
	}
	if s.envName(input) != "" {
		return input
	}
	return ""
}

// Resolve gives each input its strongest value, but for those that read a component.
func (s *Schema) Resolve(inputs seal.Values, around Surroundings) Resolved {
	return s.NewScope(inputs, around).Resolve()
}

// Resolve gives each input its strongest value. A fixed one that is not known yet has none.
func (sc *Scope) Resolve() Resolved {
	r := Resolved{Values: maps.Clone(sc.given.Values), Sources: sc.given.Sources}
	for _, in := range sc.schema.Inputs {
		if in.OptionsFrom != "" {
			sc.resolveOptions(&in, &r)
		}
		if in.Fixed == "" {
			continue
		}
		value, err := sc.input(&in)
		var fixed seal.Value
		if err == nil {
			fixed, err = sealed(value)
		}
		if err != nil {
			r.Faults.Add("manifest."+in.Name, "%v", err)
		} else if fixed.JSON != nil {
			r.Values[in.Name] = fixed
		}
	}
	return r
}

func (sc *Scope) resolveOptions(in *Input, r *Resolved) {
	options, areKnown, err := sc.options(in)
	if err != nil {
		r.Faults.Add("manifest."+in.Name, "%v", err)
	}
	if !areKnown {
		return
	}
	if r.Options == nil {
		r.Options = map[string][]json.RawMessage{}
	}
	r.Options[in.Name] = options
}

// choose settles the inputs that are not fixed. A workspace variable that is no input is not passed.
func (s *Schema) choose(inputs, workspace seal.Values) Resolved {
	r := Resolved{Values: seal.Values{}, Sources: map[string]Source{}}
	for _, in := range s.Inputs {
		var value seal.Value
		source, own, shared := FromManifest, inputs[in.Name], workspace[in.Name]
		if former := workspace[in.RenamedFrom]; !shared.IsSet() || former.Enforced && !shared.Enforced {
			shared = former
		}
		switch {
		case in.Fixed != "":
		case shared.Enforced:
			value, source = shared, FromWorkspace
		case own.JSON != nil:
			value, source = own, FromOrder
		case shared.IsSet():
			value, source = shared, FromWorkspace
		case in.Preset != nil:
			value.JSON = in.Preset
		default:
			source = FromModule
		}
		r.Sources[in.Name] = source
		if value.IsSet() {
			value.Sensitive = value.Sensitive || in.Secret()
			value.Enforced = false
			r.Values[in.Name] = value
		}
	}
	return r
}

// Wired returns those of the values that read a component, and whether none is missing.
func (s *Schema) Wired(r Resolved) (wired seal.Values, all bool) {
	wired = seal.Values{}
	for _, in := range s.Inputs {
		if value, known := r.Values[in.Name]; in.Wired && known {
			wired[in.Name] = value
		} else if in.Wired {
			return nil, false
		}
	}
	return wired, true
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

// Split parts the module's variables into those that a plan keeps, and the ephemeral ones.
func (s *Schema) Split(values seal.Values) (lasting, ephemeral seal.Values) {
	lasting, ephemeral = seal.Values{}, seal.Values{}
	for name, value := range values {
		switch in := s.Input(name); {
		case in == nil || in.Extra:
		case in.Ephemeral:
			ephemeral[name] = value
		default:
			lasting[name] = value
		}
	}
	return lasting, ephemeral
}

// Changed returns the variables whose values differ between two runs. One that is not given has its default.
func (s *Schema) Changed(before, after seal.Values) (changed []string) {
	for _, in := range s.Inputs {
		was, now := before[in.Name], after[in.Name]
		if !was.Equals(now) && !in.value(was).Equals(in.value(now)).RawEquals(cty.True) {
			changed = append(changed, in.Name)
		}
	}
	return changed
}
