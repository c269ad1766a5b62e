package worker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/state"
)

// An attempt is a worker's work on one run under one lease.
type attempt struct {
	*Worker

	halt    context.Context // ends when the process must exit
	lease   runner.Lease
	log     *slog.Logger
	folder  *engine.Folder
	parsing *budget.Hold // never while an engine or a policy runs
	task    *runner.Task
	journal *journal
	secrets record.Secrets
	mask    seal.Mask // of the secrets

	variables seal.Values    // as planned
	env       seal.Values    // of the last engine command
	effects   record.Effects // of the plan
	warnings  []string       // of the plan, with secrets in clear
	parsed    *module.Config // once read

	sessions []*credential.Session // of each phase so far

	hasSavedDebugLog bool
	isApplying       bool
	checkpoint       *state.Snapshot // the last that Postgres has taken
}

// errParked means that the run has been handed over, and needs no End.
var errParked = errors.New("the run is parked")

// attempt does a leased run. The lease was asked for at the given time.
func (w *Worker) attempt(halt context.Context, lease runner.Lease, askedAt time.Time) {
	a := &attempt{Worker: w, halt: halt, lease: lease, parsing: budget.Parsing.For(lease.TenantID)}
	defer a.parsing.Release()
	a.log = w.Log.With("tenant", lease.TenantID, "stack", lease.StackID, "run", lease.RunID)
	if err := a.openFolder(); err != nil {
		a.end(a.outcomeOf(halt, err))
		return
	}
	a.extendDeadlines(askedAt)

	ctx, stop := context.WithCancelCause(halt)
	defer stop(nil)
	stopHeartbeat := a.startHeartbeat(stop)
	defer stopHeartbeat()

	err := a.work(ctx)
	if errors.Is(err, errUnsaved) { // removing the folder would lose a state
		a.folder.Close()
		return
	}
	if err := a.folder.Remove(); err != nil {
		a.log.Warn("run folder not removed", "error", err)
	}
	isHandedOver := errors.Is(err, errParked) || errors.Is(err, runner.ErrLeaseGone) || errors.Is(err, errSpooled)
	if !isHandedOver {
		a.end(a.outcomeOf(ctx, err))
	}
}

// openFolder marks the folder with the lease, for whoever finds it after a crash.
func (a *attempt) openFolder() error {
	owner, err := json.Marshal(a.lease)
	if err != nil {
		return err
	}
	a.folder, err = a.host.Open(a.lease.StackID, owner)
	if err != nil {
		return err
	}
	a.folder.FetchBy(a.routeOf(a.lease.TenantID))
	return nil
}

// work is the way of a run: load, plan, and then park or apply.
func (a *attempt) work(ctx context.Context) error {
	err := a.retryOnOutage(func(ctx context.Context) (err error) {
		a.task, err = a.Runner.Task(ctx, a.lease)
		return err
	})
	if err != nil {
		return err
	}
	a.metrics.queueWait.Observe(max(0, time.Since(a.task.Run.QueuedAt).Seconds()))
	a.log.Info("run taken", "action", a.task.Run.Action)
	a.journal = a.openJournal()
	defer a.journal.close()
	defer a.logOut()
	defer a.saveDebugLog()

	next, err := a.plan(ctx)
	if err != nil {
		return err
	}
	switch {
	case next == lifecycle.ThenEnd:
		return nil
	case next == lifecycle.ThenPark, a.isLowOnDisk():
		return a.park()
	default:
		return a.apply(ctx)
	}
}

// makeRoomToParse waits until a state or plan of this size can be worked on. Stopping a run must not cut short the storing of its results.
func (a *attempt) makeRoomToParse(size int) {
	_ = a.parsing.Need(context.WithoutCancel(a.halt), budget.Parsed(size)) // it fails only when its context ends
}

func (a *attempt) end(outcome lifecycle.Outcome) {
	err := a.retryUntilLeaseLost(func(ctx context.Context) error { return a.Runner.EndWithState(ctx, a.lease, outcome, a.checkpoint) })
	if err != nil && !errors.Is(err, runner.ErrLeaseGone) {
		a.log.Error("run not ended, and left to the reaper", "error", err)
	}
}
