package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/coordinator"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An Edit changes what a stack is called, whose and where it is, how it is guarded and how long it lives.
// It names at most one change of the expiry.
type Edit struct {
	Protected    *bool
	ExpiresAt    *time.Time
	ExtendBy     string // as fault.ReadDuration takes it; from the stack's expiry, or from now if that has passed
	NeverExpires bool
	VisibleTo    *[]string // all the other workspaces whose stacks may depend on it
	Name         string
	Owner        string
	ExternalRef  *string
	Labels       label.Edit
	Workspace    string // to move it to, which takes a run
	Then         Hook
}

// Edit changes a stack's settings. Only a move starts a run, which is then the stack's current one.
func (s *Service) Edit(ctx context.Context, actor access.Actor, stackID string, e Edit) (Stack, error) {
	err := s.changeStack(ctx, actor, access.Manage, stackID, withTree, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
		if err := edit(ctx, tx, stack, e); err != nil {
			return err
		}
		if e.Workspace != "" {
			if err := s.move(ctx, tx, stack, e.Workspace); err != nil {
				return err
			}
		}
		if e.Then == nil {
			return nil
		}
		return e.Then(tx.Store, stackID, "")
	})
	if IsNameTaken(err) {
		return Stack{}, fault.New(fault.NameTaken, "The workspace already has a stack named %q. Choose another name.", e.Name)
	}
	if err != nil {
		return Stack{}, err
	}
	return s.Get(ctx, actor, stackID)
}

func edit(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, e Edit) error {
	if err := stack.CheckLive(); err != nil {
		return err
	}
	longest, err := maxLifetime(ctx, tx, stack)
	if err != nil {
		return err
	}
	expiry, err := e.readExpiry(stack, time.Now())
	if err != nil {
		return err
	}
	before := editDetails(stack)
	if err := describe(ctx, tx, stack, e); err != nil {
		return err
	}
	if e.Protected != nil {
		if err := setProtection(ctx, tx, stack, *e.Protected, longest > 0); err != nil {
			return err
		}
	}
	if expiry.field != "" {
		if err := moveExpiry(ctx, tx, stack, expiry, longest); err != nil {
			return err
		}
	}
	if e.Owner != "" {
		if err := handOver(ctx, tx, stack, e.Owner); err != nil {
			return err
		}
	}
	details := editDetails(stack).WithFormer(before)
	if e.VisibleTo != nil {
		formerly, err := nameWorkspaces(ctx, tx.Reader, stack)
		if err != nil {
			return err
		}
		if err := setVisibility(ctx, tx, stack, *e.VisibleTo); err != nil {
			return err
		}
		details["visible_to"] = cmp.Or(strings.Join(*e.VisibleTo, ","), "none")
		details["visible_to.before"] = cmp.Or(strings.Join(formerly, ","), "none")
	}
	if e.Workspace != "" && maps.Equal(details, before) { // the move's run tells of that
		return nil
	}
	if err := tenant.Audit(ctx, tx.Queries, tx.Actor, "stack.edit", stack.ID, details); err != nil {
		return err
	}
	return tx.Emit(ctx, event.StackEdited, stack, "", details)
}

func editDetails(stack *lifecycle.Stack) tenant.Details {
	details := tenant.Details{
		"name":         stack.Name,
		"owner":        stack.Owner,
		"external_ref": stack.ExternalRef,
		"labels":       stack.OwnLabels.String(),
		"protected":    strconv.FormatBool(stack.ProtectedBy != ""),
		"expires_at":   "never",
	}
	if stack.Expiry.At != nil {
		details["expires_at"] = stack.Expiry.At.UTC().Format(time.RFC3339)
	}
	return details
}

// maxLifetime returns the longest that a stack may live by its item and its workspace, or 0.
func maxLifetime(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) (time.Duration, error) {
	version, err := tx.Version(ctx, stack, "")
	if err != nil {
		return 0, err
	}
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return 0, err
	}
	return version.Lifetimes.And(tenant.Lifetimes{Max: w.MaxLifetime}).Max, nil
}

