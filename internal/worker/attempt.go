package worker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
)

// An attempt is a worker's work on one run under one lease.
type attempt struct {
	*Worker

	halt    context.Context // ends when the process must exit
	lease   stack.Lease
	log     *slog.Logger
	folder  *engine.Folder
	task    *stack.Task
	journal *journal
	secrets stack.Secrets
	mask    seal.Mask // of the secrets

	variables seal.Values    // as planned
	env       seal.Values    // of the last engine command
	effects   stack.Effects  // of the plan
	warnings  []string       // of the plan, with secrets in clear
	parsed    *module.Config // once read
}

var (
	errCancelled = errors.New("it was cancelled")

	// errParked means that the run has been handed over, and needs no End.
	errParked = errors.New("the run is parked")
)

// A verdict is an error that says by itself what becomes of the run.
type verdict stack.Outcome

func (v verdict) Error() string { return v.Detail }

func (w *Worker) attempt(halt context.Context, lease stack.Lease, askedAt time.Time) {
	a := &attempt{Worker: w, halt: halt, lease: lease, log: w.Log.With("tenant", lease.TenantID, "stack", lease.StackID, "run", lease.RunID)}
	owner, err := json.Marshal(lease)
	if err == nil {
		a.folder, err = w.host.Open(lease.StackID, owner)
	}
	if err != nil {
		a.end(stack.Outcome{Cause: stack.Broke, Detail: err.Error()})
		return
	}
	a.extend(askedAt)

	ctx, stop := context.WithCancelCause(halt)
	defer stop(nil)
	leased, release := context.WithCancel(context.WithoutCancel(halt))
	var heart sync.WaitGroup
	heart.Go(func() { a.heartbeat(leased, stop) })
	defer heart.Wait()
	defer release()

	err = a.work(ctx)
	a.tidy(errors.Is(err, errUnsaved))
	if !errors.Is(err, errParked) && !errors.Is(err, stack.ErrLeaseGone) && !errors.Is(err, errUnsaved) && !errors.Is(err, errSpooled) {
		a.end(a.judge(ctx, err))
	}
}

// work is the way of a run: load, plan, and then park or apply.
func (a *attempt) work(ctx context.Context) error {
	err := a.persist(func(ctx context.Context) (err error) {
		a.task, err = a.Stacks.Task(ctx, a.lease)
		return err
	})
	if err != nil {
		return err
	}
	a.metrics.queueWait.Observe(max(0, time.Since(a.task.QueuedAt).Seconds()))
	a.log.Info("run taken", "action", a.task.Action)
	a.journal = a.openJournal()
	defer a.journal.close()

	next, err := a.plan(ctx)
	switch {
	case err != nil, next == stack.NextEnd:
		return err
	case next == stack.NextPark, a.lowOnDisk():
		return a.park()
	default:
		return a.apply(ctx)
	}
}

// judge says what an error, or none, makes of the run.
func (a *attempt) judge(ctx context.Context, err error) stack.Outcome {
	if err == nil {
		return stack.Outcome{Cause: stack.Completed}
	}
	if v, ok := errors.AsType[verdict](err); ok {
		return stack.Outcome(v)
	}
	outcome := stack.Outcome{Cause: stack.Broke, Detail: a.mask.Apply(err.Error())}
	failure, fromEngine := errors.AsType[*engine.Error](err)
	if fromEngine {
		outcome.Interrupted, outcome.Killed = failure.Interrupted, failure.Killed
	}
	switch limit, overdue := errors.AsType[timeLimit](err); {
	case overdue:
		outcome.Detail = limit.Error()
	case fromEngine && !failure.Interrupted, !fromEngine && !store.IsOutage(err):
	case errors.Is(context.Cause(ctx), errCancelled):
		outcome.Cause, outcome.Detail = stack.Stopped, errCancelled.Error()
	case a.halt.Err() != nil:
		outcome.Cause, outcome.Detail = stack.Stopped, "its worker was shut down"
	default:
		outcome.Cause, outcome.Detail = stack.Stopped, "its worker could not renew its lease"
	}
	return outcome
}

// tidy removes the run folder before the run ends, unless that would lose a state.
func (a *attempt) tidy(keep bool) {
	if keep {
		a.folder.Close()
	} else if err := a.folder.Remove(); err != nil {
		a.log.Warn("run folder not removed", "error", err)
	}
}

func (a *attempt) end(outcome stack.Outcome) {
	err := a.insist(func(ctx context.Context) error { return a.Stacks.End(ctx, a.lease, outcome) })
	if err != nil && !errors.Is(err, stack.ErrLeaseGone) {
		a.log.Error("run not ended, and left to the reaper", "error", err)
	}
}

// A timeLimit is the error of a plan or apply that took too long.
type timeLimit time.Duration

func (t timeLimit) Error() string {
	return "it ran past its time limit of " + time.Duration(t).String()
}

// within runs an engine command that is interrupted after limit.
func within(ctx context.Context, limit time.Duration, command func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeLimit(limit))
	defer cancel()
	err := command(ctx)
	if cause, overdue := errors.AsType[timeLimit](context.Cause(ctx)); overdue && err != nil {
		return errors.Join(cause, err)
	}
	return err
}
