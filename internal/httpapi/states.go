package httpapi

import (
	"bytes"
	"context"
	"net/http"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
)

// GetOutputs implements GET /v1/stacks/{id}/outputs.
func (s *Server) GetOutputs(ctx context.Context, r api.GetOutputsRequestObject) (api.GetOutputsResponseObject, error) {
	outputs, err := s.Stacks.Outputs(ctx, actorOf(ctx), r.ID, orZero(r.Params.Reveal))
	return api.GetOutputs200JSONResponse{Outputs: toValues(outputs.Values), Stale: outputs.Stale, Revealable: outputs.Revealable}, err
}

// GetState implements GET /v1/stacks/{id}/state.
func (s *Server) GetState(ctx context.Context, r api.GetStateRequestObject) (api.GetStateResponseObject, error) {
	file, err := s.Stacks.State(ctx, actorOf(ctx), r.ID, orZero(r.Params.Number))
	return stateFile(file), err
}

// GetRemoteState implements GET /v1/stacks/{id}/remote-state.
func (s *Server) GetRemoteState(ctx context.Context, r api.GetRemoteStateRequestObject) (api.GetRemoteStateResponseObject, error) {
	file, err := s.Stacks.RemoteState(ctx, actorOf(ctx), r.ID)
	return stateFile(file), err
}

// stateFile is sent byte for byte, where the generated answer would encode it anew.
type stateFile []byte

func (f stateFile) VisitGetStateResponse(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "application/json")
	_, err := w.Write(f)
	return err
}

func (f stateFile) VisitGetRemoteStateResponse(w http.ResponseWriter) error {
	return f.VisitGetStateResponse(w)
}

// ExportStack implements GET /v1/stacks/{id}/export.
func (s *Server) ExportStack(ctx context.Context, r api.ExportStackRequestObject) (api.ExportStackResponseObject, error) {
	archive, err := s.Stacks.Export(ctx, actorOf(ctx), r.ID)
	return api.ExportStack200ApplicationGzipResponse{Body: bytes.NewReader(archive), ContentLength: int64(len(archive))}, err
}

// ListStates implements GET /v1/stacks/{id}/states.
func (s *Server) ListStates(ctx context.Context, r api.ListStatesRequestObject) (api.ListStatesResponseObject, error) {
	list, err := s.Stacks.ListStates(ctx, actorOf(ctx), r.ID, pageOf(r.Params.Cursor, r.Params.Limit))
	versions := each(list.Items, func(v stack.StateVersion) api.StateVersion { return api.StateVersion(v) })
	return api.ListStates200JSONResponse{Items: versions, NextCursor: list.Next}, err
}

// RollBackState implements POST /v1/stacks/{id}/rollback.
func (s *Server) RollBackState(ctx context.Context, r api.RollBackStateRequestObject) (api.RollBackStateResponseObject, error) {
	run, err := s.Stacks.Rollback(ctx, actorOf(ctx), r.ID, r.Body.Number)
	return api.RollBackState200JSONResponse{RunAnswerJSONResponse: runAnswer(ctx, run)}, err
}

// ListStackResources implements GET /v1/stacks/{id}/resources.
func (s *Server) ListStackResources(ctx context.Context, r api.ListStackResourcesRequestObject) (api.ListStackResourcesResponseObject, error) {
	list, err := s.Stacks.ListResources(ctx, actorOf(ctx), stack.ResourceFilter{StackID: r.ID}, pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListStackResources200JSONResponse{Items: each(list.Items, toResource), NextCursor: list.Next}, err
}

// ListResources implements GET /v1/resources.
func (s *Server) ListResources(ctx context.Context, r api.ListResourcesRequestObject) (api.ListResourcesResponseObject, error) {
	p := r.Params
	filter := stack.ResourceFilter{Workspace: orZero(p.Workspace), Type: orZero(p.Type), Search: orZero(p.Search)}
	list, err := s.Stacks.ListResources(ctx, actorOf(ctx), filter, pageOf(p.Cursor, p.Limit))
	return api.ListResources200JSONResponse{Items: each(list.Items, toResource), NextCursor: list.Next}, err
}

func toResource(r record.Resource) api.Resource { return api.Resource(r) }
