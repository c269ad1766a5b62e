package dependency

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
)

// maxNamed bounds the stacks that a message names.
const maxNamed = 5

// lockOf names the lock on who depends on a stack. New dependents share it, and whatever must know them all takes it alone.
// It is not the stack's own lock, which two stacks that came to depend on each other would deadlock on.
func lockOf(stackID string) string { return "dependents/" + stackID }

// Hold keeps the stacks that a run is to depend on from being destroyed or hidden until the transaction ends,
// by when the run is recorded as their dependent. It fails if that has come too late.
func Hold(ctx context.Context, tx *stacktx.Tx, dependent *lifecycle.Stack, chosen module.Upstreams) error {
	var faults fault.Fields
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		id := chosen[name].StackID
		if err := tx.Queries.ShareName(ctx, dependent.TenantID, lockOf(id)); err != nil {
			return fmt.Errorf("lock the dependency: %w", err)
		}
		stack, err := tx.Stack(ctx, dependent.TenantID, id)
		if err != nil {
			return err
		}
		current, err := tx.Run(ctx, stack.TenantID, stack.RunID)
		if err != nil {
			return err
		}
		if !stack.IsVisibleTo(dependent.WorkspaceID) {
			faults.Add(pathOf(name), "%s is no longer visible to this workspace", stack.Name)
		} else if why := stack.WhyNoDependent(current); why != "" {
			faults.Add(pathOf(name), "%s %s", stack.Name, why)
		}
	}
	return faults.Err()
}

// CheckNoCycle is for a stack that exists, and is to have other dependencies. Such changes go one at a time in a tenant.
func CheckNoCycle(ctx context.Context, tx *stacktx.Tx, dependent *lifecycle.Stack, chosen module.Upstreams) error {
	var faults fault.Fields
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		id := chosen[name].StackID
		if id == dependent.Dependencies[name].StackID {
			continue
		}
		if err := tx.Queries.LockName(ctx, dependent.TenantID, "dependency cycles"); err != nil {
			return fmt.Errorf("lock the tenant's dependencies: %w", err)
		}
		leadsBack, err := tx.Queries.DependsOn(ctx, dependent.ID, dependent.TenantID, id)
		if err != nil {
			return fmt.Errorf("look for a cycle: %w", err)
		}
		if leadsBack || id == dependent.ID {
			faults.Add(pathOf(name), "is this stack, or depends on it, so that would be a cycle")
		}
	}
	return faults.Err()
}

// CheckUnused fails if a locked stack has dependents. Otherwise it gets none until the transaction ends.
func CheckUnused(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	users, err := lockedDependents(ctx, tx, stack, func(string) bool { return true })
	if err != nil || users == "" {
		return err
	}
	return fault.New(fault.InUse, "The stack cannot be destroyed while others depend on it: %s. Destroy those first, or give them another dependency.", users)
}

// CheckStaysVisible fails if a locked stack, as it has been changed in memory, has dependents that it is not visible to.
func CheckStaysVisible(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	users, err := lockedDependents(ctx, tx, stack, func(workspaceID string) bool { return !stack.IsVisibleTo(workspaceID) })
	if err != nil || users == "" {
		return err
	}
	return fault.New(fault.InUse, "The stack must stay visible to the workspaces of the stacks that depend on it: %s.", users)
}

// lockedDependents words the dependents in some workspaces, as far as the transaction's actor may see them. It returns "" for none.
func lockedDependents(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, counts func(workspaceID string) bool) (string, error) {
	if err := tx.Queries.LockName(ctx, stack.TenantID, lockOf(stack.ID)); err != nil {
		return "", fmt.Errorf("lock the stack's dependents: %w", err)
	}
	byWorkspace, err := tx.Queries.CountDependents(ctx, stack.TenantID, stack.ID, nil)
	if err != nil {
		return "", fmt.Errorf("count the stack's dependents: %w", err)
	}
	seen := []string{}
	var visible, hidden int
	for _, row := range byWorkspace {
		switch {
		case !counts(row.WorkspaceID):
		case maySee(tx.Actor, stack, row.WorkspaceID):
			seen = append(seen, row.WorkspaceID)
			visible += int(row.Stacks)
		default:
			hidden += int(row.Stacks)
		}
	}
	if visible+hidden == 0 {
		return "", nil
	}
	rows, err := tx.Queries.ListDependents(ctx, db.ListDependentsParams{TenantID: stack.TenantID, DependencyID: stack.ID, WorkspaceIds: seen, MaxRows: maxNamed})
	if err != nil {
		return "", fmt.Errorf("list the stack's dependents: %w", err)
	}
	var parts []string
	for _, row := range rows {
		parts = append(parts, row.Workspace+"/"+row.StackName)
	}
	parts = slices.Compact(parts)
	if more := visible - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	if hidden > 0 {
		parts = append(parts, fmt.Sprintf("%d in other workspaces", hidden))
	}
	return strings.Join(parts, ", "), nil
}

// maySee holds the service to the stack's own workspace, since whoever can view the stack reads what the service says of it.
func maySee(actor access.Actor, stack *lifecycle.Stack, workspaceID string) bool {
	if actor.Name == access.ServiceName {
		return workspaceID == stack.WorkspaceID
	}
	return actor.MayIn(access.View, workspaceID) == nil
}

// CheckStaysReadable fails if a locked stack, in the workspace that it has been given in memory, has an output that a dependent reads and no longer could.
func CheckStaysReadable(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	reads, err := tx.Queries.ListOutputsRead(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return fmt.Errorf("list the outputs that dependents read: %w", err)
	}
	found, err := readSource(ctx, tx.Reader, stack)
	if err != nil {
		return err
	}
	for _, read := range reads {
		if _, refusal := found.output(read.Output, read.WorkspaceID); refusal != "" {
			return fault.New(fault.InUse, "A stack that depends on this one could no longer read it after the move: %s.", refusal)
		}
	}
	return nil
}
