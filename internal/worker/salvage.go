package worker

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/state"
)

// salvage stores the states that dead workers left in their run folders or in the spool, and removes the folders.
func (w *Worker) salvage(ctx context.Context) {
	orphans, err := w.host.Orphans()
	var dead []stack.Lease
	for _, folder := range orphans {
		lease, emptyErr := w.emptyOrphan(folder)
		if err = errors.Join(err, emptyErr); emptyErr == nil && lease.RunID != "" {
			dead = append(dead, lease)
		}
	}
	for _, entry := range w.spool.list() {
		err = errors.Join(err, w.unspool(ctx, entry))
	}
	if err != nil {
		w.Log.Warn("state left by an earlier run is not stored yet", "error", err)
		return
	}
	// Their engines are known to be gone, so nobody need wait for these leases to run out, as they otherwise will.
	for _, lease := range dead {
		_ = w.try(ctx, func(ctx context.Context) error {
			_, err := w.Stacks.Renew(ctx, lease, 0)
			return err
		})
	}
}

// emptyOrphan moves a folder's state to the spool, and removes the folder. One that prepared a version has no lease.
func (w *Worker) emptyOrphan(folder *engine.Folder) (lease stack.Lease, err error) {
	if err = json.Unmarshal(folder.Owner(), &lease); err == nil && lease.RunID != "" {
		file, _ := folder.ReadState() // like a torn file, a missing one leaves the last checkpoint to stand
		if snapshot, parseErr := state.Parse(file); parseErr == nil {
			err = w.spool.put(lease, snapshot)
		}
	}
	if err != nil {
		folder.Close()
		return lease, err
	}
	return lease, folder.Remove()
}

func (w *Worker) unspool(ctx context.Context, entry spooled) error {
	snapshot, err := w.spool.read(entry)
	if err != nil || snapshot == nil {
		return err
	}
	if err := w.try(ctx, func(ctx context.Context) error { return w.Stacks.SaveState(ctx, entry.lease, snapshot) }); err != nil {
		return err
	}
	w.spool.drop(entry.lease, entry.serial+1)
	return nil
}
