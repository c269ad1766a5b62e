package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/tenant"
)

// CreateTenant implements POST /v1/tenants.
func (s *Server) CreateTenant(ctx context.Context, r api.CreateTenantRequestObject) (api.CreateTenantResponseObject, error) {
	token, err := s.Tenants.Create(ctx, actorOf(ctx), r.Body.Name)
	return api.CreateTenant201JSONResponse{Name: r.Body.Name, Token: token}, err
}

// UpdateTenant implements PATCH /v1/tenants/{tenant}.
func (s *Server) UpdateTenant(ctx context.Context, r api.UpdateTenantRequestObject) (api.UpdateTenantResponseObject, error) {
	b := r.Body
	limits, err := s.Tenants.Limit(ctx, actorOf(ctx), r.Tenant, limitChange(b.MaxConcurrentRuns, b.MaxStacks, b.MaxStacksPerRequester))
	return api.UpdateTenant200JSONResponse{
		Name: r.Tenant, MaxConcurrentRuns: limits.ConcurrentRuns, MaxStacks: limits.Stacks, MaxStacksPerRequester: limits.StacksPerRequester,
	}, err
}

func limitChange(runs, stacks, perRequester *int32) tenant.LimitChange {
	return tenant.LimitChange{ConcurrentRuns: runs, Stacks: stacks, StacksPerRequester: perRequester}
}
