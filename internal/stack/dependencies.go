package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Relation is the stack at the other end of a dependency.
type Relation struct {
	Name      string   // of the dependency, in the dependent's manifest
	Outputs   []string // that the dependent reads
	StackID   string
	StackName string
	Workspace string
	Item      string
	Status    lifecycle.StackStatus
	CanView   bool
}

// Dependents are the stacks that depend on one.
type Dependents struct {
	store.List[Relation]
	Hidden int // how many more are in workspaces that the actor cannot view
}

func toRelation(actor access.Actor, row db.ListDependentsRow) Relation {
	return Relation{
		Name:      row.Name,
		Outputs:   row.Outputs,
		StackID:   row.ID,
		StackName: row.StackName,
		Workspace: row.Workspace,
		Item:      row.Item,
		Status:    lifecycle.StackStatus(row.Status),
		CanView:   actor.MayIn(access.View, row.WorkspaceID) == nil,
	}
}

// Dependencies returns the stacks that one depends on. Those were made visible to its workspace, so its viewers see their names.
func (s *Service) Dependencies(ctx context.Context, actor access.Actor, stackID string) (relations []Relation, err error) {
	if _, err := s.db.PermittedStack(ctx, actor, access.View, stackID); err != nil {
		return nil, err
	}
	rows, err := s.db.Queries.ListDependencies(ctx, actor.TenantID, stackID)
	if err != nil {
		return nil, fmt.Errorf("list dependencies: %w", err)
	}
	for _, row := range rows {
		relations = append(relations, toRelation(actor, db.ListDependentsRow(row)))
	}
	return relations, nil
}

// Dependents returns the live stacks that depend on one.
func (s *Service) Dependents(ctx context.Context, actor access.Actor, stackID string, page store.Page) (Dependents, error) {
	if _, err := s.db.PermittedStack(ctx, actor, access.View, stackID); err != nil {
		return Dependents{}, err
	}
	return s.dependents(ctx, actor, stackID, nil, page)
}

// AffectedDependents returns the first of the dependents that read an output which a run's plan changes.
// A blueprint's plan does not show the outputs of its manifest, so all of those count once the plan does anything.
func (s *Service) AffectedDependents(ctx context.Context, actor access.Actor, runID string, review plan.Review) (Dependents, error) {
	run, err := s.db.VisibleRun(ctx, actor, runID)
	if err != nil {
		return Dependents{}, err
	}
	changed := []string{}
	for _, output := range review.Outputs {
		changed = append(changed, output.Name)
	}
	if run.Coordinates && review.Acts() {
		stack, err := s.db.Stack(ctx, run.TenantID, run.StackID)
		if err != nil {
			return Dependents{}, err
		}
		for name := range stack.ManifestOutputs {
			changed = append(changed, name)
		}
	}
	if len(changed) == 0 || run.Action == lifecycle.Create {
		return Dependents{}, nil
	}
	affected, err := s.dependents(ctx, actor, run.StackID, changed, store.Page{})
	for i, relation := range affected.Items {
		affected.Items[i].Outputs = slices.DeleteFunc(relation.Outputs, func(name string) bool { return !slices.Contains(changed, name) })
	}
	return affected, err
}

// dependents returns those that read one of these outputs, or for nil all.
func (s *Service) dependents(ctx context.Context, actor access.Actor, stackID string, outputs []string, page store.Page) (d Dependents, err error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return d, err
	}
	counts, err := s.db.Queries.CountDependents(ctx, actor.TenantID, stackID, outputs)
	if err != nil {
		return d, fmt.Errorf("count dependents: %w", err)
	}
	if len(counts) == 0 {
		return d, nil
	}
	for _, count := range counts {
		if !reach.Has(count.WorkspaceID) {
			d.Hidden += int(count.Stacks)
		}
	}
	afterStack, afterName, _ := strings.Cut(page.Cursor, ".")
	rows, err := s.db.Queries.ListDependents(ctx, db.ListDependentsParams{
		TenantID:     actor.TenantID,
		DependencyID: stackID,
		WorkspaceIds: reach,
		Outputs:      outputs,
		AfterStack:   afterStack,
		AfterName:    afterName,
		MaxRows:      page.Rows(),
	})
	if err != nil {
		return d, fmt.Errorf("list dependents: %w", err)
	}
	cursorOf := func(row db.ListDependentsRow) string { return row.ID + "." + row.Name }
	d.List, err = store.NewList(page, rows, cursorOf, func(row db.ListDependentsRow) (Relation, error) { return toRelation(actor, row), nil })
	return d, err
}

