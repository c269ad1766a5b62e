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
		Dependencies: b.Dependencies, Operation: b.Operation, Debug: b.Debug,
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

// ApproveRun implements POST /v1/runs/{id}/approve.
func (s *Server) ApproveRun(ctx context.Context, r api.ApproveRunRequestObject) (api.ApproveRunResponseObject, error) {
	run, err := s.Stacks.Approve(ctx, actorOf(ctx), r.ID, r.Body.PlanDigest)
	return api.ApproveRun200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// RejectRun implements POST /v1/runs/{id}/reject.
func (s *Server) RejectRun(ctx context.Context, r api.RejectRunRequestObject) (api.RejectRunResponseObject, error) {
	run, err := s.Stacks.Reject(ctx, actorOf(ctx), r.ID, "")
	return api.RejectRun200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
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
	return api.Run{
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
	}
}
