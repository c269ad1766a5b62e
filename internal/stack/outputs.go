package stack

import (
	"context"
	"maps"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Outputs are what a stack returns.
type Outputs struct {
	Values seal.Values
	Stale  bool // its last apply did not succeed, so they are from before that
}

// Outputs returns those of a stack's module and of its manifest. Secrets have no value unless revealed.
func (s *Service) Outputs(ctx context.Context, actor access.Actor, stackID string, reveal bool) (Outputs, error) {
	permission := access.View
	if reveal {
		permission = access.Reveal
	}
	stack, err := s.db.PermittedStack(ctx, actor, permission, stackID)
	if err != nil {
		return Outputs{}, err
	}
	ofModule, err := s.db.StateOutputs(ctx, stack, stack.OutputsNumber())
	if err != nil {
		return Outputs{}, err
	}
	outputs := Outputs{Values: seal.Values{}, Stale: stack.OutputsState != nil}
	maps.Copy(outputs.Values, ofModule)
	maps.Copy(outputs.Values, stack.ManifestOutputs)
	if !reveal {
		outputs.Values = outputs.Values.Redacted()
		return outputs, nil
	}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.reveal", stackID, nil); err != nil {
		return Outputs{}, err
	}
	return outputs, nil
}
