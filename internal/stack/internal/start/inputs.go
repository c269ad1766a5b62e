package start

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/workspace"
)

// maxFaults bounds the work that is spent on wording the faults of one request.
const maxFaults = 100

// ReadInputs takes the values of a request: as JSON, or for a form as text that each input's type converts.
func ReadInputs(schema *module.Schema, w *workspace.Workspace, values map[string]json.RawMessage, isForm bool) (inputs seal.Values, faults fault.Fields) {
	if isForm {
		inputs, faults = schema.FromForm(values)
	} else {
		inputs = schema.Given(values)
	}
	schema.CheckFixedSources(inputs, &faults)
	w.CheckOrderEnv(schema.Env(inputs), &faults)
	return inputs, faults
}

// mergeInputs returns a stack's own inputs as a request leaves them. An update may drop only those that it unsets.
func mergeInputs(from, to *module.Schema, own, given seal.Values, r Request, faults *fault.Fields) seal.Values {
	known := slices.Concat(to.InputNames(), from.InputNames(), slices.Sorted(maps.Keys(own)))
	if len(r.Unset) > 0 {
		known = slices.Concat(known, from.AttributePaths(), to.AttributePaths())
	}
	remaining := maps.Clone(own)
	for i, name := range r.Unset {
		path := fmt.Sprintf("unset[%d]", i)
		if _, isGiven := given[name]; isGiven {
			faults.Add(path, "%.80q is also among the inputs; give it a value or unset it", name)
		}
		if !slices.Contains(known, name) && len(*faults) < maxFaults {
			faults.Add(path, "%.80q is no input of the stack%s", name, fault.Suggest(name, known))
		}
		delete(remaining, name)
	}
	merged, dropped := to.Carry(remaining)
	for _, name := range r.Unset {
		delete(merged, name) // it may have been carried from its former name
	}
	for _, name := range dropped {
		if r.Action.Traits().Converges && string(own[name].JSON) != "null" {
			faults.Add("inputs."+name, "was given to the stack, and this version has no such input; "+
				"unset it to let it go, or if it was renamed, have the manifest say so with renamed_from")
		}
	}
	maps.DeleteFunc(merged, func(name string, _ seal.Value) bool { return given[name].JSON != nil })
	merged, dropped = to.DropAttributes(merged, r.Unset)
	for _, path := range dropped {
		if r.Action.Traits().Converges {
			faults.Add("inputs."+path, "was given to the stack, and this version has no such attribute; unset it to let it go")
		}
	}
	maps.Copy(merged, given)
	return merged
}

// checkSilentRenames is for an input that the stack has from its workspace. A version may well stop reading such a variable.
// But if it also gains an input of the same type, which would take its default, that may be the same input under a new name.
func checkSilentRenames(from, to *module.Schema, own, merged seal.Values, around module.Surroundings, unset []string, faults *fault.Fields) {
	before := from.Resolve(own, around)
	after := to.Resolve(merged, around)
	for _, old := range from.Inputs {
		isLost := before.Sources[old.Name] == module.FromWorkspace && to.NameFor(old.Name) == ""
		if !isLost || slices.Contains(unset, old.Name) {
			continue
		}
		for _, gained := range to.Inputs {
			isNew := from.Input(gained.Name) == nil && gained.RenamedFrom == "" && gained.Fixed == ""
			source := after.Sources[gained.Name]
			takesDefault := !gained.Required && source == module.FromModule || source == module.FromManifest
			if isNew && takesDefault && gained.Type.Equals(old.Type) {
				faults.Add("inputs."+old.Name, "comes from the workspace, and this version has no such input, but has a new %s that would "+
					"take its default; give that one a value, unset this one, or have the manifest say renamed_from", gained.Name)
				break
			}
		}
	}
}

// Besides returns the faults, and of more those that are not about the same input. A value that could not be read is not also missing.
func Besides(faults, more fault.Fields) fault.Fields {
	hasFault := map[string]bool{}
	for _, f := range faults {
		hasFault[f.Path] = true
	}
	return append(faults, slices.DeleteFunc(more, func(f fault.Field) bool { return hasFault[f.Path] })...)
}
