package stack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Outputs are what a stack returns.
type Outputs struct {
	Values     seal.Values
	Revealable []string // the secret ones that the actor may reveal
	Stale      bool     // its last apply did not succeed, so they are from before that
}

// Outputs returns those of a stack's module and of its manifest. Secrets have no value unless revealed.
// An owner without a role for that is shown the ones that the manifest marks for_owner.
func (s *Service) Outputs(ctx context.Context, actor access.Actor, stackID string, reveal bool) (Outputs, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return Outputs{}, err
	}
	values, err := s.db.Outputs(ctx, stack)
	if err != nil {
		return Outputs{}, err
	}
	outputs := Outputs{Values: values.Redacted(), Stale: stack.OutputsState != nil}
	outputs.Revealable, err = s.revealable(ctx, actor, stack, values)
	if err != nil || !reveal {
		return outputs, err
	}
	if err := actor.MayOn(access.Reveal, stack.Ownership()); err != nil && outputs.Revealable == nil {
		return Outputs{}, err
	}
	for _, name := range outputs.Revealable {
		outputs.Values[name] = values[name]
	}
	details := tenant.Details{"outputs": fault.Sentence(strings.Join(outputs.Revealable, ","))}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.reveal", stackID, details); err != nil {
		return Outputs{}, err
	}
	return outputs, nil
}

func (s *Service) revealable(ctx context.Context, actor access.Actor, stack *lifecycle.Stack, values seal.Values) (names []string, err error) {
	mayRevealAll := actor.MayOn(access.Reveal, stack.Ownership()) == nil
	if !mayRevealAll && !actor.Owns(stack.Ownership()) {
		return nil, nil
	}
	version, err := s.db.Version(ctx, stack, "")
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		declared := version.Schema.Output(name)
		if values[name].Sensitive && (mayRevealAll || declared != nil && declared.ForOwner) {
			names = append(names, name)
		}
	}
	return names, nil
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
