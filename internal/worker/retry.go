package worker

import (
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/store"
)

// callDB makes one call to the database. Stopping a run must not cut short the storing of its results,
// so the call outlives ctx; but a silent network must not hang it.
func callDB(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return call(ctx)
}

// retryOnOutage repeats a call through a database outage, until the worker halts.
func (a *attempt) retryOnOutage(call func(context.Context) error) error {
	return a.retryWhile(store.IsOutage, call)
}

// retryUntilLeaseLost repeats a call whatever goes wrong, until the worker halts or the lease is gone.
func (a *attempt) retryUntilLeaseLost(call func(context.Context) error) error {
	hasLease := func(err error) bool { return !errors.Is(err, runner.ErrLeaseGone) }
	return a.retryWhile(hasLease, call)
}

func (a *attempt) retryWhile(mayPass func(error) bool, call func(context.Context) error) error {
	pause := 100 * time.Millisecond
	for {
		err := callDB(a.halt, call)
		if err == nil {
			return nil
		}
		if !mayPass(err) {
			return err
		}
		a.log.Warn("database call failed, and will be repeated", "error", err)
		if !sleep(a.halt, pause) {
			return err
		}
		pause = min(2*pause, a.config.Lease.Sweep())
	}
}

// every calls do at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func(context.Context)) {
	for sleep(ctx, interval) {
		do(ctx)
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
