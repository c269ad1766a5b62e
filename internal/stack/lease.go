package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Lease is a worker's hold on a run. It lasts until the worker gives it up or the reaper takes it,
// and the run's next lease has a higher fence. Every write of a worker checks its lease.
type Lease struct {
	TenantID string `json:"tenant_id"`
	StackID  string `json:"stack_id"`
	RunID    string `json:"run_id"`
	Fence    int32  `json:"fence"`
}

// ErrLeaseGone tells a worker that the run is no longer its to work on.
var ErrLeaseGone = errors.New("the lease on the run is gone")

func (l Lease) actor() tenant.Actor { return tenant.Service(l.TenantID) }

// A StopRequest is what a worker learns from renewing.
type StopRequest struct{ Cancel, Force bool }

// Renew makes a lease last for term from now. A term of 0 hands the run to the reaper.
func (s *Service) Renew(ctx context.Context, lease Lease, term time.Duration) (StopRequest, error) {
	row, err := s.db.RenewLease(ctx, term, lease.TenantID, lease.RunID, lease.Fence)
	return StopRequest{Cancel: row.CancelledBy != "", Force: row.CancelForced}, leaseError(err)
}

// WatchForStop signals, until ctx ends, when renewing at once would bring a StopRequest.
func (s *Service) WatchForStop(ctx context.Context, lease Lease) <-chan struct{} {
	return s.db.Watch(ctx, stopSubject(lease.RunID))
}

func stopSubject(runID string) string { return runID + "/stop" }

// fenced runs write in a transaction that commits only under the lease.
func (s *Service) fenced(ctx context.Context, lease Lease, write func(tx *store.Tx) error) error {
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		if err := hold(ctx, tx, lease); err != nil {
			return err
		}
		return write(tx)
	})
}

// leased is fenced with the stack's lock, which comes first as it does everywhere.
func (s *Service) leased(ctx context.Context, lease Lease, change func(l *locked) error) error {
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		l, err := lock(ctx, tx, lease.actor(), lease.StackID, lease.RunID)
		if err != nil {
			return err
		}
		if err := hold(ctx, tx, lease); err != nil {
			return err
		}
		return change(l)
	})
}

func hold(ctx context.Context, tx *store.Tx, lease Lease) error {
	_, err := tx.HoldLease(ctx, lease.TenantID, lease.RunID, lease.Fence)
	return leaseError(err)
}

func leaseError(err error) error {
	if store.IsMissing(err) {
		return ErrLeaseGone
	}
	return err
}

// release ends the lease and moves the run on. A cancel that came before the apply wins over any other next step.
func (l *locked) release(ctx context.Context, to RunStatus, message string) error {
	if err := l.DeleteLease(ctx, l.run.TenantID, l.run.ID); err != nil {
		return fmt.Errorf("end the lease: %w", err)
	}
	if l.run.CancelledBy != "" && l.run.ApplyStartedAt == nil {
		to, message = stoppedEarly(l.run)
	}
	if err := l.move(ctx, to, message); err != nil {
		return err
	}
	if err := l.summonNext(ctx); err != nil {
		return err
	}
	freed, err := l.RunsFreedByLimit(ctx, l.run.TenantID, l.run.WorkspaceID)
	for i := 0; i < len(freed) && err == nil; i++ {
		err = l.Enqueue(ctx, store.PoolQueue(freed[i].Pool), store.RunJob{RunID: freed[i].ID})
	}
	return err
}

// summonNext calls a worker for a run that this one's lease may have kept waiting: another of its stack, or the next drift check.
func (l *locked) summonNext(ctx context.Context) error {
	open, err := l.ListOpenRuns(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil {
		return fmt.Errorf("list the stack's runs: %w", err)
	}
	if l.run.Action == Drift || slices.ContainsFunc(open, func(run db.Run) bool { return run.Status == Queued && run.ID != l.run.ID }) {
		return l.enqueue(ctx)
	}
	return nil
}
