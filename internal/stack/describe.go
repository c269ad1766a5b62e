package stack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
)

// describe changes a stack's name, external reference and labels. Its resources follow the last two at its next update.
func describe(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, e Edit) error {
	name := strings.TrimSpace(e.Name)
	isRenamed := e.Name != "" && name != stack.Name
	hasNewRef := e.ExternalRef != nil && *e.ExternalRef != stack.ExternalRef
	if !isRenamed && !hasNewRef && e.Labels.IsEmpty() {
		return nil
	}
	if stack.Kind == lifecycle.OwnedComponent {
		return fault.New(fault.Managed, "This stack is a component of %s. Change the name or labels there.", stack.ParentID)
	}
	w, err := tx.WorkspaceSettings(ctx, stack)
	if err != nil {
		return err
	}
	version, err := tx.Version(ctx, stack, "")
	if err != nil {
		return err
	}
	var guard start.AddressGuard
	if !start.MayChooseAddresses(tx.Actor, w.ID) {
		guard = start.NewAddressGuard(w, version)
	}
	faults := guard.CheckLabels(slices.Concat(e.Labels.Set.Keys(), e.Labels.Unset))
	if isRenamed {
		faults.CheckLabel("name", name, maxName)
		if name == "" {
			faults.Add("name", "must not be blank")
		}
		stack.Rename(name)
	}
	if hasNewRef {
		faults.CheckLabel("external_ref", *e.ExternalRef, 255)
		faults = append(faults, guard.CheckNames("", cmp.Or(*e.ExternalRef, stack.ExternalRef), "")...)
		stack.ExternalRef = *e.ExternalRef
	}
	labels := stack.OwnLabels.Apply(e.Labels, &faults)
	w.Labels.CheckGiven(e.Labels.Set, &faults)
	for _, key := range w.Labels.Missing(labels) {
		if slices.Contains(e.Labels.Unset, key) {
			faults.Add("unset_labels", "%q is required in this workspace", key)
		}
	}
	if faults != nil {
		return faults.Err()
	}
	if err := withOwnedComponents(ctx, tx, stack, func(each *lifecycle.Stack) { each.OwnLabels = labels }); err != nil {
		return err
	}
	return tx.AskRecheck(ctx, stack)
}

// withOwnedComponents changes and saves a stack and those that are its alone, at any depth. The caller has locked the workspace's trees.
func withOwnedComponents(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, change func(*lifecycle.Stack)) error {
	change(stack)
	if err := tx.SaveStack(ctx, stack); err != nil {
		return err
	}
	links, err := tx.Links(ctx, stack.TenantID, stack.ID)
	if err != nil {
		return err
	}
	for _, link := range links {
		component, err := tx.Lock(ctx, link.ComponentID)
		if err != nil {
			return err
		}
		if component.ParentID != stack.ID {
			continue
		}
		if err := withOwnedComponents(ctx, tx, component, change); err != nil {
			return err
		}
	}
	return nil
}
