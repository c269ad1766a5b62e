package worker

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/state"
)

// salvage stores the states that dead workers left in their run folders or in the spool, and removes the folders.
func (w *Worker) salvage(ctx context.Context) {
	dead, orphansErr := w.emptyOrphans(ctx)
	if err := errors.Join(orphansErr, w.emptySpool(ctx)); err != nil {
		w.Log.Warn("state left by an earlier run is not stored yet", "error", err)
		return
	}
	// Their engines are known to be gone, so nobody need wait for these leases to run out, as they otherwise will.
	for _, lease := range dead {
		_ = callDB(ctx, func(ctx context.Context) error {
			_, err := w.Runner.Renew(ctx, lease, 0)
			return err
		})
	}
}

// emptyOrphans moves the states of dead workers' folders to the spool, and returns the leases of those that it has removed.
func (w *Worker) emptyOrphans(ctx context.Context) (dead []runner.Lease, err error) {
	orphans, err := w.host.Orphans()
	errs := []error{err}
	for _, folder := range orphans {
		lease, err := w.spoolOrphan(folder)
		if err != nil {
			folder.Close()
			errs = append(errs, err)
			continue
		}
		if lease.RunID != "" {
			w.salvageFiles(ctx, folder, lease)
		}
		if err := folder.Remove(); err != nil {
			errs = append(errs, err)
			continue
		}
		if lease.RunID != "" {
			dead = append(dead, lease)
		}
	}
	return dead, errors.Join(errs...)
}

// spoolOrphan returns the folder's lease. One that prepared a version has none.
func (w *Worker) spoolOrphan(folder *engine.Folder) (lease runner.Lease, err error) {
	if err := json.Unmarshal(folder.Owner(), &lease); err != nil {
		return lease, err
	}
	if lease.RunID == "" {
		return lease, nil
	}
	file, _ := folder.ReadState()
	snapshot, _ := state.Parse(file)
	if rescued := rescuedState(folder, snapshot); rescued != nil {
		snapshot = rescued
	}
	if snapshot == nil { // a file that is missing or torn leaves the last checkpoint to stand
		return lease, nil
	}
	return lease, w.spool.put(lease, snapshot)
}

func (w *Worker) emptySpool(ctx context.Context) error {
	var errs []error
	for _, entry := range w.spool.list() {
		errs = append(errs, w.unspool(ctx, entry))
	}
	return errors.Join(errs...)
}

func (w *Worker) unspool(ctx context.Context, entry spooled) error {
	snapshot, err := w.spool.read(entry)
	if err != nil {
		return err
	}
	if snapshot == nil {
		return nil
	}
	err = callDB(ctx, func(ctx context.Context) error { return w.Runner.SaveState(ctx, entry.lease, snapshot) })
	if err != nil {
		return err
	}
	w.spool.drop(entry.lease, entry.serial+1)
	return nil
}
