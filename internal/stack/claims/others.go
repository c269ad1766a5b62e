package claims

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
)

// FindOthers returns the claims that the other stacks of a scope have on some objects.
//
// For a planned claim whose object goes by an id, it also looks at the ids of other stacks' resources.
// If one is redirected, it looks in the whole tenant, since that may have left its workspace's scope.
func FindOthers(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack, scope string, objects []claim.Object, planned []claim.Planned) (claim.Others, error) {
	others := claim.Others{StackID: stack.ID, ByKey: map[string][]claim.Other{}, Overridden: map[claim.Override]bool{}}
	query := db.FindRivalClaimsParams{
		TenantID:    stack.TenantID,
		StackID:     stack.ID,
		WorkspaceID: stack.WorkspaceID,
		Scope:       scope,
		WholeTenant: slices.ContainsFunc(planned, func(p claim.Planned) bool { return p.Redirected }),
	}
	for _, object := range objects {
		query.Keys = append(query.Keys, object.Key)
	}
	rows, err := r.Queries.FindRivalClaims(ctx, query)
	if err != nil {
		return others, fmt.Errorf("read claims: %w", err)
	}
	for _, row := range rows {
		others.ByKey[row.Claim.Key] = append(others.ByKey[row.Claim.Key], claim.Other{
			Record:      toRecord(row.Claim),
			StackID:     row.Claim.StackID,
			StackName:   row.StackName,
			IsDestroyed: row.StackStatus == db.StackStatusDestroyed,
		})
	}
	if err := addHoldersOfIDs(ctx, r, stack, scope, planned, others); err != nil {
		return others, err
	}
	return others, addOverrides(ctx, r, stack, others)
}

func addHoldersOfIDs(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack, scope string, planned []claim.Planned, others claim.Others) error {
	type typedID struct{ resourceType, id string }
	keys := map[typedID]string{}
	query := db.FindRivalResourcesParams{TenantID: stack.TenantID, StackID: stack.ID, WorkspaceID: stack.WorkspaceID, Scope: scope}
	for _, p := range planned {
		if p.ImportID == "" {
			continue
		}
		id := fault.Sentence(p.ImportID) // as the list of resources has it
		keys[typedID{p.Type, id}] = p.Holds.Key
		query.Types = append(query.Types, p.Type)
		query.Ids = append(query.Ids, id)
	}
	if len(keys) == 0 {
		return nil
	}
	holders, err := r.Queries.FindRivalResources(ctx, query)
	if err != nil {
		return fmt.Errorf("look for imported ids: %w", err)
	}
	for _, h := range holders {
		if key := keys[typedID{h.Type, h.ID}]; key != "" {
			others.ByKey[key] = append(others.ByKey[key], claim.Other{
				Record:      claim.Record{Key: key, Address: h.Address},
				StackID:     h.StackID,
				StackName:   h.StackName,
				IsDestroyed: h.StackStatus == db.StackStatusDestroyed,
			})
		}
	}
	return nil
}

func addOverrides(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack, others claim.Others) error {
	if len(others.ByKey) == 0 {
		return nil
	}
	stackIDs := []string{stack.ID}
	for _, list := range others.ByKey {
		for _, other := range list {
			stackIDs = append(stackIDs, other.StackID)
		}
	}
	overrides, err := r.Queries.ListOverrides(ctx, stack.TenantID, stackIDs)
	if err != nil {
		return fmt.Errorf("list overrides: %w", err)
	}
	for _, o := range overrides {
		others.Overridden[claim.Override{StackID: o.StackID, Address: o.Address, OtherID: o.OtherID}] = true
	}
	return nil
}

func findOthersIn(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, objects []claim.Object, planned []claim.Planned) (claim.Others, error) {
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return claim.Others{}, err
	}
	return FindOthers(ctx, tx.Reader, stack, w.ClaimScope, objects, planned)
}
