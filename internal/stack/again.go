package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
)

// earlierRun returns the run whose inputs a request wants again.
func (s *Service) earlierRun(ctx context.Context, actor access.Actor, id string) (*lifecycle.Run, error) {
	run, err := s.db.VisibleRun(ctx, actor, id)
	if fault.Is(err, fault.NotFound) {
		var faults fault.Fields
		faults.Add("inputs_from", "%v", err)
		return nil, faults.Err()
	}
	return run, err
}

// inputsForOrder returns an order's inputs over those of an earlier run.
// A secret is taken only for someone who could reveal it, or who has given it with an order of their own.
func (s *Service) inputsForOrder(ctx context.Context, actor access.Actor, schema *module.Schema, o Order) (map[string]json.RawMessage, error) {
	run, err := s.earlierRun(ctx, actor, o.InputsFrom)
	if err != nil {
		return nil, err
	}
	source, err := s.db.Stack(ctx, run.TenantID, run.StackID)
	if err != nil {
		return nil, err
	}
	var faults fault.Fields
	if source.Item != o.Item {
		faults.Add("inputs_from", "is a run of %s, and not of %s", source.Item, o.Item)
	}
	isOwnOrder := run.Action == lifecycle.Create && run.Place == lifecycle.Root && run.RequestedBy == actor.Name && run.RequestedFor == actor.OnBehalfOf
	mayTakeSecrets := isOwnOrder || actor.MayOn(access.Reveal, source.Ownership()) == nil
	inputs := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(run.Inputs)) {
		nameNow := cmp.Or(schema.NameFor(name), name)
		in := schema.Input(nameNow)
		staysSecret := in != nil && in.Secret()
		if run.Inputs[name].Sensitive && o.Inputs[nameNow] == nil && (!mayTakeSecrets || !staysSecret) {
			faults.Add("inputs."+nameNow, "was a secret in that run, so give it again")
		}
		inputs[nameNow] = run.Inputs[name].JSON
	}
	maps.Copy(inputs, o.Inputs)
	return inputs, faults.Err()
}

// takeEarlierInputs makes a request give its stack exactly the inputs of one of its earlier runs, and over those the request's own.
func (s *Service) takeEarlierInputs(ctx context.Context, actor access.Actor, runID string, asked *start.Request, stackID string) error {
	run, err := s.earlierRun(ctx, actor, runID)
	if err != nil {
		return err
	}
	if run.StackID != stackID {
		var faults fault.Fields
		faults.Add("inputs_from", "is a run of another stack")
		return faults.Err()
	}
	asked.Earlier = seal.Values{}
	maps.Copy(asked.Earlier, run.Inputs)
	return nil
}
