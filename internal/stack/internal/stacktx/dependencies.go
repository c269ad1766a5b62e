package stacktx

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Outputs returns those that a stack shows, of its module and of its manifest, secrets included.
func (r Reader) Outputs(ctx context.Context, stack *lifecycle.Stack) (seal.Values, error) {
	ofModule, err := r.StateOutputs(ctx, stack, stack.OutputsNumber())
	if err != nil {
		return nil, err
	}
	outputs := seal.Values{}
	maps.Copy(outputs, ofModule)
	maps.Copy(outputs, stack.ManifestOutputs)
	return outputs, nil
}

// LiveStackNamed returns a workspace's live stack of this name, or nil.
func (r Reader) LiveStackNamed(ctx context.Context, tenantID, workspace, name string) (*lifecycle.Stack, error) {
	row, err := r.Queries.FindLiveStack(ctx, tenantID, workspace, name)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("find the stack: %w", err)
	}
	return r.openStack(row)
}

// trackDependencies keeps a row for each stack that one may have resources in: from the request that names that stack,
// until an apply without it has succeeded, or the request has ended with nothing applied.
func (tx *Tx) trackDependencies(ctx context.Context, c change) (err error) {
	run := c.run
	if !run.Action.Traits().Converges || run.Secondary {
		return nil
	}
	hasEnded := c.hasEnded() && run.Action != lifecycle.Create
	switch {
	case c.isNew:
		err = tx.putDependencies(ctx, run)
	case hasEnded && run.Status == lifecycle.Succeeded:
		err = tx.replaceDependencies(ctx, run)
	case hasEnded && !run.HasApplied() && len(run.Options.Dependencies) > 0:
		err = tx.Queries.DropDependencies(ctx, run.TenantID, run.StackID, run.ID)
	}
	if err != nil {
		return fmt.Errorf("record the stack's dependencies: %w", err)
	}
	if c.hasMoved() && (run.IsDone() || run.Status == lifecycle.AwaitingApproval) && len(run.Options.Dependencies) > 0 {
		return tx.AskRecheck(ctx, c.stack) // an output may have changed while the run was at work
	}
	return nil
}

func (tx *Tx) replaceDependencies(ctx context.Context, run *lifecycle.Run) error {
	if err := tx.Queries.DropDependencies(ctx, run.TenantID, run.StackID, ""); err != nil {
		return err
	}
	return tx.putDependencies(ctx, run)
}

func (tx *Tx) putDependencies(ctx context.Context, run *lifecycle.Run) error {
	for name, upstream := range run.Options.Dependencies {
		err := tx.Queries.PutDependency(ctx, db.PutDependencyParams{
			TenantID:     run.TenantID,
			StackID:      run.StackID,
			Name:         name,
			DependencyID: upstream.StackID,
			Outputs:      slices.Sorted(maps.Keys(upstream.Outputs)),
			AddedBy:      run.ID,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AskRecheck has the next sweep look whether a stack is outdated, or free to expire.
func (tx *Tx) AskRecheck(ctx context.Context, stack *lifecycle.Stack) error {
	if err := tx.Queries.AskRecheck(ctx, stack.TenantID, stack.ID); err != nil {
		return fmt.Errorf("ask for a recheck: %w", err)
	}
	return nil
}

// recheckAfterApply is for a run that may have been planned before a workspace's value changed, or may have left a part out.
func (tx *Tx) recheckAfterApply(ctx context.Context, c change) error {
	run := c.run
	if !c.hasEnded() || !run.HasApplied() || !c.stack.IsLive() || run.Secondary {
		return nil
	}
	w, err := tx.Workspace(ctx, c.stack.WorkspaceID)
	if err != nil {
		return err
	}
	if run.Action == lifecycle.Create && run.CreatedAt.After(w.ValuesChangedAt) {
		return nil
	}
	if c.stack.ParentID != "" && run.Place == lifecycle.Root {
		if err := tx.AskRecheck(ctx, &lifecycle.Stack{TenantID: run.TenantID, ID: c.stack.ParentID}); err != nil {
			return err
		}
	}
	return tx.AskRecheck(ctx, c.stack)
}

// askRechecks is for the stacks that a change of this one may concern: its dependents, and once it is gone, its dependencies.
func (tx *Tx) askRechecks(ctx context.Context, was, stack *lifecycle.Stack) error {
	if was.IsLive() && !stack.IsLive() {
		if err := tx.Queries.AskRecheckOfDependencies(ctx, stack.TenantID, stack.ID); err != nil {
			return fmt.Errorf("ask for rechecks: %w", err)
		}
	}
	hasSameOutputs := was.OutputsNumber() == stack.OutputsNumber() && was.ManifestOutputs.Differing(stack.ManifestOutputs) == nil
	if hasSameOutputs && was.Version == stack.Version && was.WorkspaceID == stack.WorkspaceID { // those say which outputs others may read
		return nil
	}
	if err := tx.Queries.AskRecheckOfDependents(ctx, stack.TenantID, stack.ID); err != nil {
		return fmt.Errorf("ask for rechecks: %w", err)
	}
	return nil
}
