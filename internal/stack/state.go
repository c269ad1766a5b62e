package stack

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// State returns a stack's state file: the version with this number, or for 0 the current one. Its memory counts as in use until ctx ends.
func (s *Service) State(ctx context.Context, actor access.Actor, stackID string, number int32) ([]byte, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.ReadState, stackID)
	if err != nil {
		return nil, err
	}
	if number == 0 {
		number = stack.StateNumber
	}
	if err := s.makeRoomToSend(ctx, stack, number); err != nil {
		return nil, err
	}
	snapshot, err := s.db.State(ctx, stack, number)
	if err != nil {
		return nil, err
	}
	details := tenant.Details{"number": strconv.Itoa(int(number))}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "stack.read_state", stackID, details); err != nil {
		return nil, err
	}
	return snapshot.File(), nil
}

func (s *Service) makeRoomToSend(ctx context.Context, stack *lifecycle.Stack, stateNumber int32) error {
	size, err := s.db.Queries.GetStateSize(ctx, stack.TenantID, stack.ID, stateNumber)
	if err != nil {
		return fmt.Errorf("read the state's size: %w", err)
	}
	return budget.Transit.Until(ctx, stack.TenantID, size)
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
func (s *Service) ListStates(ctx context.Context, actor access.Actor, stackID string, page store.Page) (list store.List[StateVersion], err error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return list, err
	}
	before, err := page.Number()
	if err != nil {
		return list, err
	}
	rows, err := s.db.Queries.ListStates(ctx, actor.TenantID, stackID, before, page.Rows())
	if err != nil {
		return list, fmt.Errorf("list states: %w", err)
	}
	cursorOf := func(row db.ListStatesRow) string { return strconv.Itoa(int(row.Number)) }
	return store.NewList(page, rows, cursorOf, func(row db.ListStatesRow) (StateVersion, error) {
		return StateVersion{
			Number:    row.Number,
			RunID:     row.RunID,
			Serial:    row.Serial,
			Late:      row.Late,
			Current:   row.Number == stack.StateNumber,
			CreatedAt: row.CreatedAt,
		}, nil
	})
}

// LostByRollback returns the resources that a stack has now, and would no longer manage with an earlier state.
func (s *Service) LostByRollback(ctx context.Context, actor access.Actor, stackID string, number int32) ([]record.Resource, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.Administer, stackID)
	if err != nil {
		return nil, err
	}
	if number == 0 || number == stack.StateNumber {
		return nil, fault.New(fault.NotFound, "Choose an earlier state version on the stack's page.")
	}
	earlier, err := s.db.Objects(ctx, stack, number)
	if err != nil {
		return nil, err
	}
	current, err := s.db.Objects(ctx, stack, stack.StateNumber)
	if err != nil {
		return nil, err
	}
	secrets, err := s.db.InheritedSecrets(ctx, stack)
	if err != nil {
		return nil, err
	}
	mask := secrets.Mask()
	stays := map[string]bool{}
	for address, id := range current {
		formerID, existed := earlier[address]
		stays[mask.AddressColumn(address)] = existed && formerID == id
	}
	resources, err := s.db.Resources(ctx, stack)
	return slices.DeleteFunc(resources, func(r record.Resource) bool { return stays[r.Address] }), err
}
