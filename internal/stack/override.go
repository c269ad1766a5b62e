package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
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
func (s *Service) Claims(ctx context.Context, actor tenant.Actor, stackID string) (claims []Claim, overrides []Override, err error) {
	stack, err := s.stackRow(ctx, actor, tenant.View, stackID)
	if err != nil {
		return nil, nil, err
	}
	w, workspaceErr := s.db.GetWorkspace(ctx, stack.TenantID, stack.WorkspaceID)
	rows, claimsErr := s.db.ListClaims(ctx, stack.TenantID, stack.ID)
	overridden, overridesErr := s.db.ListOverrides(ctx, stack.TenantID, []string{stack.ID})
	objects := make([]claim.Object, len(rows))
	for i, row := range rows {
		objects[i] = objectOf(row)
	}
	others, rivalsErr := findRivals(ctx, s.db.Queries, stack, w.ClaimScope, objects, nil)
	if err := cmp.Or(workspaceErr, claimsErr, overridesErr, rivalsErr); err != nil {
		return nil, nil, fmt.Errorf("list claims: %w", err)
	}
	for i, row := range rows {
		c := Claim{Address: row.Address, Object: row.Object, DoubtedBy: row.DoubtedBy, CreatedAt: row.CreatedAt}
		if row.Inside && row.DoubtedBy == "" { // it is no ownership, and only one in doubt needs an admin
			continue
		}
		if row.Inside {
			c.Object = "something in " + row.Object
		} else if other := others.of(row.Address, &objects[i]); other != nil {
			c.ClashesWith = other.stackID
		}
		claims = append(claims, c)
	}
	for _, row := range overridden {
		overrides = append(overrides, Override{Address: row.Address, ClaimedBy: row.OtherID})
	}
	return claims, overrides, nil
}

// Override records, or withdraws, that a match is false. It takes an admin of both stacks, since both lose a guard.
func (s *Service) Override(ctx context.Context, actor tenant.Actor, stackID string, o Override, withdraw bool) error {
	if _, err := s.stackRow(ctx, actor, tenant.Administer, stackID); err != nil {
		return err
	}
	if _, err := s.stackRow(ctx, actor, tenant.Administer, o.ClaimedBy); err != nil {
		return err
	}
	var faults fault.Fields
	faults.CheckLabel("address", o.Address, 500)
	if address, err := module.ParseAddress(o.Address); err != nil {
		faults.Add("address", "%.200q %v", o.Address, err)
	} else {
		o.Address = address.String()
	}
	if o.ClaimedBy == stackID {
		faults.Add("claimed_by", "must be the other stack")
	}
	if faults != nil {
		return faults.Err()
	}
	return s.changeStack(ctx, actor, tenant.Administer, stackID, func(l *locked) error {
		action, change := "claim.override", l.CreateOverride
		if withdraw {
			action, change = "claim.withdraw_override", l.DeleteOverride
		} else if err := s.checkHasAddress(ctx, l, o.Address); err != nil {
			return err
		}
		switch changed, err := change(ctx, actor.TenantID, stackID, o.ClaimedBy, o.Address); {
		case err != nil:
			return fmt.Errorf("store the override: %w", err)
		case changed == 0 && withdraw:
			return fault.New(fault.NotFound, "The stack has no such override.")
		}
		return tenant.Audit(ctx, l.Queries, actor, action, stackID, tenant.Details{"address": o.Address, "claimed_by": o.ClaimedBy})
	})
}

// checkHasAddress fails unless the address is in the stack's state, among its claims, or in its latest plans.
func (s *Service) checkHasAddress(ctx context.Context, l *locked, address string) error {
	known, err := s.plannedAddresses(ctx, l)
	if err != nil {
		return err
	}
	resources, err := l.resources(ctx)
	if err != nil {
		return err
	}
	for _, r := range resources {
		known = append(known, strings.TrimSuffix(r.Address, " (deposed)"))
	}
	claims, err := l.claims(ctx)
	if err != nil {
		return err
	}
	for _, c := range claims {
		known = append(known, c.Address)
	}
	if slices.Contains(known, address) {
		return nil
	}
	var faults fault.Fields
	if len(known) == 0 {
		faults.Add("address", "%s is no resource of the stack, which has none in its state or its last plan", address)
	} else {
		slices.Sort(known)
		faults.Add("address", "%s is no resource of the stack; the nearest is %s", address, fault.Nearest(address, known))
	}
	return faults.Err()
}

// plannedAddresses returns those that the plans of the stack's run, and of any preview or check since, act on.
func (s *Service) plannedAddresses(ctx context.Context, l *locked) (addresses []string, err error) {
	last, err := l.LastPlannedRun(ctx, l.stack.TenantID, l.stack.ID, false)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("find the last plan: %w", err)
	}
	for _, run := range []db.Run{l.run, last} {
		review, _, err := s.shownReview(ctx, l.Queries, run)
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
func (s *Service) ReleaseClaim(ctx context.Context, actor tenant.Actor, stackID, address string) error {
	return s.changeStack(ctx, actor, tenant.Administer, stackID, func(l *locked) error {
		released, err := l.ReleaseDoubtedClaims(ctx, actor.TenantID, stackID, fault.Sentence(address))
		if err != nil {
			return fmt.Errorf("release the claim: %w", err)
		}
		if len(released) == 0 {
			return fault.New(fault.NotFound, "The stack has no claim in doubt at %.200q. A claim on an object in its state goes with that object.", address)
		}
		return tenant.Audit(ctx, l.Queries, actor, "claim.release", stackID, tenant.Details{"address": fault.Sentence(address), "object": strings.Join(released, ", ")})
	})
}
