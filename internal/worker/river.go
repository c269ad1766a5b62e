package worker

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/store"
)

func (w *Worker) riverConfig(halt context.Context) *river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, whenReady(w, func(store.RunJob) error { return w.takeRun(halt) }))
	river.AddWorker(workers, whenReady(w, func(job store.PrepareJob) error { return w.prepare(halt, job) }))
	queues := map[string]river.QueueConfig{
		store.PoolQueue(w.self.Pool):    {MaxWorkers: int(w.self.Slots)},
		store.PrepareQueue(w.self.Pool): {MaxWorkers: min(2, int(w.self.Slots))},
	}
	return &river.Config{
		ID: w.self.ID, Queues: queues, Workers: workers, Logger: slog.New(warnings{w.Log.Handler()}),
		FetchCooldown: store.FetchCooldown, FetchPollInterval: 250 * time.Millisecond,
		CompletedJobRetentionPeriod: 10 * time.Minute, // the runs are the record
		ReindexerTimeout:            -1,               // one that times out, as behind a backup, leaves an index that River never touches again
		// Leases and time limits end runs. This only tells River when it may tidy a dead worker's job away.
		JobTimeout: w.config.PlanTimeout + w.config.ApplyTimeout + time.Hour,
	}
}

// whenReady leaves a job to another worker while this one is draining or low on disk space.
func whenReady[Job river.JobArgs](w *Worker, work func(Job) error) river.Worker[Job] {
	return river.WorkFunc(func(_ context.Context, job *river.Job[Job]) error {
		if w.status() != pool.Ready {
			return river.JobSnooze(w.config.Lease.Heartbeat())
		}
		return work(job.Args)
	})
}

// warnings leaves out River's counts, which it logs every few seconds.
type warnings struct{ slog.Handler }

func (h warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// leaveToPeer puts the job in hand back for a moment if another worker of the pool fits, and otherwise returns nil.
func (w *Worker) leaveToPeer(halt context.Context, fits func(pool.Peer) bool) error {
	return callDB(halt, func(ctx context.Context) error {
		peers, err := w.Register.Peers(ctx, w.self)
		if slices.ContainsFunc(peers, fits) {
			return river.JobSnooze(rand.N(250 * time.Millisecond))
		}
		return err
	})
}
