// Package sweep does what is due to stacks with no one asking. Any number of processes may sweep at once.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service sweeps.
type Service struct{ db *stacktx.DB }

// NewService returns a Service.
func NewService(s *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *Service {
	return &Service{db: stacktx.New(s, keys, items, workspaces)}
}

// DoWhatIsDue follows dependencies, expires plans and stacks, and queues scheduled operations and drift checks.
func (s *Service) DoWhatIsDue(ctx context.Context) error {
	isPaused, err := s.db.Queries.IsPaused(ctx)
	if err != nil {
		return fmt.Errorf("look whether the service is paused: %w", err)
	}
	if isPaused {
		return nil
	}
	return errors.Join(
		forEachDue(ctx, s.db, s.db.Queries.ListDueRechecks, recheck),
		forEachDue(ctx, s.db, s.db.Queries.ListExpiredPlans, expirePlans),
		forEachDue(ctx, s.db, s.db.Queries.ListDueExpiries, expireIfDue),
		forEachDue(ctx, s.db, s.db.Queries.ListDueSchedules, runSchedules),
		forEachDue(ctx, s.db, s.db.Queries.ListDueDriftChecks, checkIfDue))
}

type dueStack = struct{ TenantID, ID string }

// A chore sees to a locked stack. It must look again whether the stack is due.
type chore func(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error

// forEachDue does a chore for each listed stack, in a transaction of its own.
func forEachDue[Row ~dueStack](ctx context.Context, db *stacktx.DB, list func(context.Context, int32) ([]Row, error), do chore) error {
	const atOnce = 200
	rows, err := list(ctx, atOnce)
	if err != nil {
		return fmt.Errorf("list the stacks that are due: %w", err)
	}
	var errs []error
	for _, row := range rows {
		due := dueStack(row)
		err := db.InTx(ctx, access.Service(due.TenantID), func(tx *stacktx.Tx) error {
			stack, err := tx.TryLock(ctx, due.ID)
			if err != nil {
				return err
			}
			if stack == nil {
				return nil
			}
			return do(ctx, tx, stack)
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("see to stack %s: %w", due.ID, err))
		}
	}
	return errors.Join(errs...)
}

// expirePlans ends the stack's runs whose plan's time has passed while no worker held them.
func expirePlans(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	open, err := tx.OpenRuns(ctx, stack)
	if err != nil {
		return err
	}
	for _, run := range open {
		isLeased, err := tx.IsLeased(ctx, run)
		if err != nil {
			return err
		}
		if isLeased {
			continue
		}
		if err := lifecycle.ExpirePlan(stack, run, time.Now()); err != nil {
			return err
		}
		if err := tx.Save(ctx, stack, run); err != nil {
			return err
		}
	}
	return nil
}

// checkIfDue queues a stack's scheduled drift check if the stack is ready and idle, and sets the time of the next.
func checkIfDue(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	isDue := stack.TakeDueCheck(w, time.Now())
	open, err := tx.OpenRuns(ctx, stack)
	if err != nil {
		return err
	}
	if !isDue || len(open) > 0 || stack.Status != lifecycle.StackReady {
		return tx.SaveStack(ctx, stack)
	}
	_, err = start.Requested(ctx, tx, stack, start.Request{Action: lifecycle.Drift, Trigger: lifecycle.BySchedule})
	return err
}
