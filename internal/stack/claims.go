package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Claim is a stack's ownership of a real object.
type Claim struct {
	Address     string
	ClashesWith string // another stack that claims the object too
	CreatedAt   time.Time
	DoubtedBy   string // the run after which the object may exist outside the state
	Object      string
}

// An Override says that the resource at Address is none of the objects of the stack ClaimedBy.
type Override struct{ Address, ClaimedBy string }

// Claims returns a stack's claims and overrides.
func (s *Service) Claims(ctx context.Context, actor access.Actor, stackID string) ([]Claim, []Override, error) {
	stack, err := s.db.PermittedStack(ctx, actor, access.View, stackID)
	if err != nil {
		return nil, nil, err
	}
	shown, err := s.showClaims(ctx, stack)
	if err != nil {
		return nil, nil, err
	}
	rows, err := s.db.Queries.ListOverrides(ctx, stack.TenantID, []string{stack.ID})
	if err != nil {
		return nil, nil, fmt.Errorf("list overrides: %w", err)
	}
	var overrides []Override
	for _, row := range rows {
		overrides = append(overrides, Override{Address: row.Address, ClaimedBy: row.OtherID})
	}
	return shown, overrides, nil
}

func (s *Service) showClaims(ctx context.Context, stack *lifecycle.Stack) (shown []Claim, err error) {
	w, err := s.db.Queries.GetWorkspace(ctx, stack.TenantID, stack.WorkspaceID)
	if err != nil {
		return nil, fmt.Errorf("read workspace: %w", err)
	}
	set, err := claims.Of(ctx, s.db.Reader, stack)
	if err != nil {
		return nil, err
	}
	records := slices.SortedFunc(maps.Values(set), func(a, b claim.Record) int {
		return cmp.Or(strings.Compare(a.Address, b.Address), strings.Compare(a.ID, b.ID))
	})
	objects := make([]claim.Object, len(records))
	for i, r := range records {
		objects[i] = r.Object()
	}
	others, err := claims.FindOthers(ctx, s.db.Reader, stack, w.ClaimScope, objects, nil)
	if err != nil {
		return nil, err
	}
	for i, r := range records {
		c := Claim{Address: r.Address, Object: r.Name, DoubtedBy: r.DoubtedBy, CreatedAt: r.CreatedAt}
		matches := others.On(r.Address, &objects[i])
		switch {
		case r.Inside && r.DoubtedBy == "": // it is no ownership, and only one in doubt needs an admin
			continue
		case r.Inside:
			c.Object = "something in " + r.Name
		case len(matches) > 0:
			c.ClashesWith = matches[0].StackID
		}
		shown = append(shown, c)
	}
	return shown, nil
}

// Override records that a match is false. It takes an admin of both stacks, since both lose a guard.
func (s *Service) Override(ctx context.Context, actor access.Actor, stackID string, o Override) error {
	o, err := s.checkOverride(ctx, actor, stackID, o)
	if err != nil {
		return err
	}
	return s.changeStack(ctx, actor, access.Administer, stackID, stackAlone, func(tx *stacktx.Tx, stack *lifecycle.Stack) error {
		if err := checkHasAddress(ctx, tx, stack, o.Address); err != nil {
			return err
		}
		if _, err := tx.Queries.CreateOverride(ctx, actor.TenantID, stackID, o.ClaimedBy, o.Address); err != nil {
			return fmt.Errorf("store the override: %w", err)
		}
		return tenant.Audit(ctx, tx.Queries, actor, "claim.override", stackID, o.details())
	})
}

