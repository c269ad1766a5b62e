package stacktx

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// Stack reads a stack.
func (r Reader) Stack(ctx context.Context, tenantID, id string) (*lifecycle.Stack, error) {
	row, err := r.Queries.GetStack(ctx, tenantID, id)
	if err != nil {
		return nil, wrapLookupError(err, "stack", id)
	}
	return r.openStack(row)
}

// Run reads a run.
func (r Reader) Run(ctx context.Context, tenantID, id string) (*lifecycle.Run, error) {
	row, err := r.Queries.GetRun(ctx, tenantID, id)
	if err != nil {
		return nil, wrapLookupError(err, "run", id)
	}
	return r.openRun(row)
}

// PermittedStack reads a stack on which the actor has a permission.
func (r Reader) PermittedStack(ctx context.Context, actor access.Actor, p access.Permission, id string) (*lifecycle.Stack, error) {
	row, err := r.Queries.GetStack(ctx, actor.TenantID, id)
	if err := CheckVisible(actor, row.WorkspaceID, err, "stack", id); err != nil {
		return nil, err
	}
	stack, err := r.openStack(row)
	if err != nil {
		return nil, err
	}
	return stack, actor.MayOn(p, stack.Ownership())
}

// VisibleRun reads a run that the actor can view. Until its apply, a move can be viewed from both workspaces.
func (r Reader) VisibleRun(ctx context.Context, actor access.Actor, id string) (*lifecycle.Run, error) {
	row, err := r.Queries.GetRun(ctx, actor.TenantID, id)
	if err != nil {
		return nil, CheckVisible(actor, "", err, "run", id)
	}
	run, err := r.openRun(row)
	if err != nil {
		return nil, err
	}
	seenFrom := run.WorkspaceID
	if moved := run.Options.Relocation; moved != nil && !run.HasApplied() && actor.MayIn(access.View, moved.FromID) == nil {
		seenFrom = moved.FromID
	}
	if err := CheckVisible(actor, seenFrom, nil, "run", id); err != nil {
		return nil, err
	}
	return run, nil
}

// CheckVisible takes the error of a query for one row. It returns NotFound if the row is missing, or the actor cannot view its workspace.
func CheckVisible(actor access.Actor, workspaceID string, queryErr error, kind, id string) error {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return err
	}
	if queryErr != nil {
		return wrapLookupError(queryErr, kind, id)
	}
	if !reach.Has(workspaceID) {
		return errMissing(kind, id)
	}
	return nil
}

func wrapLookupError(err error, kind, id string) error {
	if store.IsMissing(err) {
		return errMissing(kind, id)
	}
	return fmt.Errorf("read %s: %w", kind, err)
}

func errMissing(kind, id string) error {
	return fault.New(fault.NotFound, "There is no %s with the id %.80q.", kind, id)
}

// RunsOf returns a stack's runs before the page's cursor, newest first.
func (r Reader) RunsOf(ctx context.Context, stack *lifecycle.Stack, page store.Page) ([]*lifecycle.Run, error) {
	rows, err := r.Queries.ListRuns(ctx, stack.TenantID, stack.ID, page.Cursor, page.Rows())
	if err != nil {
		return nil, fmt.Errorf("list runs: %w", err)
	}
	return openAll(rows, r.openRun)
}

// SearchRuns returns the runs that match a filter, newest first.
func (r Reader) SearchRuns(ctx context.Context, filter db.SearchRunsParams) ([]*lifecycle.Run, error) {
	rows, err := r.Queries.SearchRuns(ctx, filter)
	if err != nil {
		return nil, fmt.Errorf("list runs: %w", err)
	}
	return openAll(rows, r.openRun)
}

// RunsUnder returns the runs beneath a root, oldest first.
func (r Reader) RunsUnder(ctx context.Context, tenantID, rootID string) ([]*lifecycle.Run, error) {
	rows, err := r.Queries.ListRunsUnder(ctx, tenantID, rootID)
	if err != nil {
		return nil, fmt.Errorf("list the components' runs: %w", err)
	}
	return openAll(rows, r.openRun)
}

// RunWithDigest returns a stack's run that has, or had, a plan with this digest; or nil.
func (r Reader) RunWithDigest(ctx context.Context, stack *lifecycle.Stack, digest string) (*lifecycle.Run, error) {
	return r.openIfFound(r.Queries.FindRunByDigest(ctx, stack.TenantID, stack.ID, digest))
}

// LastPlannedRun returns a stack's latest run with an engine and a plan, or nil.
func (r Reader) LastPlannedRun(ctx context.Context, stack *lifecycle.Stack) (*lifecycle.Run, error) {
	return r.openIfFound(r.Queries.LastPlannedRun(ctx, stack.TenantID, stack.ID, false))
}

// LastImports returns the imports that a run without any must repeat: those of the last try, while the stack has no state.
// Otherwise a retry would create what was to be imported.
func (r Reader) LastImports(ctx context.Context, stack *lifecycle.Stack) (lifecycle.Options, error) {
	if stack.StateNumber != 0 {
		return lifecycle.Options{}, nil
	}
	last, err := r.openIfFound(r.Queries.LastChange(ctx, stack.TenantID, stack.ID))
	if err != nil || last == nil {
		return lifecycle.Options{}, err
	}
	return lifecycle.Options{Imports: last.Options.Imports, ByApprover: last.Options.ByApprover}, nil
}

func (r Reader) openIfFound(row db.Run, queryErr error) (*lifecycle.Run, error) {
	if store.IsMissing(queryErr) {
		return nil, nil
	}
	if queryErr != nil {
		return nil, fmt.Errorf("find a run: %w", queryErr)
	}
	return r.openRun(row)
}

