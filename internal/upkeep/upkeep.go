// Package upkeep has the loops that every process runs, with or without a worker of its own.
// They need no leader: each step is safe beside the same step in another process.
package upkeep

import (
	"context"
	"log/slog"
	"sync"

	"github.com/stackyard/stackyard/internal/bulk"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/restore"
	"github.com/stackyard/stackyard/internal/rollout"
	"github.com/stackyard/stackyard/internal/stack/coordinator"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/stack/sweep"
	"github.com/stackyard/stackyard/internal/store"
)

// Loops has what the loops work through.
type Loops struct {
	DB          *store.Store
	Catalog     *catalog.Service
	Runner      *runner.Service
	Coordinator *coordinator.Service
	Sweeper     *sweep.Service
	Rollouts    *rollout.Service
	Sheets      *bulk.Service
	Workers     *pool.Register
	Restores    *restore.Watch
	Term        runner.Term
	Log         *slog.Logger
}

// coordinators is how many rounds a process does at once, so that one tenant's large tree does not hold up another's.
const coordinators = 2

// CatchUp does what must be done before any request or run: it looks for a restore, and finishes what migrations cannot.
func (l *Loops) CatchUp(ctx context.Context) error {
	if err := l.Restores.Check(ctx); err != nil {
		return err
	}
	if err := l.Catalog.TraceAddresses(ctx); err != nil {
		return err
	}
	return l.Sweeper.RenewOutdatedClaims(ctx, l.Log)
}

// Run runs the loops until ctx ends.
func (l *Loops) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { l.sweep(ctx) })
	for range coordinators {
		loops.Go(func() { l.coordinate(ctx) })
	}
	loops.Wait()
}
