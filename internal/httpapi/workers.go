package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/pool"
)

// ListWorkers implements GET /v1/workers.
func (s *Server) ListWorkers(ctx context.Context, r api.ListWorkersRequestObject) (api.ListWorkersResponseObject, error) {
	list, err := s.Workers.List(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListWorkers200JSONResponse{Items: each(list.Items, toWorker), NextCursor: list.Next}, err
}

// BindPool implements PUT /v1/pools/{pool}.
func (s *Server) BindPool(ctx context.Context, r api.BindPoolRequestObject) (api.BindPoolResponseObject, error) {
	binding := pool.Binding{Name: r.Pool, Tenants: r.Body.Tenants}
	return api.BindPool200JSONResponse(binding), s.Workers.Bind(ctx, actorOf(ctx), binding)
}

// ListPools implements GET /v1/pools.
func (s *Server) ListPools(ctx context.Context, r api.ListPoolsRequestObject) (api.ListPoolsResponseObject, error) {
	list, err := s.Workers.Bindings(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListPools200JSONResponse{Items: each(list.Items, func(b pool.Binding) api.Pool { return api.Pool(b) }), NextCursor: list.Next}, err
}

func toWorker(w pool.Worker) api.Worker {
	return api.Worker{
		ID: w.ID, Host: w.Host, Pool: w.Pool, Status: api.WorkerStatus(w.Status), Engines: w.Engines, Sandbox: w.Guards,
		Slots: w.Slots, Busy: w.Busy, Runs: w.Runs, StartedAt: w.StartedAt, SeenAt: w.SeenAt,
	}
}
