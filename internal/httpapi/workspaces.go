package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// CreateWorkspace implements POST /v1/workspaces.
func (s *Server) CreateWorkspace(ctx context.Context, r api.CreateWorkspaceRequestObject) (api.CreateWorkspaceResponseObject, error) {
	b := r.Body
	answer, err := workspaceAnswer(s.Workspaces.Create(ctx, actorOf(ctx), b.Name, workspace.Change{
		RuleChange: workspace.RuleChange{
			Approval: workspace.Approval(b.Approval), ApprovalTimeout: b.ApprovalTimeout, SeparateApprover: b.SeparateApprover, Frozen: b.Frozen,
			ClaimScope: b.ClaimScope, OrderEnv: b.OrderEnv, DriftInterval: b.DriftInterval, Lifetimes: tenant.LifetimeChange{Default: b.DefaultLifetime, Max: b.MaxLifetime},
			ApprovalsRequired: b.ApprovalsRequired, RequiredLabels: b.RequiredLabels, ItemVersions: b.ItemVersions, Labels: label.Edit{Set: label.Set(b.Labels)},
		},
		Pool: b.Pool, Limits: limitChange(b.MaxConcurrentRuns, b.MaxStacks, b.MaxStacksPerRequester),
		VariableSets: b.VariableSets, Edit: workspace.Edit{Set: fromSettings(b.Variables, b.Env, b.DynamicCredentials)},
	}))
	return api.CreateWorkspace201JSONResponse{WorkspaceAnswerJSONResponse: answer}, err
}

