package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/stack"
)

// ApproveRun implements POST /v1/runs/{id}/approve.
func (s *Server) ApproveRun(ctx context.Context, r api.ApproveRunRequestObject) (api.ApproveRunResponseObject, error) {
	run, err := s.Stacks.Approve(ctx, actorOf(ctx), r.ID, stack.Verdict{Digest: r.Body.PlanDigest, Comment: r.Body.Comment})
	return api.ApproveRun200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// RejectRunWithReason implements POST /v1/runs/{id}/reject.
func (s *Server) RejectRunWithReason(ctx context.Context, r api.RejectRunWithReasonRequestObject) (api.RejectRunWithReasonResponseObject, error) {
	body := orZero(r.Body)
	run, err := s.Stacks.Reject(ctx, actorOf(ctx), r.ID, stack.Verdict{Digest: body.PlanDigest, Comment: body.Reason})
	return api.RejectRunWithReason200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// ListWaitingPlans implements GET /v1/approvals.
func (s *Server) ListWaitingPlans(ctx context.Context, r api.ListWaitingPlansRequestObject) (api.ListWaitingPlansResponseObject, error) {
	groups, err := s.Stacks.WaitingPlans(ctx, actorOf(ctx), r.Params.BatchID)
	return api.ListWaitingPlans200JSONResponse{Items: each(groups, func(g stack.PlanGroup) api.PlanGroup {
		return api.PlanGroup{
			Item: g.Item, Version: g.Version, Action: api.Action(g.Action), Inputs: g.Inputs,
			Lines: append([]string{}, g.Lines...), Changes: api.Changes(g.Changes), Runs: each(g.Runs, toRun),
		}
	})}, err
}

// ApprovePlans implements POST /v1/approvals.
func (s *Server) ApprovePlans(ctx context.Context, r api.ApprovePlansRequestObject) (api.ApprovePlansResponseObject, error) {
	plans := each(r.Body.Plans, func(p api.ShownPlan) stack.ShownPlan { return stack.ShownPlan{RunID: p.RunID, Digest: p.PlanDigest} })
	results, err := s.Stacks.ApproveAll(ctx, actorOf(ctx), plans, r.Body.Comment)
	return api.ApprovePlans200JSONResponse(toResults(results)), err
}

func toResults(r stack.Results) api.Results {
	return api.Results{Done: append([]string{}, r.Done...), Refused: each(r.Refused, func(one stack.Refusal) api.Refusal { return api.Refusal(one) })}
}
