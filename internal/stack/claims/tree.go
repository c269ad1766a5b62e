package claims

import (
	"context"
	"slices"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/lifecycle"
)

// goesWithTree reports whether the run that coordinates this one also removes, or makes anew, what another stack has in a container.
func (c *checker) goesWithTree(ctx context.Context, other claim.Other) (goes bool, err error) {
	if c.run.Place == lifecycle.Root {
		return false, nil
	}
	if c.tree == nil {
		c.tree, err = c.tx.RunsUnder(ctx, c.run.TenantID, c.run.RootID)
		if err != nil {
			return false, err
		}
	}
	for _, run := range slices.Backward(c.tree) {
		if run.StackID != other.StackID || run.Status == lifecycle.Superseded {
			continue
		}
		if run.Action == lifecycle.Destroy || !c.isApplying {
			return true, nil
		}
		if !run.Coordinates && run.HasPlan() {
			return c.leavesNothingIn(ctx, run, other.Object())
		}
	}
	// A deferred component is planned after this apply, and so makes again whatever this one takes with it.
	return c.isOwnedByRoot(ctx, other.StackID)
}

// leavesNothingIn reports whether a run is yet to be applied, and its plan keeps no object that is in the container now.
func (c *checker) leavesNothingIn(ctx context.Context, run *lifecycle.Run, inside claim.Object) (bool, error) {
	if run.IsDone() {
		return false, nil
	}
	effects, err := c.tx.Effects(ctx, run)
	if err != nil {
		return false, err
	}
	review, _, err := c.tx.Review(ctx, run)
	if err != nil {
		return false, err
	}
	isMade := map[string]bool{}
	for _, r := range review.Resources {
		isMade[r.Address] = r.Action.Creates()
	}
	stays := func(p claim.Planned) bool { return !isMade[p.Address] && slices.ContainsFunc(p.LiesIn, inside.MayBe) }
	return !slices.ContainsFunc(effects.Claims, stays), nil
}

// isOwnedByRoot reports whether a stack is that of the root run, or at any depth one of its owned components.
func (c *checker) isOwnedByRoot(ctx context.Context, stackID string) (bool, error) {
	root, err := c.tx.Run(ctx, c.run.TenantID, c.run.RootID)
	if err != nil {
		return false, err
	}
	for stackID != "" && stackID != root.StackID {
		stack, err := c.tx.Stack(ctx, root.TenantID, stackID)
		if err != nil {
			return false, err
		}
		stackID = stack.ParentID
	}
	return stackID != "", nil
}
