package claim

import (
	"maps"
	"slices"
	"strconv"

	tfjson "github.com/hashicorp/terraform-json"
)

// A Planned claim is what a plan does to the object of one resource, or what it leaves as it is.
type Planned struct {
	Address  string `json:"address"`
	Deposed  string `json:"deposed,omitempty"` // its key, if it is
	Type     string `json:"type"`
	Provider Place  `json:"provider,omitempty"`

	Drops   *Object `json:"drops,omitempty"`   // is deleted, replaced or renamed
	Holds   *Object `json:"holds,omitempty"`   // is the stack's after the apply
	Touches bool    `json:"touches,omitempty"` // that one is created, imported or changed
	Later   bool    `json:"later,omitempty"`   // only the apply will tell which that is

	Empties *Object  `json:"empties,omitempty"` // the inside of a container that is deleted, replaced or renamed
	LiesIn  []Object `json:"lies_in,omitempty"` // the insides of its own containers, after the apply

	// Redirected is set if its provider points elsewhere than at the last apply, so that any object there may be another's.
	Redirected bool `json:"redirected,omitempty"`

	// ImportID is set if the object is known by nothing else.
	ImportID string `json:"import_id,omitempty"`
}

// Idle returns the claim of a plan that leaves the resource as it is.
// A redirected one still counts as touched, since the state would take over whatever object is there.
func (s Planned) Idle() Planned {
	idle := Planned{Address: s.Address, Deposed: s.Deposed, Type: s.Type, Provider: s.Provider}
	if s.Redirected {
		idle.Holds = s.Holds
		idle.Touches = true
		idle.Redirected = true
	}
	return idle
}

// PlannedClaims returns those of the plan's resources whose objects, or containers, can be told apart.
func (ids Identities) PlannedClaims(p *tfjson.Plan, providers *Providers) (claims []Planned) {
	for _, r := range p.ResourceChanges {
		if r.Mode != tfjson.ManagedResourceMode || r.Change == nil || r.Change.Actions.Forget() {
			continue
		}
		_, isContainer := containmentBy(r.Type)
		if ids.Knows(r.Type) || isContainer || MayLieInside(r.Type) || r.Change.Importing != nil {
			claims = append(claims, ids.plannedClaimOf(r, providers))
		}
	}
	return claims
}

func (ids Identities) plannedClaimOf(r *tfjson.ResourceChange, providers *Providers) Planned {
	change := r.Change
	storedAs := r.Address
	if r.PreviousAddress != "" {
		storedAs = r.PreviousAddress
	}
	target, _ := providers.targetOf(r.Address, storedAs)
	former, redirected := providers.redirected[r.Address]
	s := Planned{Address: r.Address, Deposed: r.DeposedKey, Type: r.Type, Provider: target.Place(), Redirected: redirected}
	s.Touches = !change.Actions.NoOp() || change.Importing != nil || redirected

	before := Resource{Type: r.Type, Attributes: change.Before, Identity: change.BeforeIdentity, Provider: placeBefore(target, former)}
	after := Resource{Type: r.Type, Attributes: change.After, Identity: change.AfterIdentity, Provider: s.Provider}
	rule, known := ids.rule(r.Type)
	if !rule.isUnknown(change.AfterUnknown) {
		s.Holds = ids.Identify(after)
	}
	s.Drops = lost(change, ids.Identify(before), s.Holds)
	s.Empties = lost(change, InsideOf(before), InsideOf(after))
	s.LiesIn = ContainersOf(after)

	// A place that is yet to be made holds nothing of anyone's. The claim follows from the state.
	s.Later = rule.isUnknown(change.AfterUnknown) || known && change.After != nil && target.isPending(rule.needs)
	if s.Later {
		s.Holds = nil
	}
	if s.Holds == nil && change.Importing != nil && change.Importing.ID != "" {
		name := r.Type + " with the id " + strconv.Quote(change.Importing.ID)
		s.ImportID = change.Importing.ID
		s.Holds = &Object{Key: digest(name), Name: name, Where: s.Provider}
	}
	return s
}

// placeBefore fills in what the apply has yet to tell with what it was at the last one.
func placeBefore(now, former Target) Place {
	where := former.Place()
	maps.DeleteFunc(where, func(what, _ string) bool { return !now.Settings[what].Pending })
	maps.Copy(where, now.Place())
	return where
}

// lost returns the object that was there before if the change deletes or renames it. An unknown action may do either.
func lost(change *tfjson.Change, before, after *Object) *Object {
	harmless := []tfjson.Action{tfjson.ActionNoop, tfjson.ActionCreate, tfjson.ActionUpdate}
	mayDelete := slices.ContainsFunc(change.Actions, func(a tfjson.Action) bool { return !slices.Contains(harmless, a) })
	if before == nil || slices.Contains(change.Actions, tfjson.ActionForget) {
		return nil
	}
	if mayDelete || after == nil || !before.MayBe(*after) {
		return before
	}
	return nil
}

// Frees reports whether the giver's plan lets go of an object that the taker's plan would take.
func Frees(giver, taker []Planned) bool {
	for _, wanted := range taker {
		if wanted.Holds == nil || !wanted.Touches {
			continue
		}
		drops := func(c Planned) bool { return c.Drops != nil && c.Drops.MayBe(*wanted.Holds) }
		keeps := func(c Planned) bool { return c.Holds != nil && c.Holds.MayBe(*wanted.Holds) }
		if slices.ContainsFunc(giver, drops) && !slices.ContainsFunc(giver, keeps) {
			return true
		}
	}
	return false
}
