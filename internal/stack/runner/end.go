package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// End ends a lease. The run's last checkpoint, if it has one, becomes the stack's state.
func (s *Service) End(ctx context.Context, lease Lease, o lifecycle.Outcome) error {
	return s.EndWithState(ctx, lease, o, nil)
}

// EndWithState is End for a worker that still has the run's last checkpoint, which then need not be read and parsed again.
func (s *Service) EndWithState(ctx context.Context, lease Lease, o lifecycle.Outcome, last *state.Snapshot) error {
	return s.withRun(ctx, lease, func(l lockedRun) error { return l.end(ctx, o, last) })
}

// Reap ends the leases that have run out. By then the launcher has stopped the engine, so another run may start.
func (s *Service) Reap(ctx context.Context) error {
	expired, err := s.db.Queries.ListExpiredLeases(ctx)
	if err != nil {
		return fmt.Errorf("list expired leases: %w", err)
	}
	var errs []error
	for _, lease := range expired {
		err := s.db.InTx(ctx, access.Service(lease.TenantID), func(tx *stacktx.Tx) error { return reap(ctx, tx, lease) })
		if err != nil {
			errs = append(errs, fmt.Errorf("reap run %s: %w", lease.RunID, err))
		}
	}
	return errors.Join(errs...)
}

// reap leaves alone a row that is locked or gone. The next sweep sees what its holder has made of it.
func reap(ctx context.Context, tx *stacktx.Tx, lease db.Lease) error {
	stack, err := tx.TryLock(ctx, lease.StackID)
	if err != nil {
		return err
	}
	if stack == nil {
		return nil
	}
	_, err = tx.Queries.LockExpiredLease(ctx, lease.TenantID, lease.RunID)
	if store.IsMissing(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("lock the lease: %w", err)
	}
	_, run, err := tx.LockRun(ctx, lease.StackID, lease.RunID)
	if err != nil {
		return err
	}
	l := lockedRun{tx: tx, stack: stack, run: run}
	return l.end(ctx, lifecycle.Outcome{Cause: lifecycle.Vanished, Detail: "its worker stopped answering", Killed: true}, nil)
}

func (l lockedRun) end(ctx context.Context, o lifecycle.Outcome, last *state.Snapshot) error {
	if l.run.Status == lifecycle.Applying {
		return l.endApply(ctx, o, last)
	}
	endsWithPlan := o.Cause == lifecycle.Completed && l.run.Status == lifecycle.Planning && l.run.HasPlan()
	if !endsWithPlan {
		return l.endLease(ctx, l.run.BeforeApply(o))
	}
	review, _, err := l.tx.ShownReview(ctx, l.run)
	if err != nil {
		return err
	}
	return l.endLease(ctx, lifecycle.EndWithPlan(l.stack, l.run, review, time.Now()))
}

func (l lockedRun) endApply(ctx context.Context, o lifecycle.Outcome, last *state.Snapshot) error {
	current, err := l.keepCheckpoint(ctx, last, o.Cause == lifecycle.Completed)
	if err != nil {
		return err
	}
	var review plan.Review
	if l.run.Action == lifecycle.Refresh {
		review, _, err = l.tx.ShownReview(ctx, l.run)
		if err != nil {
			return err
		}
	}
	ending := l.run.AfterApply(o, review)
	if err := l.settleLeftovers(ctx, &ending, o); err != nil {
		return err
	}
	clash, err := claims.FollowState(ctx, l.tx, l.stack, l.run, current)
	if err != nil {
		return err
	}
	if clash != "" {
		ending.Message = strings.TrimSuffix(ending.Message, ".") + "; " + clash + "."
	}
	return l.endLease(ctx, ending)
}

// keepCheckpoint makes the run's last checkpoint the stack's current state, and returns it. It returns nil if there is no newer one.
func (l lockedRun) keepCheckpoint(ctx context.Context, last *state.Snapshot, isWhole bool) (*state.Snapshot, error) {
	checkpoint, err := l.takeCheckpoint(ctx, last)
	if err != nil {
		return nil, err
	}
	if checkpoint == nil {
		return nil, nil
	}
	number, secrets, err := l.addIfNewer(ctx, checkpoint, isWhole)
	if err != nil {
		return nil, err
	}
	if number == 0 {
		return nil, nil
	}
	return checkpoint, l.tx.MakeCurrent(ctx, l.stack, number, checkpoint, secrets.Mask())
}

// takeCheckpoint removes the run's checkpoint and returns it. Last is that same state, or nil.
func (l lockedRun) takeCheckpoint(ctx context.Context, last *state.Snapshot) (*state.Snapshot, error) {
	if last == nil {
		return l.tx.TakeCheckpoint(ctx, l.run)
	}
	if err := l.tx.Queries.DeleteCheckpoint(ctx, l.run.TenantID, l.run.ID); err != nil {
		return nil, fmt.Errorf("drop the checkpoint: %w", err)
	}
	return last, nil
}
