// Package claims keeps stacks from acting on one another's objects. A plan is checked against the other stacks' claims,
// its own are reserved as its apply starts, and from that apply's end they follow the state. Package claim does the matching.
package claims

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Of returns a stack's claims.
func Of(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack) (claim.Set, error) {
	rows, err := r.Queries.ListClaims(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return nil, fmt.Errorf("read claims: %w", err)
	}
	set := make(claim.Set, len(rows))
	for _, row := range rows {
		set[row.ID] = toRecord(row)
	}
	return set, nil
}

func toRecord(row db.Claim) claim.Record {
	r := claim.Record{
		ID:        row.ID,
		Key:       row.Key,
		Name:      row.Object,
		Address:   row.Address,
		Imported:  row.Imported,
		Inside:    row.Inside,
		DoubtedBy: row.DoubtedBy,
		CreatedAt: row.CreatedAt,
	}
	_ = json.Unmarshal(row.Place, &r.Place) // it was stored from a Place
	return r
}

// lockScope makes the changes to the claims of a stack's scope go one at a time.
func lockScope(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	if err := tx.Queries.LockName(ctx, stack.TenantID, "claims/"+cmp.Or(w.ClaimScope, "/"+w.ID)); err != nil {
		return fmt.Errorf("lock claims: %w", err)
	}
	return nil
}

// put adds claims to a stack's.
func put(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, set claim.Set) error {
	if len(set) == 0 {
		return nil
	}
	encoded, err := json.Marshal(slices.Collect(maps.Values(set)))
	if err != nil {
		return fmt.Errorf("encode claims: %w", err)
	}
	if err := tx.Queries.PutClaims(ctx, stack.TenantID, stack.ID, encoded); err != nil {
		return fmt.Errorf("store claims: %w", err)
	}
	return nil
}

func replace(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, set claim.Set) error {
	if err := tx.Queries.DeleteClaimsBut(ctx, stack.TenantID, stack.ID, slices.Collect(maps.Keys(set))); err != nil {
		return fmt.Errorf("drop claims: %w", err)
	}
	return put(ctx, tx, stack, set)
}

// ReleaseAll drops the claims of a stack that is abandoned.
func ReleaseAll(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	return replace(ctx, tx, stack, nil)
}
