package stack

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/tenant"
)

// readState takes the state that an order brings, if it does, and returns its objects.
func (c *CheckedOrder) readState(file []byte, faults *fault.Fields) (objects map[string]string) {
	if file == nil {
		return nil
	}
	snapshot, err := state.ParseForeign(file)
	if err != nil {
		faults.Add("state", "%v", err)
		return nil
	}
	objects, err = snapshot.Objects()
	if err != nil {
		faults.Add("state", "%v", err)
		return nil
	}
	c.adopted = snapshot
	c.stack.Adopting = true
	c.stack.Lineage = snapshot.Lineage()
	return objects
}

// checkNotAdopted fails if a live stack has this state, or another version of it. Copies of a state that hold different objects pass.
func checkNotAdopted(ctx context.Context, tx *stacktx.Tx, adopted *state.Snapshot) error {
	if err := tx.Queries.LockName(ctx, tx.Actor.TenantID, "lineage/"+adopted.Lineage()); err != nil {
		return fmt.Errorf("lock the state's lineage: %w", err)
	}
	stacks, err := tx.StacksOfLineage(ctx, tx.Actor.TenantID, adopted.Lineage())
	if err != nil {
		return err
	}
	for _, other := range stacks {
		current, err := tx.CurrentState(ctx, other)
		if err != nil {
			return err
		}
		if !adopted.SharesObjectsWith(current) {
			continue
		}
		holder := "the stack " + other.ID + ", in a workspace that you cannot view,"
		if tx.Actor.MayIn(access.View, other.WorkspaceID) == nil {
			holder = fmt.Sprintf("the stack %s (%s)", other.Name, other.ID)
		}
		return fault.New(fault.InUse,
			"This state is taken: %s has it, and manages its objects. To adopt it anew, abandon that stack first.", holder)
	}
	return nil
}

// adopt makes the order's state the first of its new stack.
func adopt(ctx context.Context, tx *stacktx.Tx, c CheckedOrder, run *lifecycle.Run) error {
	var secrets record.Secrets
	shared := c.workspace.Reveal()
	secrets.Give(c.resolve().Values, shared.Variables, shared.Env)
	outputs := secrets.Learn(c.adopted)
	number, err := tx.AddState(ctx, c.stack, run, c.adopted, outputs)
	if err != nil {
		return err
	}
	if err := tx.MakeCurrent(ctx, c.stack, number, c.adopted, secrets.Mask()); err != nil {
		return err
	}
	if err := tx.Audit(ctx, "stack.adopt", run, tenant.Details{"lineage": c.adopted.Lineage()}); err != nil {
		return err
	}
	return tx.SaveStack(ctx, c.stack)
}
