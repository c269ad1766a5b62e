package stack

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Resource is one that a stack's state holds, with secrets masked.
type Resource struct {
	Address   string `json:"address"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	StackID   string `json:"stack_id"`
	StackName string `json:"stack_name"`
	Type      string `json:"type"`
	Workspace string `json:"workspace"`
}

// takeState makes a stored state the current one, and lists its resources. The caller saves the stack.
func (l *locked) takeState(ctx context.Context, number int32, snapshot *state.Snapshot, secrets Secrets) error {
	l.stack.StateNumber = number
	resources, _ := snapshot.Resources() // a state that cannot be listed must still be kept
	if l.stack.Preview {
		return nil
	}
	rows, mask := make([]db.CreateResourcesParams, len(resources)), secrets.Mask()
	show := func(text string) string { return shown(mask, text) }
	for i, r := range resources {
		if r.Deposed != "" {
			r.Address += " (deposed)"
		}
		rows[i] = db.CreateResourcesParams{
			TenantID: l.stack.TenantID, StackID: l.stack.ID, Position: int32(i + 1),
			Address: shownAddress(mask, r.Address), Type: fault.Sentence(r.Type[:min(len(r.Type), 200)]), ID: show(r.ID), Name: show(r.Name),
		}
	}
	err := l.DeleteResources(ctx, l.stack.TenantID, l.stack.ID)
	if err == nil && len(rows) > 0 {
		_, err = l.CreateResources(ctx, rows)
	}
	if err != nil {
		return fmt.Errorf("list the state's resources: %w", err)
	}
	return nil
}

// shown makes text from a state or a plan fit for a column that is in clear.
func shown(mask seal.Mask, text string) string { return fault.Sentence(mask.Apply(text)) }

// shownAddress is shown for a resource's address.
func shownAddress(mask seal.Mask, address string) string {
	return fault.Sentence(mask.Address(address))
}

// A ResourceFilter narrows a list of resources. What it leaves empty does not count.
type ResourceFilter struct {
	StackID, Workspace, Type string
	Search                   string // in the address, id or name, in any letter case
}

// ListResources returns the resources of the stacks that the actor can view, by stack.
func (s *Service) ListResources(ctx context.Context, actor tenant.Actor, f ResourceFilter, page store.Page) (list store.List[Resource], err error) {
	reach, err := actor.Reach(tenant.View)
	if err == nil && f.StackID != "" {
		_, err = s.stackRow(ctx, actor, tenant.View, f.StackID)
	}
	if err != nil {
		return list, err
	}
	position, stackID, _ := strings.Cut(page.Cursor, ".")
	after, err := store.Page{Cursor: position}.Number()
	if err != nil {
		return list, err
	}
	rows, err := s.db.ListResources(ctx, db.ListResourcesParams{
		TenantID: actor.TenantID, WorkspaceIds: reach, Workspace: f.Workspace, StackID: f.StackID, Type: f.Type, Search: f.Search,
		AfterStack: stackID, AfterPosition: int32(after), MaxRows: page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("list resources: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListResourcesRow) string {
		return fmt.Sprint(row.Resource.Position, ".", row.Resource.StackID)
	},
		func(row db.ListResourcesRow) (Resource, error) { return toResource(row), nil })
}

// resources returns all of the stack's.
func (l *locked) resources(ctx context.Context) (resources []Resource, err error) {
	rows, err := l.ListResources(ctx, db.ListResourcesParams{TenantID: l.stack.TenantID, StackID: l.stack.ID, MaxRows: math.MaxInt32})
	if err != nil {
		return nil, fmt.Errorf("list resources: %w", err)
	}
	for _, row := range rows {
		resources = append(resources, toResource(row))
	}
	return resources, nil
}

func toResource(row db.ListResourcesRow) Resource {
	r := row.Resource
	return Resource{Address: r.Address, Type: r.Type, ID: r.ID, Name: r.Name, StackID: r.StackID, StackName: row.StackName, Workspace: row.Workspace}
}
