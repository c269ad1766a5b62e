package start

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
)

// Admit fails if a locked stack cannot take a request now.
func Admit(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, r Request) error {
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	current, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	if err := lifecycle.Admit(stack, current, w.For(r.Repair.options()), r.Action, r.Mode); err != nil {
		return err
	}
	asked := lifecycle.ComponentRequest{
		Action:         r.Action,
		GivesInputs:    len(r.Inputs)+len(r.Dependencies) > 0 || r.Earlier != nil || r.operation != nil && len(r.operation.Set) > 0,
		UnsetsInputs:   len(r.Unset) > 0,
		ChangesVersion: r.Version != "" && r.Version != stack.Version,
	}
	if stack.Kind == lifecycle.SharedComponent {
		asked.UserID, err = tx.Queries.FindUser(ctx, stack.TenantID, stack.ID)
		if err != nil && !store.IsMissing(err) {
			return fmt.Errorf("look for the component's users: %w", err)
		}
	}
	if err := lifecycle.AdmitToComponent(stack, asked); err != nil {
		return err
	}
	if r.Action.Traits().EndsStack {
		if err := dependency.CheckUnused(ctx, tx, stack); err != nil {
			return err
		}
	}
	if r.Action == lifecycle.Destroy {
		return checkNoComponentIsProtected(ctx, tx, stack)
	}
	return nil
}

func checkNoComponentIsProtected(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	protected, err := tx.Queries.FindProtectedComponent(ctx, stack.TenantID, stack.ID)
	if store.IsMissing(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("look for protected components: %w", err)
	}
	return fault.New(fault.Protected, "%s has protected the stack's %s (%s) from being destroyed. Have that lifted first.",
		protected.ProtectedBy, protected.Address, protected.ID)
}
