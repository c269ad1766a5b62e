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

	Engines []string // each as "tofu 1.11.5"
	Guards  []string // what its sandbox enforces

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
	return r.db.Vital.AnnounceWorker(ctx, db.AnnounceWorkerParams{
		ID: w.ID, Host: w.Host, Pool: w.Pool, Slots: w.Slots, Status: w.Status, Engines: w.Engines, Guards: w.Guards, Term: term,
	})
}

// A Peer is a worker that takes runs.
type Peer struct {
	Engines []string
	IsFree  bool
}

// Peers returns the other ready workers of a worker's pool.
func (r *Register) Peers(ctx context.Context, w Worker) (peers []Peer, err error) {
	rows, err := r.db.ListReadyWorkers(ctx, w.Pool)
	if err != nil {
		return nil, fmt.Errorf("list the pool's workers: %w", err)
	}
	for _, row := range rows {
		if row.ID != w.ID {
			peers = append(peers, Peer{Engines: row.Engines, IsFree: row.IsFree})
		}
	}
	return peers, nil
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
				ID: w.ID, Host: w.Host, Pool: w.Pool, Slots: w.Slots, Status: w.Status, Engines: w.Engines, Guards: w.Guards,
				Busy: row.Busy, Runs: row.Runs, StartedAt: w.StartedAt, SeenAt: w.SeenAt,
			}, nil
		})
}
