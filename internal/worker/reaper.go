package worker

import (
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/restore"
	"github.com/stackyard/stackyard/internal/store"
)

// Reap cleans up after dead workers, and does what is due, until ctx ends. Every process runs it, with or without a worker
// of its own, since it needs no leader: each step is safe beside the same step elsewhere.
func Reap(ctx context.Context, s Services, restores *restore.Watch, term Term) {
	var lastOutage time.Time
	every(ctx, term.sweep(), func(ctx context.Context) {
		round, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		var err error
		// During an outage nobody could renew. Workers that lived through it get the time to say so.
		if time.Since(lastOutage) < 2*term.heartbeat() {
			err = s.DB.Pool.Ping(round)
		} else if err = restores.Check(round); err == nil {
			err = errors.Join(s.Stacks.Reap(round), s.Catalog.Reap(round), s.Catalog.TraceAddresses(round), s.Register.Prune(round),
				s.Stacks.DoWhatIsDue(round), s.Rollouts.Advance(round), s.Stacks.Summon(round))
		}
		if store.IsOutage(err) {
			lastOutage = time.Now()
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("reaping failed", "error", err)
		}
	})
}
