package stack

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

// readInputs takes the values of a request: as JSON, or for a form as text that each input's type converts.
func readInputs(schema *module.Schema, w *workspace.Workspace, values map[string]json.RawMessage, form bool) (inputs seal.Values, faults fault.Fields) {
	if inputs = schema.Given(values); form {
		inputs, faults = schema.FromForm(values)
	}
	w.CheckOrderEnv(schema.Env(inputs), &faults)
	return inputs, faults
}

// mergeInputs returns a stack's own inputs as a request leaves them. An update may drop only those that it unsets.
func mergeInputs(schema *module.Schema, own, given seal.Values, r Request, faults *fault.Fields) seal.Values {
	known := append(schema.InputNames(), slices.Sorted(maps.Keys(own))...)
	remaining := maps.Clone(own)
	for i, name := range r.Unset {
		path := fmt.Sprintf("unset[%d]", i)
		if _, isGiven := given[name]; isGiven {
			faults.Add(path, "%.80q is also among the inputs; give it a value or unset it", name)
		}
		if !slices.Contains(known, name) && len(*faults) < 100 {
			faults.Add(path, "%.80q is no input of the stack%s", name, fault.Suggest(name, known))
		}
		delete(remaining, name)
	}
	merged, dropped := schema.Carry(remaining)
	for _, name := range r.Unset {
		delete(merged, name) // it may have been carried from its former name
	}
	for _, name := range dropped {
		if r.Action == Update && string(own[name].JSON) != "null" {
			faults.Add("inputs."+name, "was given to the stack, and this version has no such input; "+
				"unset it to let it go, or if it was renamed, have the manifest say so with renamed_from")
		}
	}
	maps.Copy(merged, given)
	return merged
}

// besides returns the faults, and of more those that are not about the same input. A value that could not be read is not also missing.
func besides(faults, more fault.Fields) fault.Fields {
	return append(faults, slices.DeleteFunc(more, func(m fault.Field) bool {
		return slices.ContainsFunc(faults[:min(len(faults), 100)], func(f fault.Field) bool { return f.Path == m.Path })
	})...)
}
