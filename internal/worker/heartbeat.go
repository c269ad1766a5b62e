package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/stack/runner"
)

// extendDeadlines moves the launcher's deadlines for a lease that was asked for at this time.
// If that fails the engine is stopped early, which is the safe side.
func (a *attempt) extendDeadlines(askedAt time.Time) {
	term := a.config.Lease
	_ = a.folder.Renew(askedAt.Add(term.Interrupt()), askedAt.Add(term.Kill()))
}

// startHeartbeat keeps the lease, also while the process halts, until the returned function is called.
func (a *attempt) startHeartbeat(stopRun context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(a.halt))
	var running sync.WaitGroup
	running.Go(func() { a.heartbeat(ctx, stopRun) })
	return func() {
		cancel()
		running.Wait()
	}
}

// heartbeat renews the lease until ctx ends, and passes on requests to stop.
func (a *attempt) heartbeat(ctx context.Context, stopRun context.CancelCauseFunc) {
	askedToStop := a.Runner.WatchForStop(ctx, a.lease)
	pause := min(a.config.Lease.Heartbeat(), time.Second) // the first comes early, for a cancel from before the watch
	for {
		select {
		case <-ctx.Done():
			return
		case <-askedToStop:
		case <-time.After(pause):
		}
		pause = a.config.Lease.Heartbeat()

		request, err := a.renew(ctx)
		isGone := errors.Is(err, runner.ErrLeaseGone)
		if err != nil && !isGone && ctx.Err() == nil {
			a.log.Warn("lease not renewed", "error", err)
		}
		if isGone || request.Cancel {
			stopRun(errCancelled)
		}
		if isGone || request.Force {
			_ = a.folder.Kill() // the folder may be gone already
		}
		if isGone {
			return
		}
	}
}

func (a *attempt) renew(ctx context.Context) (runner.StopRequest, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*a.config.Lease.Heartbeat())
	defer cancel()
	askedAt := time.Now()
	request, err := a.Runner.Renew(ctx, a.lease, time.Duration(a.config.Lease))
	if err != nil {
		return request, err
	}
	a.extendDeadlines(askedAt)
	return request, nil
}