// UpdateWorkspace implements PATCH /v1/workspaces/{workspace}.
func (s *Server) UpdateWorkspace(ctx context.Context, r api.UpdateWorkspaceRequestObject) (api.UpdateWorkspaceResponseObject, error) {
	b := r.Body
	revision, err := revisionOf(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := workspaceAnswer(s.Workspaces.Update(ctx, actorOf(ctx), r.Workspace, workspace.Change{
		IfRevision: revision,
		RuleChange: workspace.RuleChange{
			Approval: workspace.Approval(b.Approval), ApprovalTimeout: b.ApprovalTimeout, SeparateApprover: b.SeparateApprover, Frozen: b.Frozen,
			ClaimScope: b.ClaimScope, OrderEnv: b.OrderEnv, DriftInterval: b.DriftInterval, Lifetimes: tenant.LifetimeChange{Default: b.DefaultLifetime, Max: b.MaxLifetime},
			ApprovalsRequired: b.ApprovalsRequired, RequiredLabels: b.RequiredLabels, ItemVersions: b.ItemVersions, UnsetItemVersions: b.UnsetItemVersions,
			Labels: label.Edit{Set: label.Set(b.Labels), Unset: b.UnsetLabels},
		},
		Pool: b.Pool, Limits: limitChange(b.MaxConcurrentRuns, b.MaxStacks, b.MaxStacksPerRequester),
		VariableSets: b.VariableSets,
		Edit: workspace.Edit{
			Set:            fromSettings(b.Variables, b.Env, b.DynamicCredentials),
			UnsetVariables: b.UnsetVariables, UnsetEnv: b.UnsetEnv, UnsetCredentials: b.UnsetDynamicCredentials,
		},
	}))
	return api.UpdateWorkspace200JSONResponse{WorkspaceAnswerJSONResponse: answer}, err
}

// DeleteWorkspace implements DELETE /v1/workspaces/{workspace}.
func (s *Server) DeleteWorkspace(ctx context.Context, r api.DeleteWorkspaceRequestObject) (api.DeleteWorkspaceResponseObject, error) {
	answer, err := workspaceAnswer(s.Stacks.DeleteWorkspace(ctx, actorOf(ctx), r.Workspace))
	return api.DeleteWorkspace200JSONResponse{WorkspaceAnswerJSONResponse: answer}, err
}

// GetWorkspace implements GET /v1/workspaces/{workspace}.
func (s *Server) GetWorkspace(ctx context.Context, r api.GetWorkspaceRequestObject) (api.GetWorkspaceResponseObject, error) {
	answer, err := workspaceAnswer(s.Workspaces.Get(ctx, actorOf(ctx), access.View, r.Workspace))
	return api.GetWorkspace200JSONResponse{WorkspaceAnswerJSONResponse: answer}, err
}

// ListWorkspaces implements GET /v1/workspaces.
func (s *Server) ListWorkspaces(ctx context.Context, r api.ListWorkspacesRequestObject) (api.ListWorkspacesResponseObject, error) {
	list, err := s.Workspaces.List(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListWorkspaces200JSONResponse{Items: each(list.Items, toWorkspace), NextCursor: list.Next}, err
}

// UpdateVariableSet implements PATCH /v1/variable-sets/{name}.
func (s *Server) UpdateVariableSet(ctx context.Context, r api.UpdateVariableSetRequestObject) (api.UpdateVariableSetResponseObject, error) {
	b := r.Body
	set, err := s.Workspaces.UpdateSet(ctx, actorOf(ctx), r.Name, workspace.Edit{
		Set:            fromSettings(b.Variables, b.Env, b.DynamicCredentials),
		UnsetVariables: b.UnsetVariables, UnsetEnv: b.UnsetEnv, UnsetCredentials: b.UnsetDynamicCredentials,
	})
	return api.UpdateVariableSet200JSONResponse(toSet(set)), err
}

// DeleteVariableSet implements DELETE /v1/variable-sets/{name}.
func (s *Server) DeleteVariableSet(ctx context.Context, r api.DeleteVariableSetRequestObject) (api.DeleteVariableSetResponseObject, error) {
	set, err := s.Workspaces.DeleteSet(ctx, actorOf(ctx), r.Name)
	return api.DeleteVariableSet200JSONResponse(toSet(set)), err
}

// ListVariableSets implements GET /v1/variable-sets.
func (s *Server) ListVariableSets(ctx context.Context, r api.ListVariableSetsRequestObject) (api.ListVariableSetsResponseObject, error) {
	list, err := s.Workspaces.ListSets(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListVariableSets200JSONResponse{Items: each(list.Items, toSet), NextCursor: list.Next}, err
}

func toSet(set workspace.VariableSet) api.VariableSet {
	return api.VariableSet{Name: set.Name, Variables: toValues(set.Variables), Env: toValues(set.Env), DynamicCredentials: toCredentials(set.Credentials)}
}

func fromSettings(variables, env api.Values, credentials api.DynamicCredentials) workspace.Settings {
	return workspace.Settings{Variables: fromValues(variables), Env: fromValues(env), Credentials: fromCredentials(credentials)}
}

func workspaceAnswer(w *workspace.Workspace, err error) (api.WorkspaceAnswerJSONResponse, error) {
	if err != nil {
		return api.WorkspaceAnswerJSONResponse{}, err
	}
	return api.WorkspaceAnswerJSONResponse(toWorkspace(w)), nil
}

func toWorkspace(w *workspace.Workspace) api.Workspace {
	settings := w.Settings()
	return api.Workspace{
		Name: w.Name, Pool: w.Pool, Approval: api.ApprovalRule(w.Approval), ApprovalTimeout: fault.Duration(w.ApprovalTimeout),
		SeparateApprover: w.SeparateApprover, Frozen: w.Frozen, ClaimScope: w.ClaimScope, OrderEnv: append([]string{}, w.OrderEnv...),
		DriftInterval:   fault.Duration(w.DriftInterval),
		DefaultLifetime: fault.Duration(w.Lifetimes.Default), MaxLifetime: fault.Duration(w.Lifetimes.Max),
		MaxConcurrentRuns: w.Limits.ConcurrentRuns, MaxStacks: w.Limits.Stacks, MaxStacksPerRequester: w.Limits.StacksPerRequester,
		VariableSets: w.VariableSets, Variables: toValues(settings.Variables), Env: toValues(settings.Env), CreatedAt: w.CreatedAt,
		ID: w.ID, DynamicCredentials: toCredentials(settings.Credentials), Warnings: w.Warnings(), Revision: w.Revision,
		ApprovalsRequired: w.ApprovalsRequired, Labels: api.Labels(w.Labels.Fixed), RequiredLabels: w.Labels.Required, ItemVersions: w.ItemVersions,
	}
}

func toValues(values seal.Values) api.Values {
	converted := api.Values{}
	for name, v := range values {
		converted[name] = api.Value{Value: v.JSON, Sensitive: v.Sensitive, Enforced: v.Enforced, File: v.File, Vault: v.Vault}
	}
	return converted
}

func fromValues(values api.Values) seal.Values {
	converted := seal.Values{}
	for name, v := range values {
		converted[name] = seal.Value{JSON: v.Value, Sensitive: v.Sensitive, Enforced: v.Enforced, File: v.File, Vault: v.Vault}
	}
	return converted
}
