package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
)

// StartRun implements POST /v1/stacks/{id}/runs.
func (s *Server) StartRun(ctx context.Context, r api.StartRunRequestObject) (api.StartRunResponseObject, error) {
	b := r.Body
	request := stack.Request{
		StackID: r.ID, Action: lifecycle.Action(b.Action), Inputs: b.Inputs, Unset: b.Unset, Version: b.Version,
		Replace: b.Replace, Imports: fromImports(b.Imports), Preview: b.Preview, Form: b.InputFormat == api.InputFormatForm,
		Dependencies: b.Dependencies, Operation: b.Operation, Debug: b.Debug, InputsFrom: b.InputsFrom,
		Repair: stack.Repair{Targets: b.Targets, Forget: b.Forget, Move: b.Move, PassFreeze: b.PassFreeze},
	}
	run, err := s.Stacks.Start(ctx, actorOf(ctx), request, orZero(r.Params.IdempotencyKey))
	return api.StartRun202JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// ListRuns implements GET /v1/stacks/{id}/runs.
func (s *Server) ListRuns(ctx context.Context, r api.ListRunsRequestObject) (api.ListRunsResponseObject, error) {
	list, err := s.Stacks.ListRuns(ctx, actorOf(ctx), r.ID, pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListRuns200JSONResponse{Items: each(list.Items, toRun), NextCursor: list.Next}, err
}

// GetRun implements GET /v1/runs/{id}.
func (s *Server) GetRun(ctx context.Context, r api.GetRunRequestObject) (api.GetRunResponseObject, error) {
	run, err := s.Stacks.GetRun(ctx, actorOf(ctx), r.ID)
	return api.GetRun200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// SearchRuns implements GET /v1/runs.
func (s *Server) SearchRuns(ctx context.Context, r api.SearchRunsRequestObject) (api.SearchRunsResponseObject, error) {
	p := r.Params
	filter := stack.RunFilter{
		Workspace: orZero(p.Workspace), Status: lifecycle.RunStatus(orZero(p.Status)), Action: lifecycle.Action(orZero(p.Action)),
		BatchID: orZero(p.BatchID), Since: p.Since, Until: p.Until,
	}
	list, err := s.Stacks.SearchRuns(ctx, actorOf(ctx), filter, pageOf(p.Cursor, p.Limit))
	return api.SearchRuns200JSONResponse{Items: each(list.Items, toRun), NextCursor: list.Next}, err
}

// CancelRun implements POST /v1/runs/{id}/cancel.
func (s *Server) CancelRun(ctx context.Context, r api.CancelRunRequestObject) (api.CancelRunResponseObject, error) {
	run, err := s.Stacks.Cancel(ctx, actorOf(ctx), r.ID, orZero(r.Params.Force))
	return api.CancelRun200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

func runAnswer(ctx context.Context, r stack.Run) api.RunAnswerJSONResponse {
	noteRun(ctx, r)
	return api.RunAnswerJSONResponse(toRun(r))
}

func noteRun(ctx context.Context, r stack.Run) {
	edge.Note(ctx, "stack", r.StackID)
	edge.Note(ctx, "run", r.ID)
}

func toRun(r stack.Run) api.Run {
	run := api.Run{
		ID: r.ID, StackID: r.StackID, Action: api.Action(r.Action), Version: r.Version,
		Status: api.RunStatus(r.Status), Done: r.Done(), Message: r.Message, WaitingReason: r.WaitingReason,
		PlanDigest: r.PlanDigest, Changes: api.Changes(r.Changes),
		Unrecorded: each(r.Leftovers.Unrecorded, func(step engine.Step) api.UnrecordedResource {
			return api.UnrecordedResource{Address: step.Address, Stage: api.Stage(step.Stage), ID: step.ID}
		}),
		Unconfirmed: r.Leftovers.Unconfirmed, LeftBehind: each(r.Leftovers.LeftBehind, toResource),
		Preview: r.Preview, Denied: r.Denied, Scheduled: r.Scheduled, RootID: r.RootID, Component: r.Path, ExpiresAt: r.ExpiresAt,
		RequestedBy: r.RequestedBy, RequestedFor: r.RequestedFor, PreapprovedBy: r.PreapprovedBy, ApprovedBy: r.ApprovedBy, ApprovedFor: r.ApprovedFor,
		Operation: r.Operation, Debug: r.Debug,
		CreatedAt: r.CreatedAt, FinishedAt: r.FinishedAt,
		StackName: r.StackName, Workspace: r.Workspace, Item: r.Item, Ticket: r.Ticket, BatchID: r.BatchID, MovesTo: r.MovesTo,
		Inputs: r.Inputs, InputChanges: each(r.Asked.Changes, toInputChange), Overrides: each(r.Asked.Overrides, toOverride),
		Targets: r.Repair.Targets, Forget: r.Repair.Forget, Move: r.Repair.Move, PassFreeze: r.Repair.PassFreeze,
	}
	for _, d := range r.Decisions {
		if d.Rejects {
			run.RejectedBy = d.Person
			run.Reason = d.Comment
			continue
		}
		run.Approvals = append(run.Approvals, api.GivenApproval{By: d.Person, PlanDigest: d.Digest, Comment: d.Comment, At: d.At})
	}
	return run
}

func toInputChange(c lifecycle.InputChange) api.InputChange {
	return api.InputChange{Name: c.Name, Before: c.Before, After: c.After, Sensitive: c.Sensitive}
}

func toOverride(o lifecycle.Override) api.InputOverride {
	return api.InputOverride{Name: o.Name, WorkspaceValue: o.WorkspaceValue, Enforced: o.Enforced}
}
