package start

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/workspace"
)

// CheckMove fails if a locked stack cannot go to a workspace now. It is asked with the request, and again when the apply starts.
func CheckMove(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, to *workspace.Workspace) error {
	rules, _, err := tx.HoldWorkspace(ctx, to.ID)
	if err != nil {
		return err
	}
	source, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	if err := cmp.Or(source.CheckNotFrozen(), rules.CheckNotFrozen(), CheckNameIsFree(ctx, tx.Reader, stack.TenantID, to.Name, stack.Name)); err != nil {
		return err
	}
	version, err := tx.Catalog.Orderable(ctx, access.Service(stack.TenantID), to.ID, stack.Item, stack.Version)
	if err != nil {
		return err
	}
	var faults fault.Fields
	to.CheckPin(stack.Item, stack.Version, &faults)
	to.CheckOrderEnv(version.Schema.Env(stack.Inputs), &faults)
	to.Labels.CheckRequired(stack.OwnLabels, &faults)
	to.Labels.CheckGiven(stack.OwnLabels, &faults)
	longest := to.Lifetimes.And(version.Lifetimes).Max
	if longest > 0 && (stack.Expiry.At == nil || stack.Expiry.At.After(stack.CreatedAt.Add(longest))) {
		faults.Add("expires_at", "must be within %s of the stack's order, which is the longest that stacks live in %s", fault.Duration(longest), to.Name)
	}
	if faults != nil {
		return faults.Err()
	}
	moved := stack.In(to.ID)
	if err := dependency.CheckStaysVisible(ctx, tx, moved); err != nil {
		return err
	}
	if err := dependency.CheckStaysReadable(ctx, tx, moved); err != nil {
		return err
	}
	if err := dependency.Hold(ctx, tx, moved, stack.Dependencies); err != nil {
		return err
	}
	return WorkspaceQuotas(to, stack.Owner).Settle(ctx, tx, 1)
}

// CheckNameIsFree fails if a live stack of the workspace has the name.
func CheckNameIsFree(ctx context.Context, r stacktx.Reader, tenantID, workspaceName, name string) error {
	namesake, err := r.LiveStackNamed(ctx, tenantID, workspaceName, name)
	if err != nil || namesake == nil {
		return err
	}
	return ErrNameTaken(workspaceName, name)
}

// ErrNameTaken returns the refusal of a name that a live stack has.
func ErrNameTaken(workspaceName, name string) error {
	return fault.New(fault.NameTaken, "The workspace %q already has a stack named %q. Choose another name.", workspaceName, name)
}

// beginMove has the rest of the draft see the stack in the workspace that it is to go to.
func (d *drafter) beginMove(ctx context.Context) error {
	to := d.request.MoveTo
	if d.stack.IsComponent() && d.stack.Kind != lifecycle.DetachedComponent || d.draft.HasComponents {
		return fault.New(fault.Managed, "A blueprint's stack and its components share one workspace, so neither can move.")
	}
	if err := CheckMove(ctx, d.tx, d.stack, to); err != nil {
		return err
	}
	d.draft.WorkspaceID = to.ID
	d.draft.Options.Relocation = &lifecycle.Relocation{
		FromID:        d.workspace.ID,
		From:          d.workspace.Name,
		To:            to.Name,
		NeedsApproval: d.workspace.Approval == workspace.Always,
	}
	d.workspace = to
	d.stack = d.stack.In(to.ID)
	if MayChooseAddresses(d.tx.Actor, to.ID) {
		return nil
	}
	// What was harmless beside the old workspace's secrets may not be beside the new one's.
	guard := NewAddressGuard(to, d.version)
	d.faults = slices.Concat(d.faults,
		guard.CheckInputs(d.stack.Inputs, stacktx.Surroundings(d.stack, to, d.stack.Dependencies), nil),
		guard.CheckDependencies(d.stack.Dependencies, nil, nil),
		guard.CheckNames(d.stack.ManifestName(), d.stack.ExternalRef, d.stack.TerraformWorkspace),
		guard.CheckLabels(d.stack.OwnLabels.Keys()))
	return nil
}
