package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/stack"
)

// ListClaims implements GET /v1/stacks/{id}/claims.
func (s *Server) ListClaims(ctx context.Context, r api.ListClaimsRequestObject) (api.ListClaimsResponseObject, error) {
	list, err := s.claimsAfter(ctx, r.ID, nil)
	return api.ListClaims200JSONResponse(list), err
}

// ReleaseClaim implements DELETE /v1/stacks/{id}/claims.
func (s *Server) ReleaseClaim(ctx context.Context, r api.ReleaseClaimRequestObject) (api.ReleaseClaimResponseObject, error) {
	list, err := s.claimsAfter(ctx, r.ID, s.Stacks.ReleaseClaim(ctx, actorOf(ctx), r.ID, r.Params.Address))
	return api.ReleaseClaim200JSONResponse(list), err
}

// OverrideClaim implements POST /v1/stacks/{id}/overrides.
func (s *Server) OverrideClaim(ctx context.Context, r api.OverrideClaimRequestObject) (api.OverrideClaimResponseObject, error) {
	list, err := s.claimsAfter(ctx, r.ID, s.Stacks.Override(ctx, actorOf(ctx), r.ID, stack.Override(*r.Body)))
	return api.OverrideClaim200JSONResponse(list), err
}

// WithdrawOverride implements DELETE /v1/stacks/{id}/overrides.
func (s *Server) WithdrawOverride(ctx context.Context, r api.WithdrawOverrideRequestObject) (api.WithdrawOverrideResponseObject, error) {
	list, err := s.claimsAfter(ctx, r.ID, s.Stacks.WithdrawOverride(ctx, actorOf(ctx), r.ID, stack.Override(r.Params)))
	return api.WithdrawOverride200JSONResponse(list), err
}

// claimsAfter returns a stack's claims, unless the change that came before has failed.
func (s *Server) claimsAfter(ctx context.Context, stackID string, changeErr error) (api.ClaimList, error) {
	if changeErr != nil {
		return api.ClaimList{}, changeErr
	}
	claims, overrides, err := s.Stacks.Claims(ctx, actorOf(ctx), stackID)
	return api.ClaimList{
		Items:     each(claims, func(c stack.Claim) api.Claim { return api.Claim(c) }),
		Overrides: each(overrides, func(o stack.Override) api.Override { return api.Override(o) }),
	}, err
}
