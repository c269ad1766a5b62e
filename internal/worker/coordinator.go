package worker

import (
	"context"
	"time"
)

// Coordinate moves the runs of stacks with components on, until ctx ends. Like Reap, it needs no worker and no leader.
func Coordinate(ctx context.Context, s Services, term Term) {
	for woken := s.Stacks.WatchForWakeups(ctx); ctx.Err() == nil; {
		round, cancel := context.WithTimeout(ctx, 5*time.Minute)
		busy, err := s.Stacks.Coordinate(round)
		if cancel(); err != nil && ctx.Err() == nil {
			s.Log.Warn("coordinating failed", "error", err)
		}
		if busy && err == nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-time.After(term.sweep()):
		}
	}
}
