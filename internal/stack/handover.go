package stack

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/tenant"
)

// mayGiveAway keeps a maintainer from taking another's stack, and with it the secrets that are for its owner.
func mayGiveAway(actor access.Actor, stack access.Ownership) error {
	if actor.MayIn(access.Administer, stack.WorkspaceID) == nil {
		return nil
	}
	isOrderer := actor.Name == stack.OrderedBy && strings.HasPrefix(actor.Name, "token:")
	if !actor.Owns(stack) && !isOrderer {
		return fault.New(fault.Forbidden, "Only the stack's owner, %s, or an admin may hand it over or move it.", stack.Owner)
	}
	return actor.MayOn(access.Manage, stack)
}

// readOwner returns the subject that text names. Only an admin may name one that is not known yet, so a typo loses nobody their stack.
func readOwner(ctx context.Context, r stacktx.Reader, actor access.Actor, workspaceID, text string) (string, error) {
	var faults fault.Fields
	owner := access.ReadSubject("owner", text, &faults)
	isTrusted := actor.MayIn(access.Administer, workspaceID) == nil || actor.ActsOnBehalf
	if faults != nil || isTrusted || actor.Owns(access.Ownership{Owner: owner}) {
		return owner, faults.Err()
	}
	isKnown, err := r.Queries.IsKnownSubject(ctx, actor.TenantID, owner)
	if err != nil {
		return "", fmt.Errorf("look for the new owner: %w", err)
	}
	if !isKnown {
		faults.Add("owner", "%s has no role here, and has never signed in; check the name, or ask an admin", owner)
	}
	return owner, faults.Err()
}

func handOver(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, to string) error {
	if stack.Kind == lifecycle.OwnedComponent || stack.Kind == lifecycle.SharedComponent {
		return fault.New(fault.Managed, "The stack is a component. Hand over the stack that has it instead.")
	}
	owner, err := readOwner(ctx, tx.Reader, tx.Actor, stack.WorkspaceID, to)
	if err != nil || owner == stack.Owner {
		return err
	}
	if err := mayGiveAway(tx.Actor, stack.Ownership()); err != nil {
		return err
	}
	current, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	if current.Status == lifecycle.AwaitingApproval && (current.Options.Relocation != nil || current.Action.Traits().EndsStack) {
		return fault.New(fault.RunActive, "A run that moves or destroys the stack awaits approval. Cancel it first, so that the new owner keeps the stack.")
	}
	isIntegration, err := tx.Queries.IsIntegration(ctx, stack.TenantID, stack.OrderedBy)
	if err != nil {
		return fmt.Errorf("look who has ordered the stack: %w", err)
	}
	if err := withOwnedComponents(ctx, tx, stack, func(each *lifecycle.Stack) { each.HandOver(owner, isIntegration) }); err != nil {
		return err
	}
	if tx.Actor.MayIn(access.Administer, stack.WorkspaceID) == nil { // whose word stands, as when someone has left
		return nil
	}
	owningTenant, err := tx.Queries.GetTenant(ctx, stack.TenantID)
	if err != nil {
		return fmt.Errorf("read the tenant: %w", err)
	}
	w, err := tx.WorkspaceSettings(ctx, stack)
	if err != nil {
		return err
	}
	return start.AllQuotas(owningTenant, w, owner).OfOwner().Settle(ctx, tx, 0)
}

// A Handover gives all of one owner's stacks to another.
type Handover struct {
	From, To  string
	Workspace string // by default all that the actor can view
}

// HandOver gives away each of an owner's live stacks that the actor may.
func (s *Service) HandOver(ctx context.Context, actor access.Actor, h Handover) (results Results, err error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return results, err
	}
	var faults fault.Fields
	h.From = access.ReadSubject("from", h.From, &faults)
	h.To = access.ReadSubject("to", h.To, &faults)
	if faults != nil {
		return results, faults.Err()
	}
	if _, err := actor.Reach(access.Administer); err != nil && !actor.Owns(access.Ownership{Owner: h.From}) {
		return results, err
	}
	if h.Workspace != "" {
		w, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, access.View, h.Workspace)
		if err != nil {
			return results, err
		}
		reach = access.Reach{w.ID}
	}
	isKnown, err := s.db.Queries.IsKnownSubject(ctx, actor.TenantID, h.From)
	if err != nil {
		return results, fmt.Errorf("look for the former owner: %w", err)
	}
	if !isKnown {
		return results, fault.New(fault.NotFound, "%s is not known here, and owns no stack. Check the spelling.", h.From)
	}
	ids, err := s.db.Queries.ListOwnedStacks(ctx, actor.TenantID, h.From, reach)
	if err != nil {
		return results, fmt.Errorf("list the owner's stacks: %w", err)
	}
	for _, id := range ids {
		err := s.changeStack(ctx, actor, access.Manage, id, withTree, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
			if stack.Owner != h.From {
				return fault.New(fault.WrongStatus, "The stack has just been handed to %s.", stack.Owner)
			}
			return edit(ctx, tx, stack, Edit{Owner: h.To})
		})
		if err := results.note(id, err); err != nil {
			return results, err
		}
	}
	return results, nil
}

// move starts the run that takes a stack to another workspace.
func (s *Service) move(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, workspaceName string) error {
	actor := tx.Actor
	row, err := tenant.FindWorkspace(ctx, tx.Queries, actor, access.View, workspaceName)
	if err != nil || row.ID == stack.WorkspaceID {
		return err
	}
	here, there := stack.Ownership(), stack.In(row.ID).Ownership()
	if err := cmp.Or(mayGiveAway(actor, here), actor.MayIn(access.Order, row.ID)); err != nil {
		return err
	}
	for _, p := range []access.Permission{access.Reveal, access.ReadState, access.Export} {
		if actor.MayOn(p, there) == nil && actor.MayOn(p, here) != nil {
			return fault.New(fault.Forbidden, "Moving the stack to %s would let you %s, which you may not do here. Ask an admin of this workspace to move it.", row.Name, p)
		}
	}
	to, err := s.workspaces.ByID(ctx, tx.Queries, actor, row.ID)
	if err != nil {
		return err
	}
	_, err = start.Requested(ctx, tx, stack, start.Request{Action: lifecycle.Update, MoveTo: to})
	return err
}
