// Package runner has what workers do to stacks and runs. A worker calls with a Lease, and every write of it checks that lease.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service serves workers.
type Service struct {
	db    *stacktx.DB
	items *catalog.Service
}

// NewService returns a Service.
func NewService(s *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *Service {
	return &Service{db: stacktx.New(s, keys, items, workspaces), items: items}
}

// A Lease is a worker's hold on a run. It lasts until the worker gives it up or the reaper takes it,
// and the run's next lease has a higher fence.
type Lease struct {
	TenantID string `json:"tenant_id"`
	StackID  string `json:"stack_id"`
	RunID    string `json:"run_id"`
	Fence    int32  `json:"fence"`
}

// ErrLeaseGone tells a worker that the run is no longer its to work on.
var ErrLeaseGone = errors.New("the lease on the run is gone")

// A StopRequest is what a worker learns from renewing.
type StopRequest struct{ Cancel, Force bool }

// Renew makes a lease last for term from now. A term of 0 hands the run to the reaper.
func (s *Service) Renew(ctx context.Context, lease Lease, term time.Duration) (StopRequest, error) {
	row, err := s.db.Store.Vital.RenewLease(ctx, term, lease.TenantID, lease.RunID, lease.Fence)
	return StopRequest{Cancel: row.CancelledBy != "", Force: row.CancelForced}, leaseError(err)
}

// WatchForStop signals, until ctx ends, when renewing at once would bring a StopRequest.
func (s *Service) WatchForStop(ctx context.Context, lease Lease) <-chan struct{} {
	return s.db.Store.Watch(ctx, stacktx.StopSubject(lease.RunID))
}

// fenced runs write in a transaction that commits only under the lease. It takes no lock on the stack.
func (s *Service) fenced(ctx context.Context, lease Lease, write func(tx *stacktx.Tx) error) error {
	return s.db.InTx(ctx, access.Service(lease.TenantID), func(tx *stacktx.Tx) error {
		if err := holdLease(ctx, tx, lease); err != nil {
			return err
		}
		return write(tx)
	})
}

// A lockedRun is a run in the transaction that holds its stack's lock.
type lockedRun struct {
	tx    *stacktx.Tx
	stack *lifecycle.Stack
	run   *lifecycle.Run
}

// withRun is fenced with the stack's lock, which comes first as it does everywhere.
func (s *Service) withRun(ctx context.Context, lease Lease, change func(l lockedRun) error) error {
	return s.db.InTx(ctx, access.Service(lease.TenantID), func(tx *stacktx.Tx) error {
		stack, run, err := tx.LockRun(ctx, lease.StackID, lease.RunID)
		if err != nil {
			return err
		}
		if err := holdLease(ctx, tx, lease); err != nil {
			return err
		}
		return change(lockedRun{tx: tx, stack: stack, run: run})
	})
}

func holdLease(ctx context.Context, tx *stacktx.Tx, lease Lease) error {
	_, err := tx.Queries.HoldLease(ctx, lease.TenantID, lease.RunID, lease.Fence)
	return leaseError(err)
}

func leaseError(err error) error {
	if store.IsMissing(err) {
		return ErrLeaseGone
	}
	return err
}

// endLease gives the lease up, moves the run on, and calls workers for the runs that the lease has kept waiting.
func (l lockedRun) endLease(ctx context.Context, ending lifecycle.Ending) error {
	if err := l.tx.Queries.DeleteLease(ctx, l.run.TenantID, l.run.ID); err != nil {
		return fmt.Errorf("end the lease: %w", err)
	}
	if !l.run.HasPlan() { // it may have had one
		if err := l.tx.DeletePlan(ctx, l.run); err != nil {
			return err
		}
	}
	if err := l.tx.End(ctx, l.stack, l.run, ending); err != nil {
		return err
	}
	if err := l.callWorkerForNext(ctx); err != nil {
		return err
	}
	return l.callWorkersUnderLimits(ctx)
}

// callWorkerForNext calls a worker for another run of the same stack, or for the next drift check.
func (l lockedRun) callWorkerForNext(ctx context.Context) error {
	open, err := l.tx.OpenRuns(ctx, l.stack)
	if err != nil {
		return err
	}
	isNext := func(run *lifecycle.Run) bool { return run.Status == lifecycle.Queued && run != l.run }
	if l.run.Action.Traits().OnlyReads || slices.ContainsFunc(open, isNext) {
		return l.tx.CallWorker(ctx, l.run)
	}
	return nil
}

func (l lockedRun) callWorkersUnderLimits(ctx context.Context) error {
	freed, err := l.tx.Queries.RunsFreedByLimit(ctx, l.run.TenantID, l.run.WorkspaceID)
	if err != nil {
		return fmt.Errorf("look for runs that a limit has held back: %w", err)
	}
	for _, run := range freed {
		if err := l.tx.Store.Enqueue(ctx, store.PoolQueue(run.Pool), store.RunJob{RunID: run.ID}); err != nil {
			return err
		}
	}
	return nil
}
