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
	values, err := s.db.Outputs(ctx, stack)
	if err != nil {
		return Outputs{}, err
	}
	outputs := Outputs{Values: values, Stale: stack.OutputsState != nil}
	if !reveal {
		outputs.Values = outputs.Values.Redacted()
		return outputs, nil
	}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.reveal", stackID, nil); err != nil {
		return Outputs{}, err
	}
	return outputs, nil
}

// RemoteState returns a state file with nothing but the outputs that are not sensitive, for terraform_remote_state.
// That data source would drop a sensitive output's mark.
func (s *Service) RemoteState(ctx context.Context, actor access.Actor, stackID string) ([]byte, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return nil, err
	}
	if err := stack.CheckLive(); err != nil {
		return nil, err
	}
	outputs, err := s.db.Outputs(ctx, stack)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(outputs, func(_ string, output seal.Value) bool { return output.Sensitive })
	if err := s.makeRoomToSend(ctx, stack, stack.OutputsNumber()); err != nil {
		return nil, err
	}
	snapshot, err := s.db.State(ctx, stack, stack.OutputsNumber())
	if err != nil {
		return nil, err
	}
	return snapshot.WithOnlyOutputs(outputs)
}
