// Package coordinator does the rounds of trees of runs. A round is one transaction: it locks and loads a tree,
// and stores each step that package blueprint decides on.
package coordinator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service does the rounds that wakeups ask for. Any number of processes may have one.
type Service struct {
	db *stacktx.DB

	mu   sync.Mutex
	last string          // the tenant that had the last turn
	busy map[string]bool // the tenants that this process is doing a round for
}

// NewService returns a Service.
func NewService(s *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *Service {
	return &Service{db: stacktx.New(s, keys, items, workspaces), busy: map[string]bool{}}
}

// Watch signals, until ctx ends, when DoNext may have work.
func (s *Service) Watch(ctx context.Context) <-chan struct{} {
	return s.db.Store.Watch(ctx, stacktx.WakeupSubject)
}

// DoNext does one round, and reports whether there was any to do. Tenants take turns, so one tenant's backlog
// delays another's tree by one round. Calls that overlap work for different tenants.
func (s *Service) DoNext(ctx context.Context) (bool, error) {
	wakeup, err := s.takeTurn(ctx)
	if store.IsMissing(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("find a wakeup: %w", err)
	}
	defer s.endTurn(wakeup.TenantID)

	err = s.db.InTx(ctx, access.Service(wakeup.TenantID), func(tx *stacktx.Tx) error { return answer(ctx, tx, wakeup) })
	if err != nil {
		postponeErr := s.db.Queries.PostponeWakeups(ctx, wakeup.TenantID, wakeup.RunID)
		return postponeErr == nil, errors.Join(fmt.Errorf("coordinate run %s: %w", wakeup.RunID, err), postponeErr)
	}
	return true, nil
}

func (s *Service) takeTurn(ctx context.Context) (db.NextWakeupRow, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	busy := slices.Collect(maps.Keys(s.busy))
	wakeup, err := s.db.Queries.NextWakeup(ctx, s.last, busy)
	if store.IsMissing(err) && s.last != "" {
		s.last = ""
		wakeup, err = s.db.Queries.NextWakeup(ctx, "", busy)
	}
	if err != nil {
		return wakeup, err
	}
	s.last = wakeup.TenantID
	s.busy[wakeup.TenantID] = true
	return wakeup, nil
}

func (s *Service) endTurn(tenantID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, tenantID)
}

// answer takes all of a tree's wakeups, and does its round unless they are all [blueprint.Routine] and it can be left out.
func answer(ctx context.Context, tx *stacktx.Tx, wakeup db.NextWakeupRow) error {
	if err := tx.LockTrees(ctx, wakeup.WorkspaceID); err != nil {
		return err
	}
	areRoutine, err := tx.Queries.TakeWakeups(ctx, wakeup.TenantID, wakeup.RunID)
	if err != nil {
		return fmt.Errorf("take the wakeups: %w", err)
	}
	if len(areRoutine) == 0 { // another process has
		return nil
	}
	if !slices.Contains(areRoutine, false) {
		hasBacklog, err := tx.Queries.HasQueuedRunUnder(ctx, wakeup.TenantID, wakeup.RunID)
		if err != nil {
			return fmt.Errorf("look for queued runs: %w", err)
		}
		if hasBacklog {
			return nil
		}
	}
	return Round(ctx, tx, wakeup.RunID)
}