func setProtection(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, isOn, hasMaxLifetime bool) (err error) {
	isAdmin := tx.Actor.MayIn(access.Administer, stack.WorkspaceID) == nil
	if isOn {
		err = stack.Protect(tx.Actor.Person(), isAdmin, hasMaxLifetime)
	} else {
		err = stack.Unprotect(tx.Actor.Person(), isAdmin, time.Now())
	}
	if err != nil {
		return err
	}
	if err := tx.SaveStack(ctx, stack); err != nil {
		return err
	}
	if !isOn && stack.Kind == lifecycle.OwnedComponent { // it may have held up the expiry of a stack above it
		if err := tx.Queries.ReviewHeldExpiries(ctx, stack.TenantID, stack.WorkspaceID); err != nil {
			return fmt.Errorf("review held expiries: %w", err)
		}
	}
	current, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	if !isOn || current.IsDone() || !current.InTree() {
		return nil
	}
	return coordinator.Round(ctx, tx, current.TreeID()) // a destroy that is under way starts no further component
}

// A newExpiry is the change of a stack's expiry that an Edit asks for.
type newExpiry struct {
	field string     // of the request; empty if it asks for none
	at    *time.Time // nil for never
}

func (e Edit) readExpiry(stack *lifecycle.Stack, now time.Time) (newExpiry, error) {
	var asked []newExpiry
	if e.NeverExpires {
		asked = append(asked, newExpiry{field: "never_expires"})
	}
	if e.ExpiresAt != nil {
		asked = append(asked, newExpiry{field: "expires_at", at: e.ExpiresAt})
	}
	var faults fault.Fields
	var by time.Duration
	faults.ReadDuration("extend_by", e.ExtendBy, &by)
	switch {
	case e.ExtendBy == "" || faults != nil:
	case by == 0:
		faults.Add("extend_by", "must be a length of time; no expiry is a setting of its own")
	case stack.Expiry.At == nil:
		faults.Add("extend_by", "has nothing to extend, since the stack does not expire; give it a time to expire at instead")
	case stack.Expiry.HasPassed(now):
		asked = append(asked, newExpiry{field: "extend_by", at: new(now.Add(by))})
	default:
		asked = append(asked, newExpiry{field: "extend_by", at: new(stack.Expiry.At.Add(by))})
	}
	if len(asked) > 1 {
		faults.Add(asked[1].field, "cannot go with %s", asked[0].field)
	}
	if len(asked) == 0 {
		return newExpiry{}, faults.Err()
	}
	return asked[0], faults.Err()
}

// moveExpiry also ends a destroy that the old expiry has started. It fails if that has begun to apply.
func moveExpiry(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, expiry newExpiry, longest time.Duration) error {
	if stack.Kind == lifecycle.OwnedComponent || stack.Kind == lifecycle.SharedComponent {
		return fault.New(fault.Managed, "A component lives as long as the stacks that have it. Change their expiry instead.")
	}
	var faults fault.Fields
	if why := stack.CheckExpiry(expiry.at, longest, time.Now()); why != "" {
		faults.Add(expiry.field, "%s", why)
	} else {
		faults.CheckFuture(expiry.field, expiry.at)
	}
	if faults != nil {
		return faults.Err()
	}
	stack.ExpireAt(expiry.at, time.Now())
	if err := tx.SaveStack(ctx, stack); err != nil {
		return err
	}
	destroy, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	if destroy.Trigger != lifecycle.ByExpiry || destroy.IsDone() {
		return nil
	}
	if err := stopTree(ctx, tx, stack, destroy, lifecycle.Stop{Reason: lifecycle.StoppedByPerson, By: tx.Actor.Name}); err != nil {
		return err
	}
	if destroy.HasApplied() { // for a tree, only the round has told; the error undoes the stop
		return fault.New(fault.RunActive, "The stack has expired, and run %s is destroying it.", destroy.ID)
	}
	return nil
}
