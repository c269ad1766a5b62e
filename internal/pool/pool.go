// Package pool keeps the register of live workers.
package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Status says whether a worker takes runs.
type Status = db.WorkerStatus

// The statuses.
const (
	Ready    = db.WorkerStatusReady
	Draining = db.WorkerStatusDraining
	LowDisk  = db.WorkerStatusLowDisk
)

// A Worker is a process that does runs.
type Worker struct {
	ID     string
	Host   string
	Pool   string
	Slots  int32
	Status Status

	// Set when listed.
	Busy      int32
	Runs      []string // of the actor's tenant
	StartedAt time.Time
	SeenAt    time.Time
}

// A Register knows which workers live.
type Register struct{ db *store.Store }

// NewRegister returns a Register.
func NewRegister(db *store.Store) *Register { return &Register{db: db} }

// Announce says that a worker lives, and is to be believed for term.
func (r *Register) Announce(ctx context.Context, w Worker, term time.Duration) error {
	return r.db.AnnounceWorker(ctx, db.AnnounceWorkerParams{ID: w.ID, Host: w.Host, Pool: w.Pool, Slots: w.Slots, Status: w.Status, Term: term})
}

// Withdraw removes a worker that is about to exit.
func (r *Register) Withdraw(ctx context.Context, id string) error { return r.db.DeleteWorker(ctx, id) }

// Prune removes the workers that have not announced themselves in time.
func (r *Register) Prune(ctx context.Context) error { return r.db.DeleteExpiredWorkers(ctx) }

// List returns the live workers, oldest first.
func (r *Register) List(ctx context.Context, actor access.Actor, page store.Page) (store.List[Worker], error) {
	if err := actor.May(access.SeeWorkers); err != nil {
		return store.List[Worker]{}, err
	}
	rows, err := r.db.ListWorkers(ctx, actor.TenantID, page.Cursor, page.Rows())
	if err != nil {
		return store.List[Worker]{}, fmt.Errorf("list workers: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListWorkersRow) string { return row.Worker.ID },
		func(row db.ListWorkersRow) (Worker, error) {
			w := row.Worker
			return Worker{
				ID: w.ID, Host: w.Host, Pool: w.Pool, Slots: w.Slots, Status: w.Status,
				Busy: row.Busy, Runs: row.Runs, StartedAt: w.StartedAt, SeenAt: w.SeenAt,
			}, nil
		})
}
