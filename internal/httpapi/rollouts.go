package httpapi

import (
	"context"
	"strings"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/rollout"
)

// CreateRollout implements POST /v1/rollouts.
func (s *Server) CreateRollout(ctx context.Context, r api.CreateRolloutRequestObject) (api.CreateRolloutResponseObject, error) {
	b := r.Body
	request := rollout.Request{
		Item: b.Item, Version: b.Version, Outdated: b.Outdated, Workspaces: b.Workspaces, Wait: b.Wait, Change: rollout.Change{Inputs: b.Inputs, Unset: b.Unset},
	}
	if b.Workspace != "" && len(b.Workspaces) > 0 {
		return nil, fault.New(fault.Invalid, "Give workspace or workspaces, and not both.")
	}
	if b.Workspace != "" {
		request.Workspaces = []string{b.Workspace}
	}
	created, err := s.Rollouts.Create(ctx, actorOf(ctx), request)
	return api.CreateRollout202JSONResponse(toRollout(created)), err
}

// ListRollouts implements GET /v1/rollouts.
func (s *Server) ListRollouts(ctx context.Context, r api.ListRolloutsRequestObject) (api.ListRolloutsResponseObject, error) {
	list, err := s.Rollouts.List(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListRollouts200JSONResponse{Items: each(list.Items, toRollout), NextCursor: list.Next}, err
}

// GetRollout implements GET /v1/rollouts/{id}.
func (s *Server) GetRollout(ctx context.Context, r api.GetRolloutRequestObject) (api.GetRolloutResponseObject, error) {
	found, err := s.Rollouts.Get(ctx, actorOf(ctx), r.ID)
	return api.GetRollout200JSONResponse(toRollout(found)), err
}

// ListRolloutStacks implements GET /v1/rollouts/{id}/stacks.
func (s *Server) ListRolloutStacks(ctx context.Context, r api.ListRolloutStacksRequestObject) (api.ListRolloutStacksResponseObject, error) {
	list, err := s.Rollouts.Members(ctx, actorOf(ctx), r.ID, pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListRolloutStacks200JSONResponse{NextCursor: list.Next, Items: each(list.Items, func(m rollout.Member) api.RolloutStack {
		return api.RolloutStack{
			StackID: m.StackID, StackName: m.Name, Workspace: m.Workspace, FromVersion: m.FromVersion, Message: m.Message,
			Verdict: api.RolloutVerdict(m.Verdict), Outcome: api.RolloutOutcome(m.Outcome), PreviewRunID: m.PreviewID, RunID: m.RunID,
			RunStatus: api.RunStatus(m.RunStatus),
		}
	})}, err
}

// StartRollout implements POST /v1/rollouts/{id}/start.
func (s *Server) StartRollout(ctx context.Context, r api.StartRolloutRequestObject) (api.StartRolloutResponseObject, error) {
	started, err := s.Rollouts.Start(ctx, actorOf(ctx), r.ID, rollout.Pace(*r.Body))
	return api.StartRollout200JSONResponse(toRollout(started)), err
}

// StopRollout implements POST /v1/rollouts/{id}/stop.
func (s *Server) StopRollout(ctx context.Context, r api.StopRolloutRequestObject) (api.StopRolloutResponseObject, error) {
	stopped, err := s.Rollouts.Stop(ctx, actorOf(ctx), r.ID)
	return api.StopRollout200JSONResponse(toRollout(stopped)), err
}

func toRollout(r rollout.Rollout) api.Rollout {
	return api.Rollout{
		ID: r.ID, Item: r.Item, Version: r.Version, Workspace: strings.Join(r.Workspaces, ","), Outdated: r.Outdated, Status: api.RolloutStatus(r.Status), Message: r.Message,
		BatchSize: r.BatchSize, IncludeDestructive: r.IncludeDestructive, Verdicts: r.Verdicts, Outcomes: r.Outcomes, CreatedAt: r.CreatedAt,
		Workspaces: r.Workspaces, Wait: r.Wait, ResumesAt: r.ResumesAt, Inputs: r.Inputs, Unset: r.Unset, Runs: r.Runs,
	}
}
