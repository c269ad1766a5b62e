package stack

import (
	"bytes"
	"context"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/workspace"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m.Run)) }

// These tests stand in the worker's place, on a real database. Package e2e has the real worker.

func newService(t *testing.T) *Service {
	db := testenv.NewStore(t)
	keys, err := seal.ParseKeys(seal.NewKey())
	testenv.Must(t, err)
	return NewService(db, keys, catalog.NewService(db, keys, egress.Guard{}), workspace.NewService(db, keys))
}

// newTenant has the item "item", with the one input "v", and the workspace "main" in this pool.
func (s *Service) newTenant(t rapid.TB, poolName string) tenant.Actor {
	ctx, actor := context.Background(), tenant.Service(store.NewID("ten"))
	testenv.Must(t, s.db.CreateTenant(ctx, actor.TenantID, actor.TenantID))
	_, err := s.workspaces.Create(ctx, actor, "main", workspace.Change{Pool: poolName})
	testenv.Must(t, err)
	archive, err := api.Pack(fstest.MapFS{"main.tf": {Data: []byte(`variable "v" { default = 0 }`)}})
	testenv.Must(t, err)
	version, err := s.catalog.Publish(ctx, actor, catalog.Publication{Item: "item", Version: "1", Engine: engine.Terraform, Archive: bytes.NewReader(archive)})
	testenv.Must(t, err)
	module, err := s.catalog.Module(ctx, actor, version)
	testenv.Must(t, err)
	testenv.Must(t, s.catalog.Freeze(ctx, actor, *version, module))
	return actor
}

func (s *Service) order(t rapid.TB, actor tenant.Actor) Stack {
	stack, err := s.Order(context.Background(), actor, Order{Workspace: "main", Item: "item"}, "")
	testenv.Must(t, err)
	return stack
}

func (s *Service) takeFrom(poolName string) (Lease, error) {
	return s.Take(context.Background(), pool.Worker{ID: "wrk_test", Pool: poolName}, time.Hour)
}
