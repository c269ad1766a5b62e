// Package retention removes what has grown old, and the rows of deleted tenants. What must stay is said in store/queries/retention.sql.
// It works in small batches that are safe beside anything, so any number of processes may run it, and none keeps its place.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Periods say how long each thing is kept. 0 is for ever.
type Periods struct{ Logs, Plans, Runs, Events, States time.Duration }

// keepDebugLogs is short, since a provider may log secrets that nothing marks as such.
const keepDebugLogs = 3 * 24 * time.Hour

// Run prunes now, every hour, and when a tenant is deleted, until ctx ends.
func (p Periods) Run(ctx context.Context, db *store.Store, log *slog.Logger) {
	deleted := db.Watch(ctx, tenant.Deletions)
	for ctx.Err() == nil {
		pause := time.Hour
		if err := p.prune(ctx, db); err == nil {
			log.Info("pruned")
		} else if ctx.Err() == nil {
			pause = time.Minute
			log.Warn("pruning failed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-deleted:
		case <-time.After(pause):
		}
	}
}

func (p Periods) prune(ctx context.Context, db *store.Store) error {
	tenants, err := db.ListAllTenants(ctx)
	errs := []error{err}
	for _, t := range tenants {
		if t.Deleted {
			err = purge(ctx, db, t.ID)
		} else {
			err = p.pruneTenant(ctx, db, t.ID)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("tenant %s: %w", t.ID, err))
		}
	}
	return errors.Join(errs...)
}

// pruneTenant takes logs before plans, since a plan stays as long as its log, and a run as long as either.
func (p Periods) pruneTenant(ctx context.Context, db *store.Store, id string) error {
	return errors.Join(
		walk(p.Logs, func(after string, cutoff time.Time) (string, error) {
			return db.PruneLogs(ctx, id, after, store.IDAt("run", cutoff), cutoff)
		}),
		walk(p.Plans, func(after string, cutoff time.Time) (string, error) {
			return db.PrunePlans(ctx, id, after, store.IDAt("run", cutoff), cutoff)
		}),
		walk(p.Runs, func(after string, cutoff time.Time) (string, error) {
			return db.PruneRuns(ctx, id, after, store.IDAt("run", cutoff), cutoff)
		}),
		walk(p.States, func(after string, cutoff time.Time) (string, error) { return db.PruneStates(ctx, id, after, cutoff) }),
		drain(keepDebugLogs, func(cutoff time.Time) (int64, error) { return db.PruneDebugLogs(ctx, id, cutoff) }),
		drain(p.Events, func(cutoff time.Time) (int64, error) { return db.PruneEvents(ctx, cutoff, id) }),
		drain(p.Events, func(cutoff time.Time) (int64, error) {
			return db.PruneDeliveries(ctx, id, store.IDAt("dlv", cutoff), cutoff)
		}))
}

// walk prunes batch after batch, until one has no cursor.
func walk(period time.Duration, batch func(after string, cutoff time.Time) (string, error)) (err error) {
	for after, more := "", period > 0; more; more = after != "" && err == nil {
		after, err = batch(after, time.Now().Add(-period))
	}
	return err
}

// drain prunes batch after batch, until one removes nothing.
func drain(period time.Duration, batch func(cutoff time.Time) (int64, error)) (err error) {
	for rows := int64(1); period > 0 && rows > 0 && err == nil; {
		rows, err = batch(time.Now().Add(-period))
	}
	return err
}
