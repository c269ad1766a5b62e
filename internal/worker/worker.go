// Package worker does runs and prepares versions. River delivers the jobs; the run's row is the truth.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/issuer"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/store"
)

// Config says how a worker works.
type Config struct {
	Engine        engine.Config
	Pool          string
	Slots         int32 // runs at once
	Lease         runner.Term
	PlanTimeout   time.Duration
	ApplyTimeout  time.Duration
	PolicyTimeout time.Duration
	Reach         Reach
	Guard         egress.Guard // for a run's logins
}

// Services are what a worker works through.
type Services struct {
	DB       *store.Store
	Keys     *seal.Keys
	Catalog  *catalog.Service
	Sources  *source.Service
	Issuer   *issuer.Service
	Runner   *runner.Service
	Register *pool.Register
	Log      *slog.Logger
}

// A Worker is this process's share of the work.
type Worker struct {
	Services

	config   Config
	self     pool.Worker
	host     *engine.Host
	spool    spool
	metrics  metrics
	fence    atomic.Pointer[engine.Fence]
	started  atomic.Bool
	draining atomic.Bool
}

// New checks that this machine can do runs.
func New(ctx context.Context, config Config, services Services) (*Worker, error) {
	w := &Worker{Services: services, config: config, metrics: newMetrics(config.Pool)}
	w.renewFence(ctx)
	config.Engine.Fence = func() engine.Fence { return *w.fence.Load() }
	config.Engine.OnCacheEvent = w.metrics.countCacheEvent
	var err error
	w.host, err = engine.NewHost(ctx, config.Engine)
	if err != nil {
		return nil, err
	}
	w.spool, err = openSpool(filepath.Join(config.Engine.DataDir, spoolFolder), services.Keys)
	if err != nil {
		return nil, err
	}
	hostname, _ := os.Hostname() // only for show
	w.self = pool.Worker{ID: store.NewID("wrk"), Host: hostname, Pool: config.Pool, Slots: config.Slots, Guards: w.guards()}
	for _, binary := range w.host.Installed() {
		w.self.Engines = append(w.self.Engines, binary.String())
	}
	w.warnOfGaps()
	return w, nil
}

// Run works until drain ends, and then waits for the runs in hand. When halt ends, it interrupts them.
func (w *Worker) Run(drain, halt context.Context) error {
	alive, exit := context.WithCancel(context.WithoutCancel(drain))
	var chores sync.WaitGroup
	defer chores.Wait()
	defer exit()

	// What an earlier process left may be a stack's newest state, so it is stored before any run plans.
	w.salvage(alive)
	if err := w.announce(alive); err != nil {
		return fmt.Errorf("register the worker: %w", err)
	}
	jobs, err := river.NewClient(riverpgxv5.New(w.DB.Pool), w.riverConfig(halt))
	if err != nil {
		return fmt.Errorf("set up River: %w", err)
	}
	if err := jobs.Start(alive); err != nil { // not drain: to River, the end of this context is a hard stop
		return fmt.Errorf("start River: %w", err)
	}
	announcing, stopAnnouncing := context.WithCancel(alive)
	defer stopAnnouncing()
	chores.Go(func() { every(alive, w.config.Lease.Sweep(), w.salvage) })
	chores.Go(func() {
		every(announcing, w.config.Lease.Heartbeat(), func(ctx context.Context) { _ = w.announce(ctx) }) // the reaper reports outages
	})
	chores.Go(func() { every(alive, w.config.Lease.Heartbeat(), w.renewFence) })
	chores.Go(func() { every(alive, time.Duration(w.config.Lease), w.pruneProviders) })
	w.started.Store(true)
	w.Log.Info("worker started", "worker", w.self.ID, "pool", w.self.Pool, "slots", w.self.Slots, "sandbox", strings.Join(w.self.Guards, ","))

	<-drain.Done()
	w.draining.Store(true)
	_ = w.announce(alive)
	err = jobs.Stop(alive)
	stopAnnouncing()
	_ = callDB(alive, func(ctx context.Context) error { return w.Register.Withdraw(ctx, w.self.ID) }) // or it expires
	return err
}

// takeRun does the pool's next run, if there is one.
func (w *Worker) takeRun(halt context.Context) error {
	var lease runner.Lease
	askedAt := time.Now()
	err := callDB(halt, func(ctx context.Context) (err error) {
		lease, err = w.Runner.Take(ctx, w.self, time.Duration(w.config.Lease))
		return err
	})
	if unmet, lacksEngine := errors.AsType[runner.Unmet](err); lacksEngine {
		// If no peer can take the run now, the job ends here, and a later sweep makes another.
		return w.leaveToPeer(halt, func(peer pool.Peer) bool {
			return peer.IsFree && slices.ContainsFunc(unmet, func(needs engine.Needs) bool { return needs.AreMetBy(peer.Engines) })
		})
	}
	if errors.Is(err, runner.ErrNothingToRun) {
		return nil
	}
	if err != nil {
		return err
	}
	w.attempt(halt, lease, askedAt)
	return nil
}

func (w *Worker) pruneProviders(context.Context) {
	if err := w.host.Prune(); err != nil {
		w.Log.Warn("providers not pruned", "error", err)
	}
}

func (w *Worker) announce(ctx context.Context) error {
	self := w.self
	self.Status = w.status()
	return callDB(ctx, func(ctx context.Context) error { return w.Register.Announce(ctx, self, time.Duration(w.config.Lease)) })
}

// Ready says why the worker takes no runs, or returns nil.
func (w *Worker) Ready() error {
	switch {
	case !w.started.Load():
		return errors.New("the worker is starting")
	case w.isLowOnDisk():
		return errors.New("the worker is low on disk space")
	default:
		return nil
	}
}

func (w *Worker) status() pool.Status {
	switch {
	case w.draining.Load():
		return pool.Draining
	case w.isLowOnDisk():
		return pool.LowDisk
	default:
		return pool.Ready
	}
}

func (w *Worker) isLowOnDisk() bool {
	free, err := w.host.FreeDisk()
	return err != nil || free < w.config.Engine.Limits.MinFreeDisk
}
