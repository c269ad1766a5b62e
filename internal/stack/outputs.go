package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Outputs are what a stack returns.
type Outputs struct {
	Values seal.Values
	Stale  bool // its last apply did not succeed, so they are from before that
}

// Outputs returns a stack's outputs. Secrets have no value unless revealed.
func (s *Service) Outputs(ctx context.Context, actor tenant.Actor, stackID string, reveal bool) (Outputs, error) {
	permission := tenant.View
	if reveal {
		permission = tenant.Reveal
	}
	row, err := s.stackRow(ctx, actor, permission, stackID)
	if err != nil {
		return Outputs{}, err
	}
	values, err := s.outputs(ctx, s.db.Queries, row)
	if err != nil {
		return Outputs{}, err
	}
	if !reveal {
		values = values.Redacted()
	} else if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.reveal", stackID, nil); err != nil {
		return Outputs{}, err
	}
	return Outputs{Values: values, Stale: row.OutputsState != nil}, nil
}

// outputs returns those of the stack's module and those of its manifest, and never nil.
func (s *Service) outputs(ctx context.Context, q *db.Queries, stack db.Stack) (seal.Values, error) {
	all := seal.Values{}
	outputs, err := s.states.Outputs(ctx, q, stack, *cmp.Or(stack.OutputsState, &stack.StateNumber))
	if maps.Copy(all, outputs); err == nil && stack.Outputs != nil {
		outputs, err = seal.OpenJSON[seal.Values](s.keys, stackOutputsAt(stack), stack.Outputs)
		maps.Copy(all, outputs)
	}
	return all, err
}

func stackOutputsAt(stack db.Stack) seal.Place {
	return seal.At("stacks.outputs", stack.TenantID, stack.ID)
}

// State returns a stack's state file: the version with this number, or for 0 the current one.
func (s *Service) State(ctx context.Context, actor tenant.Actor, stackID string, number int32) ([]byte, error) {
	row, err := s.stackRow(ctx, actor, tenant.ReadState, stackID)
	if err != nil {
		return nil, err
	}
	if number == 0 {
		number = row.StateNumber
	}
	snapshot, err := s.states.Version(ctx, s.db.Queries, row, number)
	if err == nil {
		err = tenant.Audit(ctx, s.db.Queries, actor, "stack.read_state", stackID, tenant.Details{"number": strconv.Itoa(int(number))})
	}
	if err != nil {
		return nil, err
	}
	return snapshot.File(), nil
}

// A StateVersion describes one stored state.
type StateVersion struct {
	CreatedAt time.Time
	Current   bool
	Late      bool // it arrived after its run had ended
	Number    int32
	RunID     string
	Serial    int64
}

// ListStates returns a stack's state versions, newest first.
func (s *Service) ListStates(ctx context.Context, actor tenant.Actor, stackID string, page store.Page) (list store.List[StateVersion], err error) {
	stack, err := s.stackRow(ctx, actor, tenant.View, stackID)
	if err != nil {
		return list, err
	}
	before, err := page.Number()
	if err != nil {
		return list, err
	}
	rows, err := s.db.ListStates(ctx, actor.TenantID, stackID, before, page.Rows())
	if err != nil {
		return list, fmt.Errorf("list states: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListStatesRow) string { return strconv.Itoa(int(row.Number)) },
		func(row db.ListStatesRow) (StateVersion, error) {
			return StateVersion{
				Number: row.Number, RunID: row.RunID, Serial: row.Serial, Late: row.Late,
				Current: row.Number == stack.StateNumber, CreatedAt: row.CreatedAt,
			}, nil
		})
}
