package stack

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/workspace"
)

// DeleteWorkspace deletes a workspace that has no live stack, and cancels the previews that are still open in it.
func (s *Service) DeleteWorkspace(ctx context.Context, actor access.Actor, name string) (*workspace.Workspace, error) {
	w, err := s.workspaces.Get(ctx, actor, access.Administer, name)
	if err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, actor, func(tx *stacktx.Tx) error {
		if err := tx.LockTrees(ctx, w.ID); err != nil {
			return err
		}
		w, err = s.workspaces.Delete(ctx, tx.Store, actor, name)
		if err != nil {
			return err
		}
		return cancelPreviews(ctx, tx, w.ID)
	})
	return w, err
}

func cancelPreviews(ctx context.Context, tx *stacktx.Tx, workspaceID string) error {
	previews, err := tx.Queries.ListOpenPreviews(ctx, tx.Actor.TenantID, workspaceID)
	if err != nil {
		return fmt.Errorf("list previews: %w", err)
	}
	for _, preview := range previews {
		stack, run, err := tx.LockRun(ctx, preview.StackID, preview.ID)
		if err != nil {
			return err
		}
		if run.IsDone() {
			continue
		}
		if err := stopTree(ctx, tx, stack, run, lifecycle.ForWorkspace); err != nil {
			return err
		}
	}
	return nil
}
