package httpapi

import (
	"bytes"
	"context"
	"net/http"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/stack"
)

// OrderStack implements POST /v1/stacks.
func (s *Server) OrderStack(ctx context.Context, r api.OrderStackRequestObject) (api.OrderStackResponseObject, error) {
	ordered, err := s.Stacks.Order(ctx, actorOf(ctx), fromOrder(r.Body), orZero(r.Params.IdempotencyKey))
	return api.OrderStack202JSONResponse{StackAnswerJSONResponse: api.StackAnswerJSONResponse(s.toStack(ordered))}, err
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
		ExternalRef: o.ExternalRef, TerraformWorkspace: o.TerraformWorkspace,
	}
}

// GetStack implements GET /v1/stacks/{id}.
func (s *Server) GetStack(ctx context.Context, r api.GetStackRequestObject) (api.GetStackResponseObject, error) {
	found, err := s.Stacks.Get(ctx, actorOf(ctx), r.ID)
	return api.GetStack200JSONResponse{StackAnswerJSONResponse: api.StackAnswerJSONResponse(s.toStack(found))}, err
}

// ListStacks implements GET /v1/stacks.
func (s *Server) ListStacks(ctx context.Context, r api.ListStacksRequestObject) (api.ListStacksResponseObject, error) {
	p := r.Params
	filter := stack.Filter{Workspace: orZero(p.Workspace), Item: orZero(p.Item), Status: (*stack.Status)(p.Status), ExternalRef: orZero(p.ExternalRef)}
	list, err := s.Stacks.List(ctx, actorOf(ctx), filter, pageOf(p.Cursor, p.Limit))
	return api.ListStacks200JSONResponse{Items: each(list.Items, s.toStack), NextCursor: list.Next}, err
}

// GetOutputs implements GET /v1/stacks/{id}/outputs.
func (s *Server) GetOutputs(ctx context.Context, r api.GetOutputsRequestObject) (api.GetOutputsResponseObject, error) {
	outputs, err := s.Stacks.Outputs(ctx, actorOf(ctx), r.ID, orZero(r.Params.Reveal))
	return api.GetOutputs200JSONResponse{Outputs: toValues(outputs)}, err
}

// GetState implements GET /v1/stacks/{id}/state.
func (s *Server) GetState(ctx context.Context, r api.GetStateRequestObject) (api.GetStateResponseObject, error) {
	file, err := s.Stacks.State(ctx, actorOf(ctx), r.ID, orZero(r.Params.Number))
	return stateFile(file), err
}

// stateFile is sent byte for byte, where the generated answer would encode it anew.
type stateFile []byte

func (f stateFile) VisitGetStateResponse(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "application/json")
	_, err := w.Write(f)
	return err
}

// ExportStack implements GET /v1/stacks/{id}/export.
func (s *Server) ExportStack(ctx context.Context, r api.ExportStackRequestObject) (api.ExportStackResponseObject, error) {
	files, err := s.Stacks.Export(ctx, actorOf(ctx), r.ID)
	if err != nil {
		return nil, err
	}
	archive, err := files.TarGz()
	return api.ExportStack200ApplicationGzipResponse{Body: bytes.NewReader(archive), ContentLength: int64(len(archive))}, err
}

// ListStates implements GET /v1/stacks/{id}/states.
func (s *Server) ListStates(ctx context.Context, r api.ListStatesRequestObject) (api.ListStatesResponseObject, error) {
	list, err := s.Stacks.ListStates(ctx, actorOf(ctx), r.ID, pageOf(r.Params.Cursor, r.Params.Limit))
	versions := each(list.Items, func(v stack.StateVersion) api.StateVersion { return api.StateVersion(v) })
	return api.ListStates200JSONResponse{Items: versions, NextCursor: list.Next}, err
}

func (s *Server) toStack(st stack.Stack) api.Stack {
	return api.Stack{
		ID: st.ID, Name: st.Name, Workspace: st.Workspace, Item: st.Item, Version: st.Version, Inputs: st.Inputs,
		ExternalRef: st.ExternalRef, Owner: st.Owner, Status: api.StackStatus(st.Status), Run: toRun(st.Run),
		TerraformWorkspace: st.TerraformWorkspace, URL: s.PublicURL + "/v1/stacks/" + st.ID, CreatedAt: st.CreatedAt,
	}
}
