package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/store"
)

// A chore is one part of a sweep.
type chore struct {
	name string
	do   func(context.Context) error
}

func (l *Loops) chores() []chore {
	return []chore{
		{"reap leases", l.Runner.Reap},
		{"reap versions", l.Catalog.Reap},
		{"trace addresses", l.Catalog.TraceAddresses},
		{"prune workers", l.Workers.Prune},
		{"do what is due", l.Sweeper.DoWhatIsDue},
		{"advance rollouts", l.Rollouts.Advance},
		{"announce bulk orders", l.Sheets.Announce},
		{"enqueue missing jobs", l.Runner.EnqueueMissingJobs},
	}
}

// sweep cleans up after dead workers, and does what is due.
func (l *Loops) sweep(ctx context.Context) {
	var lastOutage time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.Term.Sweep()):
		}
		// During an outage nobody could renew a lease. Workers that lived through it get the time to say so.
		isRecovering := time.Since(lastOutage) < 2*l.Term.Heartbeat()
		err := l.sweepOnce(ctx, isRecovering)
		if store.IsOutage(err) {
			lastOutage = time.Now()
		}
		if err != nil && ctx.Err() == nil {
			l.Log.Warn("reaping failed", "error", err)
		}
	}
}

func (l *Loops) sweepOnce(ctx context.Context, isRecovering bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if isRecovering {
		return l.DB.Pool.Ping(ctx)
	}
	if err := l.Restores.Check(ctx); err != nil {
		return err
	}
	var errs []error
	for _, chore := range l.chores() {
		if err := chore.do(ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", chore.name, err))
		}
	}
	return errors.Join(errs...)
}
