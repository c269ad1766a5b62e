package coordinator

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/blueprint"
	"github.com/stackyard/stackyard/internal/store"
)

// loadTree locks the stacks that have a run in the tree, and only then reads those runs.
func (r *round) loadTree(ctx context.Context, stackID, rootID string) error {
	stack, root, err := r.tx.LockRun(ctx, stackID, rootID)
	if err != nil {
		return err
	}
	rules, err := r.tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	settings, err := r.tx.WorkspaceSettings(ctx, stack)
	if err != nil {
		return err
	}
	r.tree = blueprint.NewTree(root, stack, rules, store.NewID)
	r.tree.Variables = settings.Reveal().Variables

	stackIDs, err := r.tx.Queries.ListTreeStacks(ctx, root.TenantID, root.ID)
	if err != nil {
		return fmt.Errorf("list the tree's stacks: %w", err)
	}
	stackIDs = append(stackIDs, stack.ID)
	if err := r.loadStacks(ctx, stackIDs); err != nil {
		return err
	}
	if err := r.loadOverrides(ctx, stackIDs); err != nil {
		return err
	}
	return r.loadRuns(ctx)
}

func (r *round) loadStacks(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	stacks, runs, err := r.tx.LockAll(ctx, ids)
	if err != nil {
		return err
	}
	for _, stack := range stacks {
		r.tree.Stacks[stack.ID] = stack
	}
	for _, run := range runs {
		r.tree.Runs[run.ID] = run
	}
	outputs, err := r.tx.ModuleOutputs(ctx, r.tree.Root.TenantID, ids)
	if err != nil {
		return err
	}
	maps.Copy(r.tree.ModuleOutputs, outputs)
	return nil
}

func (r *round) loadOverrides(ctx context.Context, stackIDs []string) error {
	overrides, err := r.tx.Queries.ListOverrides(ctx, r.tree.Root.TenantID, stackIDs)
	if err != nil {
		return fmt.Errorf("list overrides: %w", err)
	}
	for _, o := range overrides {
		r.tree.Overridden[o.StackID] = true
	}
	return nil
}

func (r *round) loadRuns(ctx context.Context) (err error) {
	root := r.tree.Root
	r.tree.Beneath, err = r.tx.LockedRunsUnder(ctx, root)
	if err != nil {
		return err
	}
	runIDs := []string{root.ID}
	for _, run := range r.tree.Beneath {
		r.tree.Runs[run.ID] = run
		runIDs = append(runIDs, run.ID)
	}
	leased, err := r.tx.Queries.ListLeasedRuns(ctx, root.TenantID, runIDs)
	if err != nil {
		return fmt.Errorf("list leases: %w", err)
	}
	for _, id := range leased {
		r.tree.Leased[id] = true
	}
	plans, err := r.tx.Plans(ctx, root.TenantID, runIDs)
	if err != nil {
		return err
	}
	for id, p := range plans {
		r.secrets[id] = p.Secrets
		r.tree.Plans[id] = blueprint.Plan{
			Review:  p.Review.Masked(p.Secrets.Mask()),
			Outputs: p.Effects.Outputs,
			Claims:  p.Effects.Claims,
			Covers:  p.Effects.Covers,
		}
	}
	return nil
}

func (r *round) load(ctx context.Context, what blueprint.Load) error {
	switch what := what.(type) {
	case blueprint.LoadLinks:
		return r.loadLinks(ctx, what.StackID)
	case blueprint.LoadVersion:
		return r.loadVersion(ctx, what.VersionID)
	case blueprint.LoadShared:
		return r.loadShared(ctx, what.Key)
	case blueprint.LoadHistory:
		return r.loadHistory(ctx, r.tree.Stacks[what.StackID])
	case blueprint.CountUsers:
		return r.countUsers(ctx, what)
	default:
		return fmt.Errorf("load %T: no such step", what)
	}
}

func (r *round) loadLinks(ctx context.Context, stackID string) error {
	links, err := r.tx.Links(ctx, r.tree.Root.TenantID, stackID)
	if err != nil {
		return err
	}
	r.tree.Links[stackID] = links
	var missing []string
	for _, link := range links {
		if r.tree.Stacks[link.ComponentID] == nil {
			missing = append(missing, link.ComponentID)
		}
	}
	return r.loadStacks(ctx, missing)
}

func (r *round) loadVersion(ctx context.Context, id blueprint.VersionID) error {
	version, err := r.tx.Catalog.Orderable(ctx, r.tx.Actor, r.tree.Workspace.ID, id.Item, id.Name)
	refusal := ""
	if f, isRefused := errors.AsType[*fault.Error](err); isRefused { // the stacks that have it can go on using it
		refusal = f.Message
		version, err = r.tx.Catalog.Version(ctx, r.tx.Actor, id.Item, id.Name)
	}
	if err != nil {
		return err
	}
	r.tree.Versions[id] = blueprint.Version{Schema: &version.Schema, Refusal: refusal}
	return nil
}

func (r *round) loadShared(ctx context.Context, key string) error {
	r.tree.Searched[key] = true
	stackID, err := r.tx.Queries.FindShared(ctx, r.tree.Root.TenantID, key)
	if store.IsMissing(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("find the shared component: %w", err)
	}
	return r.loadStacks(ctx, []string{stackID})
}

func (r *round) loadHistory(ctx context.Context, stack *lifecycle.Stack) (err error) {
	var history blueprint.History
	history.HasApplied, err = r.tx.Queries.HasApplied(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return fmt.Errorf("look for the stack's applies: %w", err)
	}
	history.HasComponents, err = r.tx.HasLinks(ctx, stack)
	if err != nil {
		return err
	}
	history.Imports, err = r.tx.LastImports(ctx, stack)
	if err != nil {
		return err
	}
	last, err := r.tx.LastApply(ctx, stack)
	if err != nil {
		return err
	}
	history.Wired = last.Wired
	r.tree.Histories[stack.ID] = history
	return nil
}

func (r *round) countUsers(ctx context.Context, what blueprint.CountUsers) error {
	count, err := r.tx.Queries.CountUsers(ctx, r.tree.Root.TenantID, what.StackID, int32(what.UpTo))
	if err != nil {
		return fmt.Errorf("count the component's users: %w", err)
	}
	r.tree.UserCounts[what.StackID] = int(count)
	return nil
}