// A Candidate is a stack that those of a workspace may depend on.
type Candidate struct{ ID, Name, Workspace string }

// Candidates returns an item's stacks that are in a workspace, or have been made visible to it.
func (s *Service) Candidates(ctx context.Context, actor access.Actor, workspaceName, item string, page store.Page) (list store.List[Candidate], err error) {
	w, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, access.View, workspaceName)
	if err != nil {
		return list, err
	}
	query := db.ListCandidatesParams{TenantID: actor.TenantID, Item: item, WorkspaceID: w.ID, After: page.Cursor, MaxRows: page.Rows()}
	rows, err := s.db.Queries.ListCandidates(ctx, query)
	if err != nil {
		return list, fmt.Errorf("list the stacks to choose from: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListCandidatesRow) string { return row.ID }, func(row db.ListCandidatesRow) (Candidate, error) {
		return Candidate{ID: row.ID, Name: row.Name, Workspace: row.Workspace}, nil
	})
}

// FormSchema returns a schema with the options that the chosen dependencies give. One that cannot be chosen gives none.
func (s *Service) FormSchema(ctx context.Context, actor access.Actor, w *workspace.Workspace, schema *module.Schema, chosen map[string]string) (*module.Schema, error) {
	if len(schema.Dependencies) == 0 {
		return schema, nil
	}
	dependencies, _, err := dependency.NewChooser(s.db.Reader, actor, w).Choose(ctx, schema, chosen, nil)
	if err != nil {
		return nil, err
	}
	return schema.WithOptions(module.Surroundings{WorkspaceName: w.Name, Dependencies: dependencies}), nil
}

// maxVisibleTo bounds the workspaces that one stack is visible to.
const maxVisibleTo = 1000

// setVisibility takes any of the tenant's workspaces, since a team that offers a network has no role in those that use it.
func setVisibility(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, names []string) error {
	var faults fault.Fields
	if len(names) > maxVisibleTo {
		faults.Add("visible_to", "may name %d workspaces", maxVisibleTo)
		return faults.Err()
	}
	var ids []string
	for _, name := range names {
		faults.CheckName("visible_to", name)
		if faults != nil {
			return faults.Err()
		}
		w, err := tx.Queries.FindWorkspace(ctx, stack.TenantID, name)
		if store.IsMissing(err) {
			faults.Add("visible_to", "there is no workspace named %q", name)
			return faults.Err()
		}
		if err != nil {
			return fmt.Errorf("read workspace: %w", err)
		}
		if !slices.Contains(ids, w.ID) {
			ids = append(ids, w.ID)
		}
	}
	stack.VisibleTo = ids
	if err := dependency.CheckStaysVisible(ctx, tx, stack); err != nil {
		return err
	}
	return tx.SaveStack(ctx, stack)
}

// nameWorkspaces returns the names of those that a stack is visible to, but for any that has been deleted.
func nameWorkspaces(ctx context.Context, r stacktx.Reader, stack *lifecycle.Stack) (names []string, err error) {
	if len(stack.VisibleTo) == 0 {
		return nil, nil
	}
	rows, err := r.Queries.ListWorkspaces(ctx, stack.TenantID, "", stack.VisibleTo, maxVisibleTo)
	if err != nil {
		return nil, fmt.Errorf("name workspaces: %w", err)
	}
	for _, row := range rows {
		names = append(names, row.Name)
	}
	return names, nil
}
