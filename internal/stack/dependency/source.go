package dependency

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// A source is a stack that others read.
type source struct {
	stack   *lifecycle.Stack
	current *lifecycle.Run // only for choosing
	schema  *module.Schema
	outputs seal.Values
}

func readSource(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack) (*source, error) {
	version, err := r.Version(ctx, stack, "")
	if err != nil {
		return nil, err
	}
	outputs, err := r.Outputs(ctx, stack)
	if err != nil {
		return nil, err
	}
	return &source{stack: stack, schema: &version.Schema, outputs: outputs}, nil
}

// output returns an output as a stack in this workspace reads it, or says why that cannot.
func (s *source) output(name, workspaceID string) (value seal.Value, refusal string) {
	declared := s.schema.Output(name)
	if declared == nil {
		return seal.Value{}, fmt.Sprintf("%s has no output %q at its version %s", s.stack.Name, name, s.stack.Version)
	}
	value = seal.Value{JSON: s.outputs[name].JSON, Sensitive: s.outputs[name].Sensitive || declared.Sensitive}
	if value.JSON == nil { // a state leaves out a null
		value.JSON = json.RawMessage("null")
	}
	if value.Sensitive && s.stack.WorkspaceID != workspaceID && !declared.ForDependents {
		return seal.Value{}, fmt.Sprintf("the output %q of %s is sensitive, and stays in its workspace unless the manifest of %s marks it for_dependents",
			name, s.stack.Name, s.stack.Item)
	}
	return value, ""
}

// Renew returns a dependent's dependencies with their outputs as they are now, and names those that have changed.
// An output that can no longer be read counts as changed, and keeps its value, so that its dependent can still be destroyed.
func Renew(ctx context.Context, r stacktx.Reader, dependent *lifecycle.Stack, had module.Upstreams) (renewed module.Upstreams, changed []string, err error) {
	renewed = maps.Clone(had)
	for _, name := range slices.Sorted(maps.Keys(had)) {
		stack, err := r.Stack(ctx, dependent.TenantID, had[name].StackID)
		if err != nil {
			return nil, nil, err
		}
		found, err := readSource(ctx, r, stack)
		if err != nil {
			return nil, nil, err
		}
		outputs := maps.Clone(had[name].Outputs)
		for _, output := range slices.Sorted(maps.Keys(outputs)) {
			value, refusal := found.output(output, dependent.WorkspaceID)
			if refusal != "" || !value.Equals(outputs[output]) {
				changed = append(changed, module.DependencyOutput(name, output))
			}
			if refusal == "" {
				outputs[output] = value
			}
		}
		renewed[name] = module.Upstream{StackID: stack.ID, Outputs: outputs}
	}
	return renewed, changed, nil
}
