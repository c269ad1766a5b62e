package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A conflictCheck holds one plan's stakes against the claims of other stacks.
type conflictCheck struct {
	*Service
	l        *locked
	mask     seal.Mask
	applying bool // the plan is about to be applied, so the other plans of its tree are made

	others rivals
	own    claimIndex
}

// find returns, by the address of a plan's row, why the plan may not act on that row's object.
func (c conflictCheck) find(ctx context.Context, stakes []claim.Stake) (map[string]plan.Claim, error) {
	objects := contested(stakes)
	if objects == nil {
		return nil, nil
	}
	var err error
	if c.others, err = c.l.rivals(ctx, objects, stakes); err != nil {
		return nil, err
	}
	if len(c.others.byKey) == 0 {
		return nil, nil
	}
	own, err := c.l.claims(ctx)
	if err != nil {
		return nil, err
	}
	c.own = own.index()
	found := map[string]plan.Claim{}
	for _, stake := range stakes {
		conflict, err := c.conflictOf(ctx, stake)
		if err != nil {
			return nil, err
		}
		if conflict.Conflict != "" {
			found[plan.RowAddress(stake.Address, stake.Deposed)] = conflict
		}
	}
	return found, nil
}

// contested returns the objects that the stakes' plan acts on.
func contested(stakes []claim.Stake) (objects []claim.Object) {
	for _, s := range stakes {
		for _, lost := range []*claim.Object{s.Drops, s.Empties} {
			if lost != nil {
				objects = append(objects, *lost)
			}
		}
		if s.Holds != nil && s.Touches {
			objects = append(objects, *s.Holds)
		}
	}
	return objects
}

// conflictOf follows the rule that of two stacks with one object, the first may still change it, and neither may delete it.
func (c conflictCheck) conflictOf(ctx context.Context, s claim.Stake) (plan.Claim, error) {
	address := shownAddress(c.mask, s.Address)
	row := within(c.l.run.Path, address)
	if other := c.others.of(address, s.Drops); other != nil {
		advice := "an admin can abandon one of the two, or override a false match"
		if s.Redirected {
			advice = redirectAdvice
		}
		return conflictWith(other, "%s would delete or rename %s, which %s claims; %s", row, shown(c.mask, s.Drops.Name), other, advice), nil
	}

	for other := range c.others.all(address, s.Empties) {
		goes, err := c.goesWithTree(ctx, other)
		if err != nil {
			return plan.Claim{}, err
		}
		if !goes {
			return conflictWith(other, "%s would delete or rename %s, and %s has %s in it; remove that first, or have an admin override a false match",
				row, shown(c.mask, s.Empties.Name), other, other.address), nil
		}
	}

	other := c.others.of(address, s.Holds)
	if other == nil || !s.Touches {
		return plan.Claim{}, nil
	}
	mine, held := c.own.find(*s.Holds)
	if held && !s.Redirected && !other.since.Before(mine.CreatedAt) {
		return plan.Claim{}, nil
	}
	advice, err := c.adviceAgainst(ctx, s, other.stackID)
	return conflictWith(other, "%s is %s, which belongs to %s; %s", row, shown(c.mask, s.Holds.Name), other, advice), err
}

const redirectAdvice = "its provider points elsewhere than at the last apply, so give the stack the settings that it had"

func conflictWith(other *rival, format string, args ...any) plan.Claim {
	return plan.Claim{ClaimedBy: other.stackID, Conflict: fmt.Sprintf(format, args...)}
}

// adviceAgainst says what to do about an object that is another stack's.
func (c conflictCheck) adviceAgainst(ctx context.Context, s claim.Stake, ownerID string) (string, error) {
	siblings, err := c.l.HaveUserInCommon(ctx, c.l.stack.TenantID, c.l.stack.ID, ownerID)
	switch {
	case err != nil:
		return "", fmt.Errorf("look for a common user: %w", err)
	case s.Redirected:
		return redirectAdvice, nil
	case siblings:
		return "both are components of one stack, so to move the object, drop that one in one update and add this one in the next", nil
	case c.l.stack.Adopting:
		return "abandon this stack, or have an admin override a false match", nil
	default:
		return "choose another name, or have an admin override a false match", nil
	}
}

// goesWithTree reports whether the run that coordinates this one also removes, or makes anew, what another stack has in a container.
func (c conflictCheck) goesWithTree(ctx context.Context, other *rival) (bool, error) {
	if c.l.run.RootID == "" {
		return false, nil
	}
	runs, err := c.l.ListRunsUnder(ctx, c.l.run.TenantID, c.l.run.RootID)
	if err != nil {
		return false, fmt.Errorf("list the components' runs: %w", err)
	}
	for _, run := range slices.Backward(runs) {
		if run.StackID != other.stackID || run.Status == Superseded {
			continue
		}
		if run.Action == Destroy || !c.applying {
			return true, nil
		}
		if !run.Coordinates && run.PlanDigest != "" {
			return c.leavesNothingIn(ctx, run, other.object)
		}
	}
	// A deferred component is planned after this apply, and so makes again whatever this one takes with it.
	return c.isOwnedByRoot(ctx, other.stackID)
}

// leavesNothingIn reports whether a run is yet to be applied, and its plan keeps no object that is in the container now.
func (c conflictCheck) leavesNothingIn(ctx context.Context, run db.Run, inside claim.Object) (bool, error) {
	if isDone(run.Status) {
		return false, nil
	}
	effects, err := c.effects(ctx, c.l.Queries, run)
	if err != nil {
		return false, err
	}
	review, _, err := c.review(ctx, c.l.Queries, run)
	if err != nil {
		return false, err
	}
	made := map[string]bool{}
	for _, r := range review.Resources {
		made[r.Address] = r.Action.Creates()
	}
	stays := func(s claim.Stake) bool { return !made[s.Address] && slices.ContainsFunc(s.LiesIn, inside.MayBe) }
	return !slices.ContainsFunc(effects.Stakes, stays), nil
}

// isOwnedByRoot reports whether a stack is that of the root run, or at any depth one of its components that is not shared.
func (c conflictCheck) isOwnedByRoot(ctx context.Context, stackID string) (bool, error) {
	root, err := c.l.GetRun(ctx, c.l.run.TenantID, c.l.run.RootID)
	if err != nil {
		return false, explain(err, "run", c.l.run.RootID)
	}
	for stackID != "" && stackID != root.StackID {
		stack, err := c.l.GetStack(ctx, root.TenantID, stackID)
		if err != nil {
			return false, explain(err, "stack", stackID)
		}
		stackID = stack.ParentID
	}
	return stackID != "", nil
}

// reviewClaims notes on a plan's resources what they claim, and where they may not.
func (s *Service) reviewClaims(ctx context.Context, l *locked, review *plan.Review, stakes []claim.Stake, mask seal.Mask) error {
	conflicts, err := conflictCheck{Service: s, l: l, mask: mask}.find(ctx, stakes)
	if err != nil {
		return err
	}
	rows := make(map[string]*plan.Resource, len(review.Resources))
	for i := range review.Resources {
		rows[review.Resources[i].Address] = &review.Resources[i]
	}
	for _, stake := range stakes {
		address := plan.RowAddress(stake.Address, stake.Deposed)
		c := conflicts[address]
		c.Later = stake.Later
		if object := cmp.Or(stake.Holds, stake.Drops); object != nil && !stake.Later {
			c.Object = shown(mask, object.Name)
		}
		if row := rows[address]; row != nil {
			row.Claim = c
		} else { // the plan changes nothing there, and would take over another's object all the same
			review.Refused = cmp.Or(review.Refused, c.Conflict)
		}
	}
	return nil
}
