package worker

import (
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
)

// try makes one call to the database. Stopping a run must not cut short the storing of its results,
// so the call outlives ctx; but a silent network must not hang it.
func (*Worker) try(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return call(ctx)
}

// persist repeats a call through a database outage, until the worker halts.
func (a *attempt) persist(call func(context.Context) error) error {
	return a.repeat(store.IsOutage, call)
}

// insist repeats a call whatever goes wrong, until the worker halts or the lease is gone.
func (a *attempt) insist(call func(context.Context) error) error {
	return a.repeat(func(err error) bool { return !errors.Is(err, stack.ErrLeaseGone) }, call)
}

func (a *attempt) repeat(again func(error) bool, call func(context.Context) error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, a.config.Lease.sweep()) {
		err := a.try(a.halt, call)
		if err == nil || !again(err) {
			return err
		}
		a.log.Warn("database call failed, and will be repeated", "error", err)
		if !sleep(a.halt, pause) {
			return err
		}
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
