package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/stackyard/stackyard/internal/bulk"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/issuer"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/rekey"
	"github.com/stackyard/stackyard/internal/restore"
	"github.com/stackyard/stackyard/internal/rollout"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/coordinator"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/stack/sweep"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/upkeep"
	"github.com/stackyard/stackyard/internal/worker"
	"github.com/stackyard/stackyard/internal/workspace"
)

func (s *settings) openDatabase(ctx context.Context, processName string, log *slog.Logger) (*store.Store, error) {
	if s.databaseURL == "" {
		return nil, errors.New("STACKYARD_DATABASE_URL is not set")
	}
	return store.Open(ctx, s.databaseURL, processName, connections(s.worker.Slots), log)
}

// services are a process's, wired to one another.
type services struct {
	DB          *store.Store
	Keys        *seal.Keys
	Issuer      *issuer.Service
	Sources     *source.Service
	Catalog     *catalog.Service
	Workspaces  *workspace.Service
	Stacks      *stack.Service
	Runner      *runner.Service
	Coordinator *coordinator.Service
	Sweeper     *sweep.Service
	Bulk        *bulk.Service
	Rollouts    *rollout.Service
	Register    *pool.Register
	Log         *slog.Logger
}

// connect opens and migrates the database, and wires the services.
func (s *settings) connect(ctx context.Context, log *slog.Logger) (services, error) {
	if s.databaseURL == "" || s.keys == "" {
		return services{}, errors.New("set STACKYARD_DATABASE_URL and STACKYARD_KEYS (make a key with `stackyard keys generate`), or try `stackyard dev`")
	}
	keys, err := s.openKeys(ctx)
	if err != nil {
		return services{}, err
	}
	db, err := s.openDatabase(ctx, rekey.ProcessName(keys), log)
	if err != nil {
		return services{}, err
	}
	if err := db.Migrate(ctx); err != nil {
		db.Close()
		return services{}, err
	}
	sources := source.NewService(db, keys, s.guard)
	items := catalog.NewService(db, keys, sources)
	workspaces := workspace.NewService(db, keys)
	stacks := stack.NewService(db, keys, items, workspaces)
	return services{
		DB:          db,
		Keys:        keys,
		Issuer:      issuer.NewService(db, keys),
		Sources:     sources,
		Catalog:     items,
		Workspaces:  workspaces,
		Stacks:      stacks,
		Runner:      runner.NewService(db, keys, items, workspaces),
		Coordinator: coordinator.NewService(db, keys, items, workspaces),
		Sweeper:     sweep.NewService(db, keys, items, workspaces),
		Bulk:        bulk.NewService(db, stacks),
		Rollouts:    rollout.NewService(db, keys, items, stacks),
		Register:    pool.NewRegister(db),
		Log:         log,
	}, nil
}

func (s services) forWorker() worker.Services {
	return worker.Services{DB: s.DB, Keys: s.Keys, Sources: s.Sources, Catalog: s.Catalog, Issuer: s.Issuer, Runner: s.Runner, Register: s.Register, Log: s.Log}
}

func (s services) upkeep(config worker.Config) *upkeep.Loops {
	return &upkeep.Loops{
		DB:          s.DB,
		Catalog:     s.Catalog,
		Runner:      s.Runner,
		Coordinator: s.Coordinator,
		Sweeper:     s.Sweeper,
		Rollouts:    s.Rollouts,
		Sheets:      s.Bulk,
		Workers:     s.Register,
		Restores:    restore.NewWatch(s.DB, config.Engine.DataDir, s.Log),
		Term:        config.Lease,
		Log:         s.Log,
	}
}
