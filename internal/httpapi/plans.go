package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/plan"
)

// GetPlan implements GET /v1/runs/{id}/plan.
func (s *Server) GetPlan(ctx context.Context, r api.GetPlanRequestObject) (api.GetPlanResponseObject, error) {
	review, digest, err := s.Stacks.Plan(ctx, actorOf(ctx), r.ID)
	if err != nil {
		return nil, err
	}
	affected, err := s.Stacks.AffectedDependents(ctx, actorOf(ctx), r.ID, review)
	return api.GetPlan200JSONResponse{
		Dependents: each(affected.Items, toRelation), HiddenDependents: affected.Hidden,
		Digest: digest, Changes: api.Changes(review.Changes), ApprovalReason: review.Waits,
		Resources: each(review.Resources, toPlannedResource), Remaining: each(review.Remaining, toPlannedResource),
		Outputs: each(review.Outputs, toAttribute), Drift: each(review.Drift, toFinding), Rulings: each(review.Rulings, toRuling),
		Components: each(review.Components, toPlannedComponent), Invocations: each(review.Invocations, toInvocation),
		Checks: each(review.Checks, toCheck), Warnings: review.Warnings, Redirects: review.Redirects, Refusal: review.Refusal(),
	}, err
}

func toInvocation(i plan.Invocation) api.PlannedInvocation {
	return api.PlannedInvocation{
		Address: i.Address, TriggeredBy: i.TriggeredBy, Event: i.Event, Component: i.Component, Attributes: each(i.Attributes, toAttribute),
	}
}

func toCheck(c plan.Check) api.PlannedCheck {
	return api.PlannedCheck{Address: c.Address, Status: string(c.Status), Problems: c.Problems}
}

func toPlannedResource(r plan.Resource) api.PlannedResource {
	return api.PlannedResource{
		Address: r.Address, MovedFrom: r.MovedFrom, Action: api.ResourceAction(r.Action), Imported: r.Imported,
		Reason: r.Reason, Inputs: r.Inputs, Advice: r.Advice(), Attributes: each(r.Attributes, toAttribute), Component: r.Component,
		Claim: api.PlannedClaim{Status: api.ClaimStatus(r.Claim.Status()), Object: r.Claim.Object, ClaimedBy: r.Claim.ClaimedBy, Message: r.Claim.Conflict},
	}
}

func toPlannedComponent(p plan.Component) api.PlannedComponent {
	return api.PlannedComponent{
		Address: p.Address, Item: p.Item, Status: api.ComponentStatus(p.Status), Shared: p.Shared, MovedFrom: p.MovedFrom, Retain: p.Retain,
		StackID: p.StackID, RunID: p.RunID, Action: api.Action(p.Action), Digest: p.Digest,
	}
}

func toAttribute(a plan.Attribute) api.PlannedAttribute {
	return api.PlannedAttribute{
		Name: a.Name, Before: a.Before, After: a.After,
		Changed: a.Changed, ForcesReplacement: a.ForcesReplacement, Sensitive: a.Sensitive, Unknown: a.Unknown,
	}
}

func toFinding(f plan.Finding) api.DriftFinding {
	return api.DriftFinding{
		Address: f.Address, Kind: api.DriftKind(f.Kind), Message: f.Message(), Remedy: api.Action(f.Remedy()), Attributes: each(f.Attributes, toAttribute),
	}
}

func toRuling(r plan.Ruling) api.Ruling {
	return api.Ruling{Policy: r.Policy, Level: api.RulingLevel(r.Level), Message: r.Message, Group: r.Group}
}
