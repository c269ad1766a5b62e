package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
)

// CreateTenant implements POST /v1/tenants.
func (s *Server) CreateTenant(ctx context.Context, r api.CreateTenantRequestObject) (api.CreateTenantResponseObject, error) {
	token, err := s.Tenants.Create(ctx, actorOf(ctx), r.Body.Name)
	return api.CreateTenant201JSONResponse{Name: r.Body.Name, Token: token}, err
}

// UpdateTenant implements PATCH /v1/tenants/{tenant}.
func (s *Server) UpdateTenant(ctx context.Context, r api.UpdateTenantRequestObject) (api.UpdateTenantResponseObject, error) {
	err := s.Tenants.Limit(ctx, actorOf(ctx), r.Tenant, r.Body.MaxConcurrentRuns)
	return api.UpdateTenant200JSONResponse{Name: r.Tenant, MaxConcurrentRuns: r.Body.MaxConcurrentRuns}, err
}
