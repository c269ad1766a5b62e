package stack

import (
	"encoding/json"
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

// besides returns the faults, and of more those that are not about the same input. A value that could not be read is not also missing.
func besides(faults, more fault.Fields) fault.Fields {
	return append(faults, slices.DeleteFunc(more, func(m fault.Field) bool {
		return slices.ContainsFunc(faults[:min(len(faults), 100)], func(f fault.Field) bool { return f.Path == m.Path })
	})...)
}
