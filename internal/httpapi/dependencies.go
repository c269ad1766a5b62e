package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
)

// ListDependencies implements GET /v1/stacks/{id}/dependencies.
func (s *Server) ListDependencies(ctx context.Context, r api.ListDependenciesRequestObject) (api.ListDependenciesResponseObject, error) {
	relations, err := s.Stacks.Dependencies(ctx, actorOf(ctx), r.ID)
	return api.ListDependencies200JSONResponse{Items: each(relations, toRelation)}, err
}

// ListDependents implements GET /v1/stacks/{id}/dependents.
func (s *Server) ListDependents(ctx context.Context, r api.ListDependentsRequestObject) (api.ListDependentsResponseObject, error) {
	list, err := s.Stacks.Dependents(ctx, actorOf(ctx), r.ID, pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListDependents200JSONResponse{Items: each(list.Items, toRelation), NextCursor: list.Next, Hidden: list.Hidden}, err
}

// ListCandidates implements GET /v1/workspaces/{workspace}/candidates.
func (s *Server) ListCandidates(ctx context.Context, r api.ListCandidatesRequestObject) (api.ListCandidatesResponseObject, error) {
	list, err := s.Stacks.Candidates(ctx, actorOf(ctx), r.Workspace, r.Params.Item, pageOf(r.Params.Cursor, r.Params.Limit))
	items := each(list.Items, func(c stack.Candidate) api.Candidate { return api.Candidate(c) })
	return api.ListCandidates200JSONResponse{Items: items, NextCursor: list.Next}, err
}

func toRelation(r stack.Relation) api.Relation {
	return api.Relation{
		Name:      r.Name,
		Outputs:   r.Outputs,
		StackID:   r.StackID,
		StackName: r.StackName,
		Workspace: r.Workspace,
		Item:      r.Item,
		Status:    api.StackStatus(r.Status),
	}
}

func toDeclaredDependency(d module.Dependency) api.DeclaredDependency {
	return api.DeclaredDependency{Name: d.Name, Item: d.Item, Label: d.Label, Description: d.Description, Outputs: d.Reads}
}
