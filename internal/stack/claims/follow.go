package claims

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/state"
)

// FollowState makes a stack's claims those of its current state after a run, and keeps those whose objects may exist outside it.
// The caller may pass that state, or nil. If a new claim is another stack's too, FollowState says so in a clause.
func FollowState(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, current *state.Snapshot) (clash string, err error) {
	effects, err := tx.Effects(ctx, run)
	if err != nil {
		return "", err
	}
	before, err := Of(ctx, tx.Reader, stack)
	if err != nil {
		return "", err
	}
	if len(effects.Claims) == 0 && len(before) == 0 {
		return "", nil
	}
	if current == nil {
		current, err = tx.CurrentState(ctx, stack)
		if err != nil {
			return "", err
		}
	}
	version, err := tx.Version(ctx, stack, "")
	if err != nil {
		return "", err
	}
	secrets, err := tx.Secrets(ctx, run)
	if err != nil {
		return "", err
	}
	left, err := tx.Leftovers(ctx, run)
	if err != nil {
		return "", err
	}
	if err := lockScope(ctx, tx, stack); err != nil {
		return "", err
	}
	mask := secrets.Mask()
	applied := claim.Applied{RunID: run.ID, InState: addressesOf(current, mask), Outside: left.Exact.Addresses(mask)}
	after := claimsOf(current, version.Schema.Identities, effects, mask).After(before, applied)
	if err := replace(ctx, tx, stack, after); err != nil {
		return "", err
	}
	return reportClashes(ctx, tx, stack, run, uncheckedClaims(after, run, effects.Claims))
}

// MarkUncertain puts in doubt the claims that a rolled-back state no longer accounts for, since their objects still exist.
func MarkUncertain(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, restored *state.Snapshot, mask seal.Mask) error {
	set, err := Of(ctx, tx.Reader, stack)
	if err != nil {
		return err
	}
	set.MarkUncertain(addressesOf(restored, mask), run.ID)
	return put(ctx, tx, stack, set)
}

// claimsOf returns the claims that a state gives. The effects are those of the plan that has led to it.
func claimsOf(snapshot *state.Snapshot, ids claim.Identities, effects record.Effects, mask seal.Mask) claim.Set {
	plannedPlace := make(map[string]claim.Place, len(effects.Claims))
	for _, planned := range effects.Claims {
		plannedPlace[planned.Address] = planned.Provider
	}
	set := claim.Set{}
	resources, _ := snapshot.Resources() // a state that cannot be listed must still be kept
	for _, r := range resources {
		if !ids.Knows(r.Type) && !claim.MayLieInside(r.Type) {
			continue
		}
		resource := claim.Resource{Type: r.Type, Attributes: r.Attributes(), Identity: r.Identity(), Provider: plannedPlace[r.Address]}
		if target, isKnown := effects.Targets[r.Provider]; isKnown {
			resource.Provider = target.Place()
		}
		holder := claim.Holder{Address: r.Address, Mask: mask}
		set.Add(holder, ids.Identify(resource))
		set.Add(holder, ids.Alias(resource))
		set.AddInside(holder, claim.ContainersOf(resource))
	}
	return set
}

// addressesOf returns a state's addresses as claims show them.
func addressesOf(snapshot *state.Snapshot, mask seal.Mask) map[string]bool {
	addresses := map[string]bool{}
	resources, _ := snapshot.Resources() // a state that cannot be listed must still be kept
	for _, r := range resources {
		addresses[mask.AddressColumn(r.Address)] = true
	}
	return addresses
}

// uncheckedClaims returns the run's new claims that its plan could not check, such as those of identities that were unknown.
func uncheckedClaims(set claim.Set, run *lifecycle.Run, planned []claim.Planned) (unchecked []claim.Record) {
	isChecked := map[string]bool{}
	for _, p := range planned {
		if p.Holds != nil && p.Touches {
			isChecked[p.Holds.Key] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(set)) {
		r := set[id]
		isNew := r.CreatedAt.IsZero() || r.CreatedAt.After(run.CreatedAt)
		if isNew && !r.Inside && !isChecked[r.Key] {
			unchecked = append(unchecked, r)
		}
	}
	return unchecked
}

// reportClashes emits an event for each of these claims that another stack has too, and words the last.
func reportClashes(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, records []claim.Record) (clash string, err error) {
	if len(records) == 0 {
		return "", nil
	}
	objects := make([]claim.Object, len(records))
	for i, r := range records {
		objects[i] = r.Object()
	}
	others, err := findOthersIn(ctx, tx, stack, objects, nil)
	if err != nil {
		return "", err
	}
	for i, r := range records {
		matches := others.On(r.Address, &objects[i])
		if len(matches) == 0 {
			continue
		}
		clash = fmt.Sprintf("%s has turned out to be %s, which %s claims too, so neither may delete it until an admin has settled that",
			r.Address, r.Name, matches[0])
		data := map[string]string{"object": r.Name, "address": r.Address, "other_stack_id": matches[0].StackID, "message": clash}
		if err := tx.Emit(ctx, event.ClaimClash, stack, run.ID, data); err != nil {
			return "", err
		}
	}
	return clash, nil
}