// WithdrawOverride undoes Override.
func (s *Service) WithdrawOverride(ctx context.Context, actor access.Actor, stackID string, o Override) error {
	o, err := s.checkOverride(ctx, actor, stackID, o)
	if err != nil {
		return err
	}
	return s.changeStack(ctx, actor, access.Administer, stackID, stackAlone, func(tx *stacktx.Tx, _ *lifecycle.Stack) error {
		deleted, err := tx.Queries.DeleteOverride(ctx, actor.TenantID, stackID, o.ClaimedBy, o.Address)
		if err != nil {
			return fmt.Errorf("delete the override: %w", err)
		}
		if deleted == 0 {
			return fault.New(fault.NotFound, "The stack has no such override.")
		}
		return tenant.Audit(ctx, tx.Queries, actor, "claim.withdraw_override", stackID, o.details())
	})
}

func (o Override) details() tenant.Details {
	return tenant.Details{"address": o.Address, "claimed_by": o.ClaimedBy}
}

// checkOverride returns the override with its address in the engines' spelling.
func (s *Service) checkOverride(ctx context.Context, actor access.Actor, stackID string, o Override) (Override, error) {
	for _, id := range []string{stackID, o.ClaimedBy} {
		if _, err := s.db.PermittedStack(ctx, actor, access.Administer, id); err != nil {
			return o, err
		}
	}
	var faults fault.Fields
	faults.CheckLabel("address", o.Address, 500)
	address, err := module.ParseAddress(o.Address)
	if err != nil {
		faults.Add("address", "%.200q %v", o.Address, err)
	} else {
		o.Address = address.String()
	}
	if o.ClaimedBy == stackID {
		faults.Add("claimed_by", "must be the other stack")
	}
	return o, faults.Err()
}

// checkHasAddress fails unless the address is in the stack's state, among its claims, or in its latest plans.
func checkHasAddress(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, address string) error {
	known, err := plannedAddresses(ctx, tx, stack)
	if err != nil {
		return err
	}
	resources, err := tx.Resources(ctx, stack)
	if err != nil {
		return err
	}
	for _, r := range resources {
		known = append(known, strings.TrimSuffix(r.Address, stacktx.DeposedSuffix))
	}
	set, err := claims.Of(ctx, tx.Reader, stack)
	if err != nil {
		return err
	}
	for _, r := range set {
		known = append(known, r.Address)
	}
	var faults fault.Fields
	switch {
	case len(known) == 0:
		faults.Add("address", "%s is no resource of the stack, which has none in its state or its last plan", address)
	case !slices.Contains(known, address):
		slices.Sort(known)
		faults.Add("address", "%s is no resource of the stack; the nearest is %s", address, fault.Nearest(address, known))
	}
	return faults.Err()
}

// plannedAddresses returns those that the plans of the stack's current run, and of any preview or check since, act on.
func plannedAddresses(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) (addresses []string, err error) {
	last, err := tx.LastPlannedRun(ctx, stack)
	if err != nil {
		return nil, err
	}
	if last == nil {
		return nil, nil
	}
	current, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return nil, err
	}
	for _, run := range []*lifecycle.Run{current, last} {
		review, _, err := tx.ShownReview(ctx, run)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		for _, r := range review.Resources {
			if r.Component == "" {
				addresses = append(addresses, r.Address)
			}
		}
	}
	return addresses, nil
}

// ReleaseClaim takes an admin's word that an object which may have been left outside the state is gone.
func (s *Service) ReleaseClaim(ctx context.Context, actor access.Actor, stackID, address string) error {
	return s.changeStack(ctx, actor, access.Administer, stackID, stackAlone, func(tx *stacktx.Tx, _ *lifecycle.Stack) error {
		released, err := tx.Queries.ReleaseDoubtedClaims(ctx, actor.TenantID, stackID, fault.Sentence(address))
		if err != nil {
			return fmt.Errorf("release the claim: %w", err)
		}
		if len(released) == 0 {
			return fault.New(fault.NotFound,
				"The stack has no claim in doubt at %.200q. A claim on an object in its state goes with that object.", address)
		}
		details := tenant.Details{"address": fault.Sentence(address), "object": strings.Join(released, ", ")}
		return tenant.Audit(ctx, tx.Queries, actor, "claim.release", stackID, details)
	})
}
