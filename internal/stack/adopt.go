package stack

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

// readState takes the state that an order brings, if it does, and returns its objects.
func (c *checked) readState(file []byte, faults *fault.Fields) (objects map[string]string) {
	if file == nil {
		return nil
	}
	var err error
	if c.adopted, err = state.ParseForeign(file); err == nil {
		objects, err = c.adopted.Objects()
	}
	if err != nil {
		faults.Add("state", "%v", err)
	}
	return objects
}

// checkNotAdopted fails if a live stack has this state, or another version of it. Copies of a state that hold different objects pass.
func (s *Service) checkNotAdopted(ctx context.Context, tx *store.Tx, actor tenant.Actor, adopted *state.Snapshot) error {
	if err := tx.LockName(ctx, actor.TenantID, "lineage/"+adopted.Lineage()); err != nil {
		return fmt.Errorf("lock the state's lineage: %w", err)
	}
	stacks, err := tx.ListStacksOfLineage(ctx, actor.TenantID, adopted.Lineage())
	if err != nil {
		return fmt.Errorf("look for the state's lineage: %w", err)
	}
	for _, other := range stacks {
		current, err := s.states.Current(ctx, tx.Queries, other)
		if err != nil {
			return err
		}
		if !adopted.SharesObjectsWith(current) {
			continue
		}
		holder := "the stack " + other.ID + ", in a workspace that you cannot view,"
		if actor.MayIn(tenant.View, other.WorkspaceID) == nil {
			holder = fmt.Sprintf("the stack %s (%s)", other.Name, other.ID)
		}
		return fault.New(fault.InUse, "This state is taken: %s has it, and manages its objects. To adopt it anew, abandon that stack first.", holder)
	}
	return nil
}

// adopt makes the order's state the first of its new stack.
func (s *Service) adopt(ctx context.Context, l *locked, c checked) error {
	var secrets Secrets
	shared := c.workspace.Reveal()
	secrets.Give(c.resolve().Values, shared.Variables, shared.Env)
	number, err := s.states.Add(ctx, l.Tx, l.stack, l.run, c.adopted, secrets.learn(c.adopted))
	if err != nil {
		return err
	}
	if err := l.takeState(ctx, number, c.adopted, secrets); err != nil {
		return err
	}
	if err := l.audit(ctx, "stack.adopt", tenant.Details{"lineage": c.adopted.Lineage()}); err != nil {
		return err
	}
	return l.saveStack(ctx)
}
