package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// ErrNothingToRun means that a pool has no run that may start now.
var ErrNothingToRun = errors.New("no run can start")

// Unmet is ErrNothingToRun for a worker that lacks the engines of the runs that could start. It lists what those need.
type Unmet []engine.Needs

func (Unmet) Error() string { return "the runs that can start need other engines" }

func (Unmet) Unwrap() error { return ErrNothingToRun }

// Take leases a pool's next run to a worker. Tenants take turns, so one tenant's backlog
// delays another's order only until a worker is free. Within a tenant, the oldest run goes first.
func (s *Service) Take(ctx context.Context, worker pool.Worker, term time.Duration) (Lease, error) {
	tenants, err := s.db.Queries.TenantsInLine(ctx, worker.Pool)
	if err != nil {
		return Lease{}, fmt.Errorf("find a run: %w", err)
	}
	var unmet Unmet
	for _, tenantID := range tenants {
		var lease Lease
		err := s.db.InTx(ctx, access.Service(tenantID), func(tx *stacktx.Tx) (err error) {
			lease, err = take(ctx, tx, worker, term, &unmet)
			return err
		})
		if !errors.Is(err, ErrNothingToRun) {
			return lease, err
		}
	}
	if len(unmet) > 0 {
		return Lease{}, unmet
	}
	return Lease{}, ErrNothingToRun
}

func take(ctx context.Context, tx *stacktx.Tx, worker pool.Worker, term time.Duration, unmet *Unmet) (Lease, error) {
	if err := tx.Queries.TakeTurn(ctx, tx.Actor.TenantID); err != nil {
		return Lease{}, fmt.Errorf("take the tenant's turn: %w", err)
	}
	stack, run, err := lockNext(ctx, tx, worker, unmet)
	if err != nil {
		return Lease{}, err
	}
	run.Fence++
	err = tx.Queries.CreateLease(ctx, db.CreateLeaseParams{
		TenantID:    run.TenantID,
		RunID:       run.ID,
		StackID:     run.StackID,
		WorkspaceID: run.WorkspaceID,
		WorkerID:    worker.ID,
		Fence:       run.Fence,
		Background:  run.Action.Traits().OnlyReads,
		Term:        term,
	})
	if err != nil {
		return Lease{}, fmt.Errorf("lease the run: %w", err)
	}
	if !run.HasPlan() { // one that has stays queued while the worker restores its plan
		if err := startPlan(ctx, tx, stack, run); err != nil {
			return Lease{}, err
		}
	}
	return Lease{TenantID: run.TenantID, StackID: run.StackID, RunID: run.ID, Fence: run.Fence}, tx.Save(ctx, stack, run)
}

// startPlan gives the run its dependencies' outputs as they are now, since it may have been in the queue for long.
func startPlan(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
	newer, err := start.NewerDependencies(ctx, tx, stack, run)
	if err != nil {
		return err
	}
	if newer != nil {
		run.Options.Dependencies = newer
	}
	return lifecycle.Advance(stack, run, lifecycle.Planning, "Planning.", time.Now())
}

// lockNext gives drift checks at most half of a worker's slots, so that an order does not wait behind them.
// It passes over the runs whose engine the worker lacks, and adds their needs to unmet.
func lockNext(ctx context.Context, tx *stacktx.Tx, worker pool.Worker, unmet *Unmet) (*lifecycle.Stack, *lifecycle.Run, error) {
	for {
		wanted := db.NextRunParams{TenantID: tx.Actor.TenantID, Pool: worker.Pool, MaxBackground: max(1, worker.Slots/2), WorkerID: worker.ID}
		for _, needs := range *unmet {
			wanted.Unmet = append(wanted.Unmet, string(needs))
		}
		next, err := tx.Queries.NextRun(ctx, wanted)
		if store.IsMissing(err) {
			return nil, nil, ErrNothingToRun
		}
		if err != nil {
			return nil, nil, fmt.Errorf("find a run: %w", err)
		}
		if needs := engine.Needs(next.Needs); !needs.AreMetBy(worker.Engines) {
			*unmet = append(*unmet, needs)
			continue
		}
		stack, run, err := tx.LockRun(ctx, next.StackID, next.ID)
		if err != nil {
			return nil, nil, err
		}
		if run.Status == lifecycle.Queued { // it may have been cancelled while this waited for the lock
			return stack, run, nil
		}
	}
}

// EnqueueMissingJobs enqueues jobs for pools that have runs to start and no job to say so. That is so after a limit
// is raised, a workspace changes its pool, or a worker dies between receiving a job and taking a run.
func (s *Service) EnqueueMissingJobs(ctx context.Context) error {
	pools, err := s.db.Queries.ListPools(ctx)
	if err != nil {
		return fmt.Errorf("list pools: %w", err)
	}
	for _, name := range pools {
		if err := s.enqueueMissingJobs(ctx, name); err != nil {
			return fmt.Errorf("call the workers of pool %s: %w", name, err)
		}
	}
	return nil
}

func (s *Service) enqueueMissingJobs(ctx context.Context, poolName string) error {
	const atOnce = 32
	queue := store.PoolQueue(poolName)
	hasJobs, err := s.db.Store.HasJobs(ctx, queue)
	if err != nil {
		return err
	}
	if hasJobs {
		return nil
	}
	return s.db.Store.InTx(ctx, func(tx *store.Tx) error {
		ids, err := tx.FirstStartableRuns(ctx, poolName, atOnce)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := tx.Enqueue(ctx, queue, store.RunJob{RunID: id}); err != nil {
				return err
			}
		}
		return nil
	})
}
