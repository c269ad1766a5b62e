package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/tree"
)

// KeepFiles replaces the files that a stack keeps of its runs. After the lease, they count as a late state does.
func (s *Service) KeepFiles(ctx context.Context, lease Lease, files tree.Tree) error {
	sealed, err := s.db.SealKeptFiles(lease.TenantID, lease.StackID, files)
	if err != nil {
		return err
	}
	err = s.withRun(ctx, lease, func(l lockedRun) error {
		if l.run.Status != lifecycle.Applying { // a plan leaves nothing behind
			return nil
		}
		return l.tx.SetKeptFiles(ctx, l.stack, sealed)
	})
	if !errors.Is(err, ErrLeaseGone) {
		return err
	}
	return s.db.InTx(ctx, access.Service(lease.TenantID), func(tx *stacktx.Tx) error {
		stack, run, err := tx.LockRun(ctx, lease.StackID, lease.RunID)
		if err != nil {
			return err
		}
		isOvertaken, err := tx.Queries.IsOvertaken(ctx, run.TenantID, stack.ID, run.ID)
		if err != nil {
			return fmt.Errorf("look for later applies: %w", err)
		}
		if run.Status != lifecycle.Interrupted || run.Fence != lease.Fence || isOvertaken {
			return nil
		}
		return tx.SetKeptFiles(ctx, stack, sealed)
	})
}
