package stack

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/lifecycle"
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
