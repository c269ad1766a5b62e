package stack

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
)

// A Namesake is a live stack that has, in any letter case, the name that an order gives, or that was ordered under it.
type Namesake struct {
	ID      string
	Name    string // as it was ordered
	Item    string
	Status  lifecycle.StackStatus
	Changed []string // the inputs, dependencies and labels in which the order differs from it
	Changes []lifecycle.InputChange
	Update  Update // that gives it what the order has
}

// Inputs returns an order's inputs as people may see them.
func (c CheckedOrder) Inputs() []lifecycle.InputChange {
	return lifecycle.InputChanges(nil, c.stack.Inputs, slices.Sorted(maps.Keys(c.stack.Inputs)))
}

// FindNamesakes returns the namesake of each order, or nil where there is none. The orders are of one OrderCheck.
// They speak only of the named inputs, so any other that a namesake has is no difference.
func (s *Service) FindNamesakes(ctx context.Context, outer *store.Tx, actor access.Actor, orders []CheckedOrder, inputs []string) ([]*Namesake, error) {
	names := make([]string, len(orders))
	for i, c := range orders {
		names[i] = c.stack.Name
	}
	tx := s.db.Join(outer, actor)
	renamed, err := tx.StacksFirstNamed(ctx, actor.TenantID, orders[0].workspace.ID, names)
	if err != nil {
		return nil, err
	}
	named, err := tx.StacksNamed(ctx, actor.TenantID, orders[0].workspace.ID, names)
	if err != nil {
		return nil, err
	}
	byName := map[string]*lifecycle.Stack{}
	for _, stack := range renamed {
		byName[strings.ToLower(stack.FirstName)] = stack
	}
	for _, stack := range named {
		byName[strings.ToLower(stack.Name)] = stack
	}
	namesakes := make([]*Namesake, len(orders))
	for i, c := range orders {
		if stack := byName[strings.ToLower(c.stack.Name)]; stack != nil {
			namesakes[i] = c.compareWith(actor, stack, inputs)
		}
	}
	return namesakes, nil
}

func (c CheckedOrder) compareWith(actor access.Actor, stack *lifecycle.Stack, inputs []string) *Namesake {
	n := &Namesake{ID: stack.ID, Name: stack.Name, Item: stack.Item, Status: stack.Status}
	if !strings.EqualFold(stack.Name, c.stack.Name) {
		n.Name = stack.FirstName
	}
	n.Update = Update{StackID: stack.ID, IsRetry: true, Inputs: map[string]json.RawMessage{}, Dependencies: map[string]string{}}
	if actor.MayIn(access.View, stack.WorkspaceID) != nil { // it has moved out of sight
		return n
	}
	mayCompareSecrets := actor.Owns(stack.Ownership()) || actor.MayOn(access.Reveal, stack.Ownership()) == nil // or others could guess them
	for _, name := range c.version.Schema.Changed(stack.Inputs, c.stack.Inputs) {
		if !slices.Contains(inputs, name) || stack.Inputs[name].Sensitive && !mayCompareSecrets {
			continue
		}
		n.Changed = append(n.Changed, name)
		if value := c.stack.Inputs[name]; value.IsSet() {
			n.Update.Inputs[name] = value.JSON
		} else {
			n.Update.Unset = append(n.Update.Unset, name)
		}
	}
	n.Changes = lifecycle.InputChanges(stack.Inputs, c.stack.Inputs, n.Changed)
	for _, name := range c.version.Schema.DependencyNames() {
		if wanted := c.stack.Dependencies[name].StackID; wanted != stack.Dependencies[name].StackID {
			n.Changed = append(n.Changed, "dependency."+name)
			n.Update.Dependencies[name] = wanted
		}
	}
	n.Update.Labels = stack.OwnLabels.Towards(c.stack.OwnLabels).Set
	for _, key := range n.Update.Labels.Keys() {
		n.Changed = append(n.Changed, "label."+key)
	}
	if wanted := c.stack.ExternalRef; wanted != "" && wanted != stack.ExternalRef {
		n.Changed = append(n.Changed, "external_ref")
		n.Update.ExternalRef = &wanted
	}
	return n
}
