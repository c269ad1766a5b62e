package stack

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Reap ends the leases that have run out. By then the launcher has stopped the engine, so another run may start.
func (s *Service) Reap(ctx context.Context) error {
	expired, err := s.db.ListExpiredLeases(ctx)
	if err != nil {
		return fmt.Errorf("list expired leases: %w", err)
	}
	var errs []error
	for _, lease := range expired {
		// A row that is locked, or gone, is in someone else's hands. The next round sees what they made of it.
		if err := s.db.InTx(ctx, func(tx *store.Tx) error { return s.reap(ctx, tx, lease) }); err != nil && !store.IsMissing(err) {
			errs = append(errs, fmt.Errorf("reap run %s: %w", lease.RunID, err))
		}
	}
	return errors.Join(errs...)
}

func (s *Service) reap(ctx context.Context, tx *store.Tx, lease db.Lease) error {
	l, err := tryLock(ctx, tx, lease.TenantID, lease.StackID, lease.RunID)
	if l == nil || err != nil {
		return err
	}
	if _, err := tx.LockExpiredLease(ctx, lease.TenantID, lease.RunID); err != nil {
		return err
	}
	return s.end(ctx, l, Outcome{Cause: vanished, Detail: "its worker stopped answering", Killed: true})
}
