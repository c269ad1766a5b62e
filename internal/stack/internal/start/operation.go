package start

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// FindOperation returns an operation of a stack's version.
func FindOperation(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack, name string) (*module.Operation, error) {
	version, err := r.Version(ctx, stack, "")
	if err != nil {
		return nil, err
	}
	if operation := version.Schema.Operation(name); operation != nil {
		return operation, nil
	}
	var faults fault.Fields
	if offered := version.Schema.OperationNames(); offered != nil {
		faults.Add("operation", "%s %s has no operation %.100q; it has %s", stack.Item, stack.Version, name, strings.Join(offered, ", "))
	} else {
		faults.Add("operation", "%s %s has no operations", stack.Item, stack.Version)
	}
	return nil, faults.Err()
}

// expandOperation makes the request ask for what its operation declares.
func (r *Request) expandOperation(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) (err error) {
	r.operation, err = FindOperation(ctx, tx.Reader, stack, r.Operation)
	if err != nil {
		return err
	}
	r.Replace = r.operation.Replace
	if r.operation.Invoke != "" {
		r.Action = lifecycle.Invoke
	}
	return nil
}

// addOperationInputs holds the given inputs against those that the operation asks for, and adds those that it sets.
func (d *drafter) addOperationInputs() {
	operation := d.request.operation
	for _, name := range slices.Sorted(maps.Keys(d.given)) {
		if !slices.Contains(operation.Inputs, name) {
			d.faults.Add("inputs."+name, "is not an input that the operation %s asks for", operation.Name)
		}
	}
	if len(operation.Inputs) > 0 && len(d.given)+len(operation.Set)+len(operation.Replace) == 0 && d.faults == nil {
		d.faults.Add("inputs."+operation.Inputs[0], "is what the operation %s asks for, and nothing was given", operation.Name)
	}
	maps.Copy(d.given, d.version.Schema.Given(operation.Set))

	shared := d.workspace.Reveal().Variables
	for _, name := range slices.Sorted(maps.Keys(d.given)) {
		if shared[name].Enforced {
			d.faults.Add("inputs."+name, "is enforced by the workspace, so the operation would change nothing")
		}
	}
}

// instancesOf returns the instances in a state that an operation's addresses name.
func instancesOf(addresses []string, objects map[string]string, faults *fault.Fields) (instances []string) {
	for _, text := range addresses {
		declared, _ := module.ParseAddress(text) // publishing has checked it
		before := len(instances)
		for known := range objects {
			if instance, err := module.ParseAddress(known); err == nil && declared.Covers(instance) {
				instances = append(instances, known)
			}
		}
		if len(instances) == before {
			faults.Add("operation", "replaces %s, which the stack's state does not have", text)
		}
	}
	slices.Sort(instances)
	return slices.Compact(instances)
}

// draftInvoke is for an operation that runs an action of the stack's own module. That takes no part of its components.
func (d *drafter) draftInvoke(ctx context.Context) (lifecycle.RunDraft, error) {
	last, err := d.tx.LastApply(ctx, d.stack)
	if err != nil {
		return lifecycle.RunDraft{}, err
	}
	if last.Variables == nil && d.stack.Status != lifecycle.StackReady {
		return lifecycle.RunDraft{}, fault.New(fault.WrongStatus, "Nothing of the stack has been applied, so there is nothing for its action to work on.")
	}
	d.draft.HasComponents = false
	d.draft.Options.Invoke = d.request.operation.Invoke
	d.draft.Options.Wired = last.Wired
	return d.draft, d.faults.Err()
}
