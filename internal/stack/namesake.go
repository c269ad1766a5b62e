package stack

import (
	"context"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
)

// A Namesake is a live stack that has, in any letter case, the name that an order gives.
type Namesake struct {
	ID      string
	Name    string
	Item    string
	Status  lifecycle.StackStatus
	Changed []string // the inputs in which the order differs from it
}

// FindNamesakes returns the namesake of each order, or nil where there is none. The orders are of one OrderCheck.
func (s *Service) FindNamesakes(ctx context.Context, outer *store.Tx, actor access.Actor, orders []CheckedOrder) ([]*Namesake, error) {
	names := make([]string, len(orders))
	for i, c := range orders {
		names[i] = c.stack.Name
	}
	found, err := s.db.Join(outer, actor).StacksNamed(ctx, actor.TenantID, orders[0].workspace.ID, names)
	if err != nil {
		return nil, err
	}
	byName := make(map[string]*lifecycle.Stack, len(found))
	for _, stack := range found {
		byName[strings.ToLower(stack.Name)] = stack
	}
	namesakes := make([]*Namesake, len(orders))
	for i, c := range orders {
		stack := byName[strings.ToLower(c.stack.Name)]
		if stack == nil {
			continue
		}
		changed := c.version.Schema.Changed(stack.Inputs, c.stack.Inputs)
		if actor.MayOn(access.Manage, stack.Ownership()) != nil { // whether a secret is the same would let others guess it
			changed = slices.DeleteFunc(changed, func(name string) bool { return stack.Inputs[name].Sensitive })
		}
		for _, name := range c.version.Schema.DependencyNames() {
			if stack.Dependencies[name].StackID != c.stack.Dependencies[name].StackID {
				changed = append(changed, "dependency."+name)
			}
		}
		namesakes[i] = &Namesake{ID: stack.ID, Name: stack.Name, Item: stack.Item, Status: stack.Status, Changed: changed}
	}
	return namesakes, nil
}
