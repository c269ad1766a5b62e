package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A quota limits the live stacks of a tenant, or of one of its workspaces or owners.
type quota struct {
	limit       int32
	workspaceID string
	owner       string
	whose       string
}

func quotasOf(t db.Tenant, w *workspace.Workspace, owner string) []quota {
	all := []quota{
		{limit: t.MaxStacks, whose: "The tenant"},
		{limit: t.MaxStacksPerRequester, owner: owner, whose: owner},
		{limit: w.Limits.Stacks, workspaceID: w.ID, whose: "The workspace " + w.Name},
		{limit: w.Limits.StacksPerRequester, workspaceID: w.ID, owner: owner, whose: "In the workspace " + w.Name + ", " + owner},
	}
	return slices.DeleteFunc(all, func(q quota) bool { return q.limit == 0 })
}

// An Excess is the refusal of orders that pass a quota.
type Excess struct {
	Refusal *fault.Error
	Stacks  int // too many
}

func (e Excess) Error() string { return e.Refusal.Message }

func (e Excess) Unwrap() error { return e.Refusal }

// check fails if the live stacks that the transaction sees, and some more, pass the limit.
func (q quota) check(ctx context.Context, tx *stacktx.Tx, more int) error {
	live, err := tx.Queries.CountLiveStacks(ctx, tx.Actor.TenantID, false, q.workspaceID, q.owner)
	if err != nil {
		return fmt.Errorf("count stacks: %w", err)
	}
	excess := int(live) + more - int(q.limit)
	if excess <= 0 {
		return nil
	}
	refusal := fault.New(fault.QuotaReached, "%s has reached the limit of live stacks, %d. Destroy one, or ask for a higher limit.", q.whose, q.limit)
	return Excess{Refusal: refusal, Stacks: excess}
}

// settleQuotas comes after a transaction has made its stacks. Transactions under one limit go one at a time from here
// to their commit, so the count is exact, and none waits while another makes thousands of stacks.
func settleQuotas(ctx context.Context, tx *stacktx.Tx, quotas []quota) error {
	for _, q := range quotas {
		if err := tx.Queries.LockName(ctx, tx.Actor.TenantID, "quota/"+q.workspaceID+"/"+strings.ToLower(q.owner)); err != nil {
			return fmt.Errorf("lock quota: %w", err)
		}
		if err := q.check(ctx, tx, 0); err != nil {
			return err
		}
	}
	return nil
}
