package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
)

// OrderStack implements POST /v1/stacks.
func (s *Server) OrderStack(ctx context.Context, r api.OrderStackRequestObject) (api.OrderStackResponseObject, error) {
	ordered, err := s.Stacks.Order(ctx, actorOf(ctx), fromOrder(r.Body), orZero(r.Params.IdempotencyKey))
	return api.OrderStack202JSONResponse{StackAnswerJSONResponse: s.stackAnswer(ctx, ordered)}, err
}

// PreviewOrder implements POST /v1/previews.
func (s *Server) PreviewOrder(ctx context.Context, r api.PreviewOrderRequestObject) (api.PreviewOrderResponseObject, error) {
	order := fromOrder(r.Body)
	order.Preview = true
	previewed, err := s.Stacks.Order(ctx, actorOf(ctx), order, "")
	return api.PreviewOrder202JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, previewed.Run)}, err
}

// AdoptState implements POST /v1/adoptions.
func (s *Server) AdoptState(ctx context.Context, r api.AdoptStateRequestObject) (api.AdoptStateResponseObject, error) {
	order := fromOrder(&r.Body.Order)
	order.State = r.Body.State
	order.Preview = r.Body.Preview
	adopted, err := s.Stacks.Order(ctx, actorOf(ctx), order, orZero(r.Params.IdempotencyKey))
	return api.AdoptState202JSONResponse{StackAnswerJSONResponse: s.stackAnswer(ctx, adopted)}, err
}

// ValidateOrder implements POST /v1/validations.
func (s *Server) ValidateOrder(ctx context.Context, r api.ValidateOrderRequestObject) (api.ValidateOrderResponseObject, error) {
	version, effective, err := s.Stacks.Preflight(ctx, actorOf(ctx), fromOrder(r.Body))
	inputs := map[string]api.EffectiveInput{}
	for name, in := range effective {
		inputs[name] = api.EffectiveInput{Value: in.Value, Sensitive: in.Sensitive, Source: api.InputSource(in.Source)}
	}
	return api.ValidateOrder200JSONResponse{Version: version, Inputs: inputs}, err
}

func fromOrder(o *api.Order) stack.Order {
	return stack.Order{
		Workspace: o.Workspace, Item: o.Item, Version: o.Version, Name: o.Name, Inputs: o.Inputs,
		ExternalRef: o.ExternalRef, TerraformWorkspace: o.TerraformWorkspace, Lifetime: o.Lifetime, Imports: fromImports(o.Imports),
		Shared: o.Shared, Form: o.InputFormat == api.InputFormatForm, Dependencies: o.Dependencies, Debug: o.Debug,
		Labels: label.Set(o.Labels), Owner: o.Owner, InputsFrom: o.InputsFrom,
	}
}

// fromImports keeps none apart from an empty list.
func fromImports(imports []api.Import) []module.Import {
	if imports == nil {
		return nil
	}
	return each(imports, func(i api.Import) module.Import { return module.Import(i) })
}

// GetStack implements GET /v1/stacks/{id}.
func (s *Server) GetStack(ctx context.Context, r api.GetStackRequestObject) (api.GetStackResponseObject, error) {
	found, err := s.Stacks.Get(ctx, actorOf(ctx), r.ID)
	return api.GetStack200JSONResponse{StackAnswerJSONResponse: s.stackAnswer(ctx, found)}, err
}

// EditStack implements PATCH /v1/stacks/{id}.
func (s *Server) EditStack(ctx context.Context, r api.EditStackRequestObject) (api.EditStackResponseObject, error) {
	b := r.Body
	edited, err := s.Stacks.Edit(ctx, actorOf(ctx), r.ID, stack.Edit{
		Protected: b.Protected, ExpiresAt: b.ExpiresAt, ExtendBy: b.ExtendBy, NeverExpires: b.NeverExpires, VisibleTo: b.VisibleTo,
		Name: b.Name, Owner: b.Owner, ExternalRef: b.ExternalRef, Workspace: b.Workspace, Labels: label.Edit{Set: label.Set(b.Labels), Unset: b.UnsetLabels},
	})
	return api.EditStack200JSONResponse{StackAnswerJSONResponse: s.stackAnswer(ctx, edited)}, err
}

// AbandonStack implements POST /v1/stacks/{id}/abandon.
func (s *Server) AbandonStack(ctx context.Context, r api.AbandonStackRequestObject) (api.AbandonStackResponseObject, error) {
	run, err := s.Stacks.Abandon(ctx, actorOf(ctx), r.ID)
	return api.AbandonStack200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// ListStacks implements GET /v1/stacks.
func (s *Server) ListStacks(ctx context.Context, r api.ListStacksRequestObject) (api.ListStacksResponseObject, error) {
	p := r.Params
	filter := stack.Filter{
		Workspace: orZero(p.Workspace), Item: orZero(p.Item), ExternalRef: orZero(p.ExternalRef), Ticket: orZero(p.Ticket), Name: orZero(p.Name),
		Live: orZero(p.Live), AwaitingApproval: orZero(p.AwaitingApproval), Outdated: orZero(p.Outdated),
		Search: orZero(p.Search), Owner: orZero(p.Owner), Labels: orZero(p.Label), ExpiresBefore: p.ExpiresBefore,
		Status: (*lifecycle.StackStatus)(p.Status), Drift: (*lifecycle.DriftStatus)(p.Drift),
	}
	list, err := s.Stacks.List(ctx, actorOf(ctx), filter, pageOf(p.Cursor, p.Limit))
	return api.ListStacks200JSONResponse{Items: each(list.Items, s.toStack), NextCursor: list.Next}, err
}

func (s *Server) stackAnswer(ctx context.Context, st stack.Stack) api.StackAnswerJSONResponse {
	noteRun(ctx, st.Run)
	return api.StackAnswerJSONResponse(s.toStack(st))
}

func (s *Server) toStack(st stack.Stack) api.Stack {
	return api.Stack{
		ID: st.ID, Name: st.Name, Workspace: st.Workspace, Item: st.Item, Version: st.Version, Inputs: st.Inputs,
		ExternalRef: st.ExternalRef, Owner: st.Owner, Labels: api.Labels(st.Labels), Status: api.StackStatus(st.Status), Run: toRun(st.Run),
		TerraformWorkspace: st.TerraformWorkspace, URL: s.PublicURL + "/stacks/" + st.ID, CreatedAt: st.CreatedAt,
		Protected: st.ProtectedBy != "", ProtectedBy: st.ProtectedBy, ExpiresAt: st.ExpiresAt, ExpiryHeld: st.ExpiryHeld,
		ParentID: st.ParentID, Shared: st.Shared, Retained: st.Retained, OutputsStale: st.OutputsStale,
		Dependencies: st.Dependencies, VisibleTo: st.VisibleTo, Outdated: len(st.OutdatedBy) > 0, OutdatedBy: st.OutdatedBy,
		Drift: api.Drift{Status: api.DriftStatus(st.Drift.Status), RunID: st.Drift.RunID, CheckedAt: st.Drift.At, NextCheckAt: st.Drift.DueAt},
	}
}
