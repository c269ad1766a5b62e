// Package stacktx locks, loads and saves stacks and runs. It is the only place that knows their rows, and how those are sealed.
//
// Transactions take their locks in this order, and may leave out any:
//
//  1. a rollout's row, or a bulk order's name
//  2. the workspace's trees ([Tx.LockTrees]), which anything takes that goes on to lock several stacks of a tree
//  3. the workspace's row for sharing, then a state's lineage
//  4. stacks' rows; a stack's lock guards all of its runs
//     then the advisory locks on who depends on a stack, which package dependency takes
//  5. a lease
//  6. the claims of a scope, or the log of a root run
//  7. quotas, which are held for as short a time as can be
//
// A rollout, and a change of a workspace that sets its stacks' due times, lock several stacks without the trees. Should one of those
// deadlock with a round, Postgres ends one of the two, and both rounds and rollouts are tried again.
package stacktx

import (
	"context"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A DB is the way to stacks and runs.
type DB struct {
	Reader

	Store *store.Store
	items *catalog.Service
}

// New returns a DB.
func New(s *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *DB {
	reader := Reader{Queries: s.Queries, Catalog: items.Reader, keys: keys, states: state.NewVault(keys), workspaces: workspaces}
	return &DB{Reader: reader, Store: s, items: items}
}

// A Reader reads without locks, within a transaction or outside any.
type Reader struct {
	Queries *db.Queries // for the tables beside stacks, runs and plans
	Catalog catalog.Reader

	keys       *seal.Keys
	states     *state.Vault
	workspaces *workspace.Service
}

// InTx runs do in a transaction, which commits if do returns nil.
func (d *DB) InTx(ctx context.Context, actor access.Actor, do func(tx *Tx) error) error {
	joined := func(tx *store.Tx) error { return do(d.Join(tx, actor)) }
	if actor.Name == access.ServiceName { // its workers and loops are few, and work for other tenants next
		return d.Store.InTx(ctx, joined)
	}
	return d.Store.InTxFor(ctx, actor.TenantID, joined)
}

// Join returns a Tx within a transaction that its caller has opened.
func (d *DB) Join(tx *store.Tx, actor access.Actor) *Tx {
	reader := d.Reader
	reader.Queries = tx.Queries
	reader.Catalog = d.items.In(tx)
	return &Tx{
		Reader:     reader,
		Actor:      actor,
		Store:      tx,
		stacks:     map[string]*heldStack{},
		runs:       map[string]*heldRun{},
		workspaces: map[string]lifecycle.Workspace{},
	}
}
