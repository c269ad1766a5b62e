package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// checkQuotas fails if one more stack would pass a limit. Orders under the same limit go one at a time
// from here to their commit, so the count is exact. Orders under no limit wait for nothing.
func checkQuotas(ctx context.Context, tx *store.Tx, t db.Tenant, w *workspace.Workspace, owner string) error {
	for _, quota := range []struct {
		limit              int32
		workspaceID, owner string
		whose              string
	}{
		{t.MaxStacks, "", "", "The tenant"},
		{t.MaxStacksPerRequester, "", owner, owner},
		{w.Limits.Stacks, w.ID, "", "The workspace " + w.Name},
		{w.Limits.StacksPerRequester, w.ID, owner, "In the workspace " + w.Name + ", " + owner},
	} {
		if quota.limit == 0 {
			continue
		}
		if err := tx.LockName(ctx, t.ID, "quota/"+quota.workspaceID+"/"+strings.ToLower(quota.owner)); err != nil {
			return fmt.Errorf("lock quota: %w", err)
		}
		live, err := tx.CountLiveStacks(ctx, t.ID, false, quota.workspaceID, quota.owner)
		if err != nil {
			return fmt.Errorf("count stacks: %w", err)
		}
		if live >= int64(quota.limit) {
			return fault.New(fault.QuotaReached, "%s has reached the limit of live stacks, %d. Destroy one, or ask for a higher limit.", quota.whose, quota.limit)
		}
	}
	return nil
}