// StacksOfLineage returns the live stacks whose states have this lineage.
func (r Reader) StacksOfLineage(ctx context.Context, tenantID, lineage string) ([]*lifecycle.Stack, error) {
	rows, err := r.Queries.ListStacksOfLineage(ctx, tenantID, lineage)
	if err != nil {
		return nil, fmt.Errorf("look for the state's lineage: %w", err)
	}
	return openAll(rows, r.openStack)
}

// StacksNamed returns a workspace's live ordered stacks that have one of these names, in any letter case.
func (r Reader) StacksNamed(ctx context.Context, tenantID, workspaceID string, names []string) ([]*lifecycle.Stack, error) {
	rows, err := r.Queries.FindStacksByName(ctx, tenantID, workspaceID, names)
	if err != nil {
		return nil, fmt.Errorf("find stacks by name: %w", err)
	}
	return openAll(rows, r.openStack)
}

// StacksFirstNamed is StacksNamed for the stacks that were ordered so, and have been renamed or moved since.
func (r Reader) StacksFirstNamed(ctx context.Context, tenantID, workspaceID string, names []string) ([]*lifecycle.Stack, error) {
	rows, err := r.Queries.FindStacksByFirstName(ctx, tenantID, workspaceID, names)
	if err != nil {
		return nil, fmt.Errorf("find stacks by their first name: %w", err)
	}
	return openAll(rows, r.openStack)
}

// A Described is a stack with its current run and the name of its workspace.
type Described struct {
	Stack     *lifecycle.Stack
	Run       *lifecycle.Run
	Workspace string

	NeedsRecheck bool // so what the stack says of being outdated may be behind
}

// Describe reads a stack that the actor can view, and its current run as of the same moment.
func (r Reader) Describe(ctx context.Context, actor access.Actor, id string) (Described, error) {
	row, err := r.Queries.DescribeStack(ctx, actor.TenantID, id)
	if err := CheckVisible(actor, row.Stack.WorkspaceID, err, "stack", id); err != nil {
		return Described{}, err
	}
	return r.openDescribed(row)
}

// List returns the stacks that match a filter, newest first.
func (r Reader) List(ctx context.Context, filter db.ListStacksParams) ([]Described, error) {
	rows, err := r.Queries.ListStacks(ctx, filter)
	if err != nil {
		return nil, fmt.Errorf("list stacks: %w", err)
	}
	runIDs := make([]string, len(rows))
	for i, row := range rows {
		runIDs[i] = row.Stack.RunID
	}
	runs, err := r.Queries.GetRuns(ctx, filter.TenantID, runIDs)
	if err != nil {
		return nil, fmt.Errorf("read the stacks' runs: %w", err)
	}
	runOf := make(map[string]db.Run, len(runs))
	for _, run := range runs {
		runOf[run.StackID] = run
	}
	return openAll(rows, func(row db.ListStacksRow) (Described, error) {
		return r.openDescribed(db.DescribeStackRow{Stack: row.Stack, Run: runOf[row.Stack.ID], Workspace: row.Workspace, NeedsRecheck: row.NeedsRecheck})
	})
}

func (r Reader) openDescribed(row db.DescribeStackRow) (Described, error) {
	stack, err := r.openStack(row.Stack)
	if err != nil {
		return Described{}, err
	}
	run, err := r.openRun(row.Run)
	return Described{Stack: stack, Run: run, Workspace: row.Workspace, NeedsRecheck: row.NeedsRecheck}, err
}

func openAll[Row, T any](rows []Row, open func(Row) (T, error)) ([]T, error) {
	all := make([]T, len(rows))
	for i, row := range rows {
		opened, err := open(row)
		if err != nil {
			return nil, err
		}
		all[i] = opened
	}
	return all, nil
}

// Version returns a version of a stack's item: for "" its own. It may keep its own even where the item is no longer offered.
func (r Reader) Version(ctx context.Context, stack *lifecycle.Stack, name string) (*catalog.Version, error) {
	service := access.Service(stack.TenantID)
	if name == "" || name == stack.Version {
		return r.Catalog.Version(ctx, service, stack.Item, stack.Version)
	}
	return r.Catalog.Orderable(ctx, service, stack.WorkspaceID, stack.Item, name)
}

// RunVersion returns the version that a run was started with, whether or not that is still offered.
func (r Reader) RunVersion(ctx context.Context, stack *lifecycle.Stack, run *lifecycle.Run) (*catalog.Version, error) {
	return r.Catalog.Version(ctx, access.Service(stack.TenantID), stack.Item, run.Version)
}

// WorkspaceSettings returns a stack's workspace with its variables and environment.
func (r Reader) WorkspaceSettings(ctx context.Context, stack *lifecycle.Stack) (*workspace.Workspace, error) {
	return r.workspaces.ByID(ctx, r.Queries, access.Service(stack.TenantID), stack.WorkspaceID)
}

// Surroundings returns what a manifest can read about a stack, its workspace and a run's dependencies.
func Surroundings(stack *lifecycle.Stack, w *workspace.Workspace, dependencies module.Upstreams) module.Surroundings {
	return module.Surroundings{
		StackID:            stack.ID,
		StackName:          stack.ManifestName(),
		Labels:             stack.OwnLabels.With(w.Labels.Fixed),
		ExternalRef:        stack.ManifestRef(),
		WorkspaceName:      w.Name,
		WorkspaceVariables: w.Reveal().Variables,
		Dependencies:       dependencies,
	}
}
