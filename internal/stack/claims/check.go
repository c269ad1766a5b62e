package claims

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/claim"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
)

// Check notes on a plan's resources what they claim, and where they may not.
func Check(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, p *record.Plan) error {
	planned := p.Effects.Claims
	if stack.Adopting || run.Options.Relocation != nil { // to bring a state into a workspace is to take each of its objects there
		for i := range planned {
			planned[i].Touches = true
		}
	}
	c := checker{tx: tx, stack: stack, run: run, mask: p.Secrets.Mask()}
	conflicts, err := c.findConflicts(ctx, planned)
	if err != nil {
		return err
	}
	rows := make(map[string]*plan.Resource, len(p.Review.Resources))
	for i := range p.Review.Resources {
		rows[p.Review.Resources[i].Address] = &p.Review.Resources[i]
	}
	for _, one := range planned {
		address := plan.RowAddress(one.Address, one.Deposed)
		shown := conflicts[address]
		shown.Later = one.Later
		if object := cmp.Or(one.Holds, one.Drops); object != nil && !one.Later {
			shown.Object = c.mask.Column(object.Name)
		}
		if row := rows[address]; row != nil {
			row.Claim = shown
		} else { // the plan changes nothing there, and would take over another's object all the same
			p.Review.Refused = cmp.Or(p.Review.Refused, shown.Conflict)
		}
	}
	return nil
}

// Reserve takes all that a run's plan will hold, or else nothing and says why.
func Reserve(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, mask seal.Mask) (conflict string, err error) {
	effects, err := tx.Effects(ctx, run)
	if err != nil {
		return "", err
	}
	if len(effects.Claims) == 0 {
		return "", nil
	}
	if err := lockScope(ctx, tx, stack); err != nil {
		return "", err
	}
	c := checker{tx: tx, stack: stack, run: run, mask: mask, isApplying: true}
	conflicts, err := c.findConflicts(ctx, effects.Claims)
	if err != nil {
		return "", err
	}
	reserved := claim.Set{}
	for _, planned := range effects.Claims {
		if found, conflicts := conflicts[plan.RowAddress(planned.Address, planned.Deposed)]; conflicts {
			return found.Conflict, nil
		}
		holder := claim.Holder{Address: planned.Address, Imported: planned.ImportID != "", Mask: mask}
		reserved.Add(holder, planned.Holds)
		reserved.AddInside(holder, planned.LiesIn)
	}
	return "", put(ctx, tx, stack, reserved)
}

// A checker holds one plan against the claims of other stacks.
type checker struct {
	tx         *stacktx.Tx
	stack      *lifecycle.Stack
	run        *lifecycle.Run
	mask       seal.Mask
	isApplying bool // the plan is about to be applied, so the other plans of its tree are made

	others claim.Others
	own    claim.Index
	tree   []*lifecycle.Run // the runs beneath the root, once read
}

// findConflicts returns, by the address of a plan's row, why the plan may not act on that row's object.
func (c *checker) findConflicts(ctx context.Context, planned []claim.Planned) (conflicts map[string]plan.Claim, err error) {
	objects := claim.Contested(planned)
	if objects == nil {
		return nil, nil
	}
	c.others, err = findOthersIn(ctx, c.tx, c.stack, objects, planned)
	if err != nil {
		return nil, err
	}
	if len(c.others.ByKey) == 0 {
		return nil, nil
	}
	own, err := Of(ctx, c.tx.Reader, c.stack)
	if err != nil {
		return nil, err
	}
	if c.run.Options.Relocation == nil { // what it claimed elsewhere gives it no precedence
		c.own = own.Index()
	}
	conflicts = map[string]plan.Claim{}
	for _, p := range planned {
		conflict, err := c.conflictOf(ctx, p)
		if err != nil {
			return nil, err
		}
		if conflict.Conflict != "" {
			conflicts[plan.RowAddress(p.Address, p.Deposed)] = conflict
		}
	}
	return conflicts, nil
}

const redirectAdvice = "its provider points elsewhere than at the last apply, so give the stack the settings that it had"

// conflictOf follows the rule that of two stacks with one object, the first may still change it, and neither may delete it.
func (c *checker) conflictOf(ctx context.Context, p claim.Planned) (plan.Claim, error) {
	address := c.mask.AddressColumn(p.Address)
	row := lifecycle.JoinAddress(c.run.Path, address)
	if others := c.others.On(address, p.Drops); len(others) > 0 {
		advice := "an admin can abandon one of the two, or override a false match"
		if p.Redirected {
			advice = redirectAdvice
		}
		return conflictWith(others[0], "%s would delete or rename %s, which %s claims; %s",
			row, c.mask.Column(p.Drops.Name), others[0], advice), nil
	}

	for _, other := range c.others.On(address, p.Empties) {
		goes, err := c.goesWithTree(ctx, other)
		if err != nil {
			return plan.Claim{}, err
		}
		if !goes {
			return conflictWith(other, "%s would delete or rename %s, and %s has %s in it; remove that first, or have an admin override a false match",
				row, c.mask.Column(p.Empties.Name), other, other.Address), nil
		}
	}

	owner, isOwned := c.others.OwnerOf(address, p, c.own)
	if !isOwned {
		return plan.Claim{}, nil
	}
	advice, err := c.adviceAgainst(ctx, p, owner)
	return conflictWith(owner, "%s is %s, which belongs to %s; %s", row, c.mask.Column(p.Holds.Name), owner, advice), err
}

func conflictWith(other claim.Other, format string, args ...any) plan.Claim {
	return plan.Claim{ClaimedBy: other.StackID, Conflict: fmt.Sprintf(format, args...)}
}

// adviceAgainst says what to do about an object that is another stack's.
func (c *checker) adviceAgainst(ctx context.Context, p claim.Planned, owner claim.Other) (string, error) {
	areSiblings, err := c.tx.Queries.HaveUserInCommon(ctx, c.stack.TenantID, c.stack.ID, owner.StackID)
	if err != nil {
		return "", fmt.Errorf("look for a common user: %w", err)
	}
	switch {
	case p.Redirected:
		return redirectAdvice, nil
	case areSiblings:
		return "both are components of one stack, so have that one let go of the object in one update, and this one take it in the next", nil
	case c.stack.Adopting:
		return "abandon this stack, or have an admin override a false match", nil
	default:
		return "choose another name, or have an admin override a false match", nil
	}
}
