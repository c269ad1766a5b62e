package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack"
)

// PutPolicy implements PUT /v1/policies/{name}.
func (s *Server) PutPolicy(ctx context.Context, r api.PutPolicyRequestObject) (api.PutPolicyResponseObject, error) {
	p, err := s.Policies.Put(ctx, actorOf(ctx), policy.Policy{Name: r.Name, Workspace: orZero(r.Params.Workspace), Files: r.Body.Files})
	return api.PutPolicy200JSONResponse(p), err
}

// DeletePolicy implements DELETE /v1/policies/{name}.
func (s *Server) DeletePolicy(ctx context.Context, r api.DeletePolicyRequestObject) (api.DeletePolicyResponseObject, error) {
	p, err := s.Policies.Delete(ctx, actorOf(ctx), orZero(r.Params.Workspace), r.Name)
	return api.DeletePolicy200JSONResponse(p), err
}

// ListPolicies implements GET /v1/policies.
func (s *Server) ListPolicies(ctx context.Context, r api.ListPoliciesRequestObject) (api.ListPoliciesResponseObject, error) {
	list, err := s.Policies.List(ctx, actorOf(ctx), orZero(r.Params.Workspace))
	return api.ListPolicies200JSONResponse{Items: each(list, func(p policy.Policy) api.Policy { return api.Policy(p) })}, err
}

// TryPolicy implements POST /v1/policy-trials.
func (s *Server) TryPolicy(ctx context.Context, r api.TryPolicyRequestObject) (api.TryPolicyResponseObject, error) {
	trial := stack.Trial{Policy: policy.Policy{Name: "trial", Workspace: r.Body.Workspace, Files: r.Body.Files}, Plans: r.Body.Plans}
	tried, err := s.Stacks.TryPolicy(ctx, actorOf(ctx), trial)
	return api.TryPolicy200JSONResponse{Items: each(tried, func(p stack.TriedPlan) api.TriedPlan {
		return api.TriedPlan{Run: toRun(p.Run), Rulings: each(p.Rulings, toRuling)}
	})}, err
}
