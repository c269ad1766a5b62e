package stacktx

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Tx is a transaction on stacks and runs. Every change goes the same way: lock, change in memory, save.
// It returns one and the same pointer for a stack or a run, however often that is asked for.
type Tx struct {
	Reader

	Actor access.Actor // of its events and audit entries
	Store *store.Tx

	stacks     map[string]*heldStack
	runs       map[string]*heldRun
	workspaces map[string]lifecycle.Workspace
	roundOf    string // the root whose round this is, which need not be woken
}

// A heldStack is a locked stack, with a copy of it as Postgres has it.
type heldStack struct {
	stack  *lifecycle.Stack
	stored lifecycle.Stack
}

type heldRun struct {
	run    *lifecycle.Run
	stored lifecycle.Run
}

// InRound returns the same transaction for a round of a tree, in which the service itself acts.
func (tx *Tx) InRound(rootID string) *Tx {
	round := *tx
	round.Actor = access.Service(tx.Actor.TenantID)
	round.roundOf = rootID
	return &round
}

// LockTrees makes the rounds of a workspace go one at a time. So the order in which a round locks its stacks does not matter,
// and it is settled who is a shared component's last user.
func (tx *Tx) LockTrees(ctx context.Context, workspaceID string) error {
	if err := tx.Queries.LockName(ctx, tx.Actor.TenantID, "components/"+workspaceID); err != nil {
		return fmt.Errorf("lock the workspace's components: %w", err)
	}
	return nil
}

// Lock takes a stack's lock.
func (tx *Tx) Lock(ctx context.Context, stackID string) (*lifecycle.Stack, error) {
	if held := tx.stacks[stackID]; held != nil {
		return held.stack, nil
	}
	row, err := tx.Queries.LockStack(ctx, tx.Actor.TenantID, stackID)
	if err != nil {
		return nil, wrapLookupError(err, "stack", stackID)
	}
	return tx.holdStack(row)
}

// TryLock is Lock for the service's own sweeps. It returns nil for a stack that another transaction has, which the next sweep will see again.
func (tx *Tx) TryLock(ctx context.Context, stackID string) (*lifecycle.Stack, error) {
	row, err := tx.Queries.TryLockStack(ctx, tx.Actor.TenantID, stackID)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("lock stack: %w", err)
	}
	return tx.holdStack(row)
}

// LockAll locks several stacks, and returns them with their current runs. The caller must have locked the workspace's trees.
func (tx *Tx) LockAll(ctx context.Context, stackIDs []string) ([]*lifecycle.Stack, []*lifecycle.Run, error) {
	rows, err := tx.Queries.LockStacks(ctx, tx.Actor.TenantID, stackIDs)
	if err != nil {
		return nil, nil, fmt.Errorf("lock stacks: %w", err)
	}
	stacks, err := openAll(rows, tx.holdStack)
	if err != nil {
		return nil, nil, err
	}
	runIDs := make([]string, len(stacks))
	for i, stack := range stacks {
		runIDs[i] = stack.RunID
	}
	runRows, err := tx.Queries.GetRuns(ctx, tx.Actor.TenantID, runIDs)
	if err != nil {
		return nil, nil, fmt.Errorf("read the stacks' runs: %w", err)
	}
	runs, err := openAll(runRows, tx.holdRun)
	return stacks, runs, err
}

// LockRun takes a stack's lock, and then reads one of its runs.
func (tx *Tx) LockRun(ctx context.Context, stackID, runID string) (*lifecycle.Stack, *lifecycle.Run, error) {
	stack, err := tx.Lock(ctx, stackID)
	if err != nil {
		return nil, nil, err
	}
	if held := tx.runs[runID]; held != nil {
		return stack, held.run, nil
	}
	row, err := tx.Queries.GetRun(ctx, tx.Actor.TenantID, runID)
	if err != nil {
		return nil, nil, wrapLookupError(err, "run", runID)
	}
	run, err := tx.holdRun(row)
	return stack, run, err
}

// CurrentRun returns the current run of a locked stack.
func (tx *Tx) CurrentRun(ctx context.Context, stack *lifecycle.Stack) (*lifecycle.Run, error) {
	_, run, err := tx.LockRun(ctx, stack.ID, stack.RunID)
	return run, err
}

// OpenRuns returns the unfinished runs of a locked stack, secondary ones too.
func (tx *Tx) OpenRuns(ctx context.Context, stack *lifecycle.Stack) ([]*lifecycle.Run, error) {
	rows, err := tx.Queries.ListOpenRuns(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return nil, fmt.Errorf("list the stack's runs: %w", err)
	}
	return openAll(rows, tx.holdRun)
}

// LockedRunsUnder returns the runs beneath a root, oldest first. The caller must have locked their stacks.
func (tx *Tx) LockedRunsUnder(ctx context.Context, root *lifecycle.Run) ([]*lifecycle.Run, error) {
	rows, err := tx.Queries.ListRunsUnder(ctx, root.TenantID, root.ID)
	if err != nil {
		return nil, fmt.Errorf("list the components' runs: %w", err)
	}
	return openAll(rows, tx.holdRun)
}

func (tx *Tx) holdStack(row db.Stack) (*lifecycle.Stack, error) {
	if held := tx.stacks[row.ID]; held != nil {
		return held.stack, nil
	}
	stack, err := tx.openStack(row)
	if err != nil {
		return nil, err
	}
	tx.stacks[stack.ID] = &heldStack{stack: stack, stored: *stack}
	return stack, nil
}

func (tx *Tx) holdRun(row db.Run) (*lifecycle.Run, error) {
	if held := tx.runs[row.ID]; held != nil {
		return held.run, nil
	}
	run, err := tx.openRun(row)
	if err != nil {
		return nil, err
	}
	tx.runs[run.ID] = &heldRun{run: run, stored: *run}
	return run, nil
}

// Workspace returns a workspace's rules, as this transaction first saw them.
func (tx *Tx) Workspace(ctx context.Context, id string) (lifecycle.Workspace, error) {
	if w, isRead := tx.workspaces[id]; isRead {
		return w, nil
	}
	row, err := tx.Queries.GetWorkspace(ctx, tx.Actor.TenantID, id)
	if err != nil {
		return lifecycle.Workspace{}, fmt.Errorf("read workspace: %w", err)
	}
	tx.workspaces[id] = WorkspaceRules(row)
	return tx.workspaces[id], nil
}

// HoldWorkspace keeps a workspace from being deleted until the transaction ends. It returns its rules, and its tenant's row.
func (tx *Tx) HoldWorkspace(ctx context.Context, id string) (lifecycle.Workspace, db.Tenant, error) {
	held, err := tx.Queries.HoldWorkspace(ctx, tx.Actor.TenantID, id)
	if err != nil {
		return lifecycle.Workspace{}, db.Tenant{}, fmt.Errorf("read workspace: %w", err)
	}
	if held.Workspace.DeletedAt != nil {
		return lifecycle.Workspace{}, db.Tenant{}, fault.New(fault.NotFound, "The workspace %q has just been deleted.", held.Workspace.Name)
	}
	tx.workspaces[id] = WorkspaceRules(held.Workspace)
	return tx.workspaces[id], held.Tenant, nil
}

// IsLeased reports whether a worker holds a run of a locked stack.
func (tx *Tx) IsLeased(ctx context.Context, run *lifecycle.Run) (bool, error) {
	isLeased, err := tx.Queries.IsLeased(ctx, run.TenantID, run.ID)
	if err != nil {
		return false, fmt.Errorf("look for the run's lease: %w", err)
	}
	return isLeased, nil
}
