package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// ErrNothingToRun means that a pool has no run that may start now.
var ErrNothingToRun = errors.New("no run can start")

// Take leases a pool's next run to a worker. Tenants take turns, so one tenant's backlog
// delays another's order only until a worker is free. Within a tenant, the oldest run goes first.
func (s *Service) Take(ctx context.Context, worker pool.Worker, term time.Duration) (Lease, error) {
	tenants, err := s.db.TenantsInLine(ctx, worker.Pool)
	if err != nil {
		return Lease{}, fmt.Errorf("find a run: %w", err)
	}
	for _, tenantID := range tenants {
		var lease Lease
		err := s.db.InTx(ctx, func(tx *store.Tx) (err error) {
			lease, err = take(ctx, tx, tenant.Service(tenantID), worker, term)
			return err
		})
		if !errors.Is(err, ErrNothingToRun) {
			return lease, err
		}
	}
	return Lease{}, ErrNothingToRun
}

func take(ctx context.Context, tx *store.Tx, actor tenant.Actor, worker pool.Worker, term time.Duration) (Lease, error) {
	if err := tx.TakeTurn(ctx, actor.TenantID); err != nil {
		return Lease{}, fmt.Errorf("take the tenant's turn: %w", err)
	}
	l, err := lockNext(ctx, tx, actor, worker)
	if err != nil {
		return Lease{}, err
	}
	l.run.Fence++
	lease := Lease{TenantID: actor.TenantID, StackID: l.stack.ID, RunID: l.run.ID, Fence: l.run.Fence}
	err = tx.CreateLease(ctx, db.CreateLeaseParams{
		TenantID: lease.TenantID, RunID: lease.RunID, StackID: lease.StackID, WorkspaceID: l.stack.WorkspaceID,
		WorkerID: worker.ID, Fence: lease.Fence, Background: l.run.Action == Drift, Term: term,
	})
	if err != nil {
		return Lease{}, fmt.Errorf("lease the run: %w", err)
	}
	if l.run.PlanDigest != "" {
		return lease, l.save(ctx) // it stays queued while the worker restores its plan
	}
	return lease, l.move(ctx, Planning, "Planning.")
}

// lockNext gives drift checks at most half of a worker's slots, so that an order does not wait behind them.
func lockNext(ctx context.Context, tx *store.Tx, actor tenant.Actor, worker pool.Worker) (*locked, error) {
	for {
		next, err := tx.NextRun(ctx, actor.TenantID, worker.Pool, max(1, worker.Slots/2), worker.ID)
		if store.IsMissing(err) {
			return nil, ErrNothingToRun
		}
		if err != nil {
			return nil, fmt.Errorf("find a run: %w", err)
		}
		// It may have been cancelled while this waited for the lock.
		if l, err := lock(ctx, tx, actor, next.StackID, next.ID); err != nil || l.run.Status == Queued {
			return l, err
		}
	}
}

// Summon enqueues jobs for pools that have runs to start and no job to say so. That is so after a limit
// is raised, a workspace changes its pool, or a worker dies between receiving a job and taking a run.
func (s *Service) Summon(ctx context.Context) error {
	const atOnce = 32
	pools, err := s.db.ListPools(ctx)
	if err != nil {
		return fmt.Errorf("list pools: %w", err)
	}
	for _, name := range pools {
		queue := store.PoolQueue(name)
		called, err := s.db.HasJobs(ctx, queue)
		if err == nil && !called {
			err = s.db.InTx(ctx, func(tx *store.Tx) error {
				ids, err := tx.FirstStartableRuns(ctx, name, atOnce)
				for i := 0; i < len(ids) && err == nil; i++ {
					err = tx.Enqueue(ctx, queue, store.RunJob{RunID: ids[i]})
				}
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("call the workers of pool %s: %w", name, err)
		}
	}
	return nil
}

// explainWait says why a queued run has not started.
func (s *Service) explainWait(ctx context.Context, run db.Run) (string, error) {
	w, err := s.db.ExplainWait(ctx, run.StackID, run.TenantID, run.WorkspaceID)
	has := func(status pool.Status) bool { return slices.Contains(w.WorkerStatuses, string(status)) }
	switch {
	case err != nil:
		return "", fmt.Errorf("explain the wait: %w", err)
	case w.LeasedRun == run.ID:
		return "A worker has just taken it.", nil
	case w.LeasedRun != "":
		return fmt.Sprintf("A worker is still at run %s of the same stack.", w.LeasedRun), nil
	case w.Paused && !onlyReads(run):
		return "The service has been restored from a backup, and applies nothing until its operator resumes it.", nil
	case w.Frozen && !onlyReads(run):
		return fmt.Sprintf("The workspace %q is frozen.", w.Workspace), nil
	case !w.Admitted:
		return fmt.Sprintf("The operator keeps the pool %q for other tenants: give the workspace another.", w.Pool), nil
	case w.WorkspaceFull:
		return fmt.Sprintf("The workspace %q is at its limit of concurrent runs, %d.", w.Workspace, w.WorkspaceLimit), nil
	case w.TenantFull:
		return fmt.Sprintf("The tenant is at its limit of concurrent runs, %d.", w.TenantLimit), nil
	case has(pool.Ready):
		return fmt.Sprintf("It is in line for a worker of the pool %q.", w.Pool), nil
	case has(pool.LowDisk):
		return fmt.Sprintf("The workers of the pool %q are low on disk space.", w.Pool), nil
	default:
		return fmt.Sprintf("No worker serves the pool %q: start one with `stackyard worker --pool %s`.", w.Pool, w.Pool), nil
	}
}
