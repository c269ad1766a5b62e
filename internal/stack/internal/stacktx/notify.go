package stacktx

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/blueprint"
	"github.com/stackyard/stackyard/internal/store"
)

// WakeupSubject is announced when a tree needs a round.
const WakeupSubject = "wakeups"

// StopSubject returns what is announced when a run is asked to stop.
func StopSubject(runID string) string { return runID + "/stop" }

// notify calls whoever must act on a change, once the transaction commits.
func (tx *Tx) notify(ctx context.Context, c change) error {
	if !c.isNew {
		if err := tx.Store.Announce(ctx, c.run.ID); err != nil {
			return err
		}
	}
	if c.isAskedToStop() {
		if err := tx.Store.Announce(ctx, StopSubject(c.run.ID)); err != nil {
			return err
		}
	}
	if c.isQueued() && c.run.Action.Traits().NeedsEngine {
		if err := tx.CallWorker(ctx, c.run); err != nil {
			return err
		}
	}
	if err := tx.wakeTree(ctx, c.run, blueprint.WakeupFor(&c.was, c.run)); err != nil {
		return err
	}
	if blueprint.WakesUsers(c.stack, &c.was, c.run) {
		return tx.wakeUsers(ctx, c.stack, c.run)
	}
	return nil
}

// CallWorker enqueues a job for a worker of the run's pool, which takes whichever run is next.
func (tx *Tx) CallWorker(ctx context.Context, run *lifecycle.Run) error {
	w, err := tx.Workspace(ctx, run.WorkspaceID)
	if err != nil {
		return err
	}
	return tx.Store.Enqueue(ctx, store.PoolQueue(w.Pool), store.RunJob{RunID: run.ID})
}

// wakeTree asks for a round of a run's tree, unless this is one.
func (tx *Tx) wakeTree(ctx context.Context, run *lifecycle.Run, wakeup blueprint.Wakeup) error {
	if wakeup == blueprint.NoWakeup || run.TreeID() == tx.roundOf {
		return nil
	}
	if err := tx.Queries.Wake(ctx, run.TenantID, run.WorkspaceID, run.TreeID(), wakeup == blueprint.Routine); err != nil {
		return fmt.Errorf("wake run %s: %w", run.TreeID(), err)
	}
	return tx.Store.Announce(ctx, WakeupSubject)
}

// wakeUsers asks for a round for each other tree that may wait for a run on a component.
func (tx *Tx) wakeUsers(ctx context.Context, component *lifecycle.Stack, run *lifecycle.Run) error {
	woken, err := tx.Queries.WakeUsers(ctx, component.TenantID, component.ID, run.TreeID())
	if err != nil {
		return fmt.Errorf("wake the component's users: %w", err)
	}
	if woken == 0 {
		return nil
	}
	return tx.Store.Announce(ctx, WakeupSubject)
}
