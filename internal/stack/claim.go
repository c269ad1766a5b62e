package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
)

// A claim is reserved as an apply starts, and from that apply's end it follows the state.

// reserveClaims takes all that the run's plan will hold, or else nothing and says why.
func (s *Service) reserveClaims(ctx context.Context, l *locked, mask seal.Mask) (conflict string, err error) {
	effects, err := s.effects(ctx, l.Queries, l.run)
	if err != nil || len(effects.Stakes) == 0 {
		return "", err
	}
	if err := l.lockClaims(ctx); err != nil {
		return "", err
	}
	conflicts, err := conflictCheck{Service: s, l: l, mask: mask, applying: true}.find(ctx, effects.Stakes)
	if err != nil {
		return "", err
	}
	reserved := claimSet{}
	for _, stake := range effects.Stakes {
		if c, found := conflicts[plan.RowAddress(stake.Address, stake.Deposed)]; found {
			return c.Conflict, nil
		}
		holder := holder{address: stake.Address, mask: mask, imported: stake.ImportID != ""}
		reserved.add(holder, stake.Holds)
		reserved.addInside(holder, stake.LiesIn)
	}
	return "", l.putClaims(ctx, reserved)
}

// settleClaims makes the stack's claims those of its current state, which the caller may have in hand, and keeps
// those whose objects may exist outside it. It words any new claim that another stack has too.
func (s *Service) settleClaims(ctx context.Context, l *locked, current *state.Snapshot) (clash string, err error) {
	effects, effectsErr := s.effects(ctx, l.Queries, l.run)
	before, claimsErr := l.claims(ctx)
	if err := cmp.Or(effectsErr, claimsErr); err != nil || len(effects.Stakes)+len(before) == 0 {
		return "", err
	}
	if current == nil {
		if current, err = s.states.Current(ctx, l.Queries, l.stack); err != nil {
			return "", err
		}
	}
	version, versionErr := versionFor(ctx, s.catalog.In(l.Tx), l.stack, "")
	secrets, secretsErr := s.secretsOf(ctx, l.Queries, l.run.TenantID, l.run.ID)
	left, leftErr := s.leftovers(l.run)
	if err := cmp.Or(versionErr, secretsErr, leftErr); err != nil {
		return "", err
	}
	if err := l.lockClaims(ctx); err != nil {
		return "", err
	}
	mask := secrets.Mask()
	after := claimsOf(current, version.Schema.Identities, effects, mask)
	after.inheritAge(before)
	addresses := addressesOf(current, mask)
	outside := left.Exact.addresses(mask)
	for _, c := range before.notIn(after) {
		switch {
		case c.Imported && addresses[c.Address]:
			after.keep(c, "")
		case c.DoubtedBy != "" && c.DoubtedBy != l.run.ID:
			after.keep(c, c.DoubtedBy)
		case outside[c.Address]:
			after.keep(c, l.run.ID)
		}
	}
	if err := l.replaceClaims(ctx, after); err != nil {
		return "", err
	}
	return l.reportClashes(ctx, after, effects.Stakes)
}

// claimsOf returns the claims that a state gives. The effects are those of the plan that has led to it.
func claimsOf(snapshot *state.Snapshot, ids claim.Identities, effects Effects, mask seal.Mask) claimSet {
	planned := make(map[string]claim.Place, len(effects.Stakes))
	for _, stake := range effects.Stakes {
		planned[stake.Address] = stake.Provider
	}
	claims := claimSet{}
	resources, _ := snapshot.Resources() // a state that cannot be listed must still be kept
	for _, r := range resources {
		if !ids.Knows(r.Type) && !claim.MayLieInside(r.Type) {
			continue
		}
		resource := claim.Resource{Type: r.Type, Attributes: r.Attributes(), Identity: r.Identity(), Provider: planned[r.Address]}
		if target, known := effects.Targets[r.Provider]; known {
			resource.Provider = target.Place()
		}
		holder := holder{address: r.Address, mask: mask}
		claims.add(holder, ids.Identify(resource))
		claims.add(holder, ids.Alias(resource))
		claims.addInside(holder, claim.ContainersOf(resource))
	}
	return claims
}

// addressesOf returns a state's addresses as they are shown.
func addressesOf(snapshot *state.Snapshot, mask seal.Mask) map[string]bool {
	addresses := map[string]bool{}
	resources, _ := snapshot.Resources() // as above
	for _, r := range resources {
		addresses[shownAddress(mask, r.Address)] = true
	}
	return addresses
}

// reportClashes looks at the new claims that no plan could check, such as those of identities that were unknown.
func (l *locked) reportClashes(ctx context.Context, claims claimSet, stakes []claim.Stake) (clash string, err error) {
	checked := map[string]bool{}
	for _, s := range stakes {
		if s.Holds != nil && s.Touches {
			checked[s.Holds.Key] = true
		}
	}
	var unchecked []claimRow
	var objects []claim.Object
	for _, id := range slices.Sorted(maps.Keys(claims)) {
		c := claims[id]
		isNew := c.CreatedAt.IsZero() || c.CreatedAt.After(l.run.CreatedAt)
		if isNew && !c.Inside && !checked[c.Key] {
			unchecked = append(unchecked, c)
			objects = append(objects, c.object())
		}
	}
	if objects == nil {
		return "", nil
	}
	others, err := l.rivals(ctx, objects, nil)
	if err != nil {
		return "", err
	}
	for _, c := range unchecked {
		other := others.of(c.Address, new(c.object()))
		if other == nil {
			continue
		}
		clash = fmt.Sprintf("%s has turned out to be %s, which %s claims too, so neither may delete it until an admin has settled that", c.Address, c.Object, other)
		data := map[string]string{"object": c.Object, "address": c.Address, "other_stack_id": other.stackID, "message": clash}
		if err := l.tell(ctx, "claim.clash", l.run.ID, data); err != nil {
			return "", err
		}
	}
	return clash, nil
}

// doubtClaims keeps the claims that a rolled-back state no longer accounts for, since their objects still exist.
func (l *locked) doubtClaims(ctx context.Context, restored *state.Snapshot, mask seal.Mask) error {
	claims, err := l.claims(ctx)
	if err != nil {
		return err
	}
	addresses := addressesOf(restored, mask)
	for _, c := range claims {
		if !addresses[c.Address] && c.DoubtedBy == "" {
			claims.keep(c, l.run.ID)
		}
	}
	return l.putClaims(ctx, claims)
}

// lockClaims makes the changes to one scope's claims go one at a time.
func (l *locked) lockClaims(ctx context.Context) error {
	w, err := l.workspace(ctx)
	if err != nil {
		return err
	}
	return l.LockName(ctx, l.stack.TenantID, "claims/"+cmp.Or(w.ClaimScope, "/"+w.ID))
}

func (l *locked) rivals(ctx context.Context, objects []claim.Object, stakes []claim.Stake) (rivals, error) {
	w, err := l.workspace(ctx)
	if err != nil {
		return rivals{}, err
	}
	return findRivals(ctx, l.Queries, l.stack, w.ClaimScope, objects, stakes)
}
