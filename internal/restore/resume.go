package restore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// ErrNotPaused means that no restore is waiting for the operator.
var ErrNotPaused = errors.New("the service is not paused: no restore has been detected since it was last resumed")

// A Checklist has what a backup may be wrong about, across all tenants.
type Checklist struct {
	BackupAt time.Time // the service's last sign of life in the backup
	Runs     []db.ListRestoredRunsRow
	Expiries []db.ListExpiringStacksRow
	Rollouts []db.ListRunningRolloutsRow
	Tokens   []db.ListValidTokensRow
}

// List returns what to check before resuming, or ErrNotPaused.
func List(ctx context.Context, q *db.Queries) (list Checklist, err error) {
	restore, err := q.GetRestore(ctx)
	if err != nil {
		return list, fmt.Errorf("read the installation: %w", err)
	}
	if restore.RestoredAt == nil {
		return list, ErrNotPaused
	}
	list.BackupAt = restore.BeatAt
	if list.Runs, err = q.ListRestoredRuns(ctx); err != nil {
		return list, fmt.Errorf("list open runs: %w", err)
	}
	if list.Expiries, err = q.ListExpiringStacks(ctx); err != nil {
		return list, fmt.Errorf("list expiries: %w", err)
	}
	if list.Rollouts, err = q.ListRunningRollouts(ctx); err != nil {
		return list, fmt.Errorf("list rollouts: %w", err)
	}
	if list.Tokens, err = q.ListValidTokens(ctx); err != nil {
		return list, fmt.Errorf("list tokens: %w", err)
	}
	return list, nil
}

// Resume ends the pause, and returns how many runs it has cancelled first: those that were open in the backup.
// Each may have been applied since, and a plan starts at most once.
func Resume(ctx context.Context, database *store.Store, stacks *stack.Service) (cancelled int, err error) {
	list, err := List(ctx, database.Queries)
	if err != nil {
		return 0, err
	}
	for _, run := range list.Runs {
		if err := stacks.CancelRestored(ctx, access.Service(run.TenantID), run.ID); err != nil {
			return 0, fmt.Errorf("cancel run %s: %w", run.ID, err)
		}
	}
	if err := database.Resume(ctx); err != nil {
		return 0, fmt.Errorf("resume: %w", err)
	}
	return len(list.Runs), nil
}
