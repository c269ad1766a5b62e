package start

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

// Quotas are those that one stack counts against.
type Quotas []quota

// WorkspaceQuotas returns those that a workspace sets.
func WorkspaceQuotas(w *workspace.Workspace, owner string) Quotas {
	return Quotas{
		{limit: w.Limits.Stacks, workspaceID: w.ID, whose: "The workspace " + w.Name},
		{limit: w.Limits.StacksPerRequester, workspaceID: w.ID, owner: owner, whose: "In the workspace " + w.Name + ", " + owner},
	}
}

// AllQuotas returns those of the tenant and of the workspace.
func AllQuotas(t db.Tenant, w *workspace.Workspace, owner string) Quotas {
	ofTenant := Quotas{
		{limit: t.MaxStacks, whose: "The tenant"},
		{limit: t.MaxStacksPerRequester, owner: owner, whose: owner},
	}
	return append(ofTenant, WorkspaceQuotas(w, owner)...)
}

// OfOwner returns those that depend on who owns the stack.
func (all Quotas) OfOwner() Quotas {
	return slices.DeleteFunc(all, func(q quota) bool { return q.owner == "" })
}

// An Excess is the refusal of orders that pass a quota.
type Excess struct {
	Refusal *fault.Error
	Stacks  int // too many
}

func (e Excess) Error() string { return e.Refusal.Message }

func (e Excess) Unwrap() error { return e.Refusal }

// Check fails if the live stacks that the transaction sees, and some more, pass a limit. It takes no lock, so it serves for a quick refusal.
func (all Quotas) Check(ctx context.Context, tx *stacktx.Tx, more int) error {
	for _, q := range all {
		if q.limit == 0 {
			continue
		}
		live, err := tx.Queries.CountLiveStacks(ctx, tx.Actor.TenantID, false, q.workspaceID, q.owner)
		if err != nil {
			return fmt.Errorf("count stacks: %w", err)
		}
		if excess := int(live) + more - int(q.limit); excess > 0 {
			refusal := fault.New(fault.QuotaReached, "%s has reached the limit of live stacks, %d. Destroy one, or ask for a higher limit.", q.whose, q.limit)
			return Excess{Refusal: refusal, Stacks: excess}
		}
	}
	return nil
}

// Settle is Check for the end of a transaction. Transactions under one limit go one at a time from here to their commit,
// so the count is exact, and none waits while another makes thousands of stacks.
func (all Quotas) Settle(ctx context.Context, tx *stacktx.Tx, more int) error {
	for _, q := range all {
		if q.limit == 0 {
			continue
		}
		if err := tx.Queries.LockName(ctx, tx.Actor.TenantID, "quota/"+q.workspaceID+"/"+strings.ToLower(q.owner)); err != nil {
			return fmt.Errorf("lock quota: %w", err)
		}
	}
	return all.Check(ctx, tx, more)
}
