package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// checkQuotas fails if one more stack would pass a limit. Orders under the same limit go one at a time
// from here to their commit, so the count is exact. Orders under no limit wait for nothing.
func checkQuotas(ctx context.Context, tx *stacktx.Tx, t db.Tenant, w *workspace.Workspace, owner string) error {
	quotas := []struct {
		limit       int32
		workspaceID string
		owner       string
		whose       string
	}{
		{limit: t.MaxStacks, whose: "The tenant"},
		{limit: t.MaxStacksPerRequester, owner: owner, whose: owner},
		{limit: w.Limits.Stacks, workspaceID: w.ID, whose: "The workspace " + w.Name},
		{limit: w.Limits.StacksPerRequester, workspaceID: w.ID, owner: owner, whose: "In the workspace " + w.Name + ", " + owner},
	}
	for _, quota := range quotas {
		if quota.limit == 0 {
			continue
		}
		if err := tx.Queries.LockName(ctx, t.ID, "quota/"+quota.workspaceID+"/"+strings.ToLower(quota.owner)); err != nil {
			return fmt.Errorf("lock quota: %w", err)
		}
		live, err := tx.Queries.CountLiveStacks(ctx, t.ID, false, quota.workspaceID, quota.owner)
		if err != nil {
			return fmt.Errorf("count stacks: %w", err)
		}
		if live >= int64(quota.limit) {
			return fault.New(fault.QuotaReached,
				"%s has reached the limit of live stacks, %d. Destroy one, or ask for a higher limit.", quota.whose, quota.limit)
		}
	}
	return nil
}
