package worker

import (
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/stack"
)

// A Term is how long a lease lasts without renewal. Every other interval follows from it.
//
// The launcher's deadlines count from before a renewal was sent, and the lease from when Postgres
// received it. So the engine is dead before the reaper can let another run start.
type Term time.Duration

func (t Term) heartbeat() time.Duration { return time.Duration(t) / 10 }
func (t Term) sweep() time.Duration     { return time.Duration(t) / 20 }
func (t Term) interrupt() time.Duration { return time.Duration(t) * 70 / 100 }
func (t Term) kill() time.Duration      { return time.Duration(t) * 95 / 100 }

// extend moves the launcher's deadlines for a lease that was asked for at this time.
// If that fails the engine is stopped early, which is the safe side.
func (a *attempt) extend(askedAt time.Time) {
	_ = a.folder.Renew(askedAt.Add(a.config.Lease.interrupt()), askedAt.Add(a.config.Lease.kill()))
}

// heartbeat renews the lease until ctx ends, and passes on requests to stop.
func (a *attempt) heartbeat(ctx context.Context, stop context.CancelCauseFunc) {
	asked := a.Stacks.WatchForStop(ctx, a.lease)
	// The first renewal comes early, for a cancel that was announced before this watched.
	for pause := min(a.config.Lease.heartbeat(), time.Second); ; pause = a.config.Lease.heartbeat() {
		select {
		case <-ctx.Done():
			return
		case <-asked:
		case <-time.After(pause):
		}
		request, err := a.renew(ctx)
		gone := errors.Is(err, stack.ErrLeaseGone)
		if err != nil && !gone && ctx.Err() == nil {
			a.log.Warn("lease not renewed", "error", err)
		}
		if gone || request.Cancel {
			stop(errCancelled)
		}
		if gone || request.Force {
			_ = a.folder.Kill() // the folder may be gone already
		}
		if gone {
			return
		}
	}
}

func (a *attempt) renew(ctx context.Context) (stack.StopRequest, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*a.config.Lease.heartbeat())
	defer cancel()
	askedAt := time.Now()
	request, err := a.Stacks.Renew(ctx, a.lease, time.Duration(a.config.Lease))
	if err == nil {
		a.extend(askedAt)
	}
	return request, err
}
