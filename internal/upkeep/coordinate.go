package upkeep

import (
	"context"
	"time"
)

// coordinate moves the runs of stacks with components on.
func (l *Loops) coordinate(ctx context.Context) {
	woken := l.Coordinator.Watch(ctx)
	for ctx.Err() == nil {
		if hadWork := l.coordinateOnce(ctx); hadWork {
			continue
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-time.After(l.Term.Sweep()):
		}
	}
}

func (l *Loops) coordinateOnce(ctx context.Context) (hadWork bool) {
	round, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	hadWork, err := l.Coordinator.DoNext(round)
	if err != nil && ctx.Err() == nil {
		l.Log.Warn("coordinating failed", "error", err)
	}
	return hadWork
}
