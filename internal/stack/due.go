package stack

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackyard/stackyard/internal/store"
)

// DoWhatIsDue expires plans and stacks, and queues scheduled drift checks. Any number of processes may call it at once.
func (s *Service) DoWhatIsDue(ctx context.Context) error {
	paused, err := s.db.IsPaused(ctx)
	if err != nil {
		return fmt.Errorf("look whether the service is paused: %w", err)
	}
	if paused {
		return nil
	}
	return errors.Join(
		eachDue(ctx, s, s.db.ListExpiredPlans, s.expirePlans),
		eachDue(ctx, s, s.db.ListDueExpiries, s.expireIfDue),
		eachDue(ctx, s, s.db.ListDueDriftChecks, s.checkIfDue))
}

type dueStack = struct{ TenantID, ID string }

// eachDue locks each listed stack in a transaction of its own. Do must look again whether it is due.
func eachDue[Row ~dueStack](ctx context.Context, s *Service, list func(context.Context, int32) ([]Row, error), do func(context.Context, *locked) error) error {
	const atOnce = 200
	rows, err := list(ctx, atOnce)
	errs := []error{err}
	for _, row := range rows {
		due := dueStack(row)
		err := s.db.InTx(ctx, func(tx *store.Tx) error {
			l, err := tryLock(ctx, tx, due.TenantID, due.ID, "")
			if l == nil {
				return err
			}
			return do(ctx, l)
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("see to stack %s: %w", due.ID, err))
		}
	}
	return errors.Join(errs...)
}
