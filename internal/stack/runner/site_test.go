package runner_test

import (
	"bytes"
	"context"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/coordinator"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/stack/sweep"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/workspace"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m.Run)) }

// These tests stand in the worker's place, on a real database. Package e2e has the real worker.

// A site has the services of one process.
type site struct {
	*stack.Service

	runner      *runner.Service
	coordinator *coordinator.Service
	sweeper     *sweep.Service
	db          *store.Store
	catalog     *catalog.Service
	workspaces  *workspace.Service
}

func newSite(t *testing.T) *site {
	db := testenv.NewStore(t)
	keys, err := seal.ParseKeys(seal.NewKey())
	testenv.Must(t, err)
	s := &site{db: db, catalog: catalog.NewService(db, keys, source.NewService(db, keys, egress.Guard{})), workspaces: workspace.NewService(db, keys)}
	s.Service = stack.NewService(db, keys, s.catalog, s.workspaces)
	s.runner = runner.NewService(db, keys, s.catalog, s.workspaces)
	s.coordinator = coordinator.NewService(db, keys, s.catalog, s.workspaces)
	s.sweeper = sweep.NewService(db, keys, s.catalog, s.workspaces)
	return s
}

// newTenant has the item "item", with the one input "v", and the workspace "main" in this pool.
func (s *site) newTenant(t rapid.TB, poolName string) access.Actor {
	ctx, actor := context.Background(), access.Service(store.NewID("ten"))
	testenv.Must(t, s.db.CreateTenant(ctx, actor.TenantID, actor.TenantID))
	_, err := s.workspaces.Create(ctx, actor, "main", workspace.Change{Pool: poolName})
	testenv.Must(t, err)
	s.publish(t, actor, "item", "main.tf", `variable "v" { default = 0 }`)
	return actor
}

// publish makes version 1 of an item with one file ready, with no engine.
func (s *site) publish(t rapid.TB, actor access.Actor, item, file, text string) {
	ctx := context.Background()
	archive, err := api.Pack(fstest.MapFS{file: {Data: []byte(text)}})
	testenv.Must(t, err)
	version, err := s.catalog.Publish(ctx, actor, catalog.Publication{Item: item, Version: "1", Engine: engine.Terraform, Archive: bytes.NewReader(archive)})
	testenv.Must(t, err)
	module, err := s.catalog.Module(ctx, actor, version, nil)
	testenv.Must(t, err)
	sealed, err := s.catalog.Seal(actor, version.ID, module.Files)
	testenv.Must(t, err)
	testenv.Must(t, s.catalog.Freeze(ctx, actor, *version, module, sealed))
}

func (s *site) order(t rapid.TB, actor access.Actor) stack.Stack {
	made, err := s.Order(context.Background(), actor, stack.Order{Workspace: "main", Item: "item"}, "")
	testenv.Must(t, err)
	return made
}

func (s *site) takeFrom(poolName string) (runner.Lease, error) {
	return s.runner.Take(context.Background(), pool.Worker{ID: "wrk_test", Pool: poolName, Engines: []string{"terraform 1.11.4"}}, time.Hour)
}
