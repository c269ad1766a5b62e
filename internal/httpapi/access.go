package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/tenant"
)

// CreateToken implements POST /v1/tokens.
func (s *Server) CreateToken(ctx context.Context, r api.CreateTokenRequestObject) (api.CreateTokenResponseObject, error) {
	b := r.Body
	token, err := s.Tenants.CreateToken(ctx, actorOf(ctx), tenant.TokenRequest{
		Name: b.Name, ExpiresAt: b.ExpiresAt, ActsOnBehalf: b.ActsOnBehalf, Preapproves: b.Preapproves, Roles: each(b.Roles, fromRole),
	})
	return api.CreateToken201JSONResponse(toToken(token)), err
}

// ListTokens implements GET /v1/tokens.
func (s *Server) ListTokens(ctx context.Context, r api.ListTokensRequestObject) (api.ListTokensResponseObject, error) {
	list, err := s.Tenants.ListTokens(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListTokens200JSONResponse{Items: each(list.Items, toToken), NextCursor: list.Next}, err
}

// RevokeToken implements DELETE /v1/tokens/{name}.
func (s *Server) RevokeToken(ctx context.Context, r api.RevokeTokenRequestObject) (api.RevokeTokenResponseObject, error) {
	token, err := s.Tenants.RevokeToken(ctx, actorOf(ctx), r.Name)
	return api.RevokeToken200JSONResponse(toToken(token)), err
}

// RotateToken implements POST /v1/tokens/{name}/rotate.
func (s *Server) RotateToken(ctx context.Context, r api.RotateTokenRequestObject) (api.RotateTokenResponseObject, error) {
	token, err := s.Tenants.RotateToken(ctx, actorOf(ctx), r.Name, orZero(r.Params.Overlap))
	return api.RotateToken200JSONResponse(toToken(token)), err
}

// CreateGrant implements POST /v1/grants.
func (s *Server) CreateGrant(ctx context.Context, r api.CreateGrantRequestObject) (api.CreateGrantResponseObject, error) {
	b := r.Body
	grant, err := s.Tenants.Grant(ctx, actorOf(ctx), b.Subject, fromRole(api.ScopedRole{Role: b.Role, Workspace: b.Workspace, OwnStacks: b.OwnStacks}))
	return api.CreateGrant201JSONResponse(toGrant(grant)), err
}

// ListGrants implements GET /v1/grants.
func (s *Server) ListGrants(ctx context.Context, r api.ListGrantsRequestObject) (api.ListGrantsResponseObject, error) {
	list, err := s.Tenants.ListGrants(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListGrants200JSONResponse{Items: each(list.Items, toGrant), NextCursor: list.Next}, err
}

// DeleteGrant implements DELETE /v1/grants/{id}.
func (s *Server) DeleteGrant(ctx context.Context, r api.DeleteGrantRequestObject) (api.DeleteGrantResponseObject, error) {
	grant, err := s.Tenants.DeleteGrant(ctx, actorOf(ctx), r.ID)
	return api.DeleteGrant200JSONResponse(toGrant(grant)), err
}

// CreateSignInLink implements POST /v1/sign-in-links.
func (s *Server) CreateSignInLink(ctx context.Context, _ api.CreateSignInLinkRequestObject) (api.CreateSignInLinkResponseObject, error) {
	code, err := s.Tenants.NewLink(ctx, actorOf(ctx))
	return api.CreateSignInLink201JSONResponse{URL: s.PublicURL + "/sign-in/link?code=" + code}, err
}

// SetIdentityProvider implements PUT /v1/oidc.
func (s *Server) SetIdentityProvider(ctx context.Context, r api.SetIdentityProviderRequestObject) (api.SetIdentityProviderResponseObject, error) {
	provider, err := s.Tenants.SetIdentityProvider(ctx, actorOf(ctx), tenant.IdentityProvider{
		Issuer:         r.Body.Issuer,
		Audience:       r.Body.Audience,
		ClientSecret:   r.Body.ClientSecret,
		UserClaim:      r.Body.UserClaim,
		GroupsClaim:    r.Body.GroupsClaim,
		APIIssuers:     r.Body.APIIssuers,
		APIAudiences:   r.Body.APIAudiences,
		RequiredClaims: r.Body.RequiredClaims,
	})
	return api.SetIdentityProvider200JSONResponse(s.toProvider(provider)), err
}

// GetIdentityProvider implements GET /v1/oidc.
func (s *Server) GetIdentityProvider(ctx context.Context, _ api.GetIdentityProviderRequestObject) (api.GetIdentityProviderResponseObject, error) {
	provider, err := s.Tenants.IdentityProvider(ctx, actorOf(ctx))
	return api.GetIdentityProvider200JSONResponse(s.toProvider(provider)), err
}

// DeleteIdentityProvider implements DELETE /v1/oidc.
func (s *Server) DeleteIdentityProvider(ctx context.Context, _ api.DeleteIdentityProviderRequestObject) (api.DeleteIdentityProviderResponseObject, error) {
	provider, err := s.Tenants.DeleteIdentityProvider(ctx, actorOf(ctx))
	return api.DeleteIdentityProvider200JSONResponse(s.toProvider(provider)), err
}

// ListAudit implements GET /v1/audit.
func (s *Server) ListAudit(ctx context.Context, r api.ListAuditRequestObject) (api.ListAuditResponseObject, error) {
	p := r.Params
	list, err := s.Tenants.ListAudit(ctx, actorOf(ctx), tenant.AuditFilter{
		Actor: orZero(p.Actor), OnBehalfOf: orZero(p.OnBehalfOf), Action: orZero(p.Action), Object: orZero(p.Object), Workspace: orZero(p.Workspace), Since: p.Since, Until: p.Until,
	}, pageOf(p.Cursor, p.Limit))
	return api.ListAudit200JSONResponse{Items: each(list.Items, toAuditEntry), NextCursor: list.Next}, err
}

func toAuditEntry(e tenant.AuditEntry) api.AuditEntry {
	return api.AuditEntry{
		ID: e.ID, CreatedAt: e.CreatedAt, Actor: e.Actor, OnBehalfOf: e.OnBehalfOf, Action: e.Action, Details: e.Details,
		Object: e.Object, ObjectName: e.ObjectName, Workspace: e.Workspace, RunStatus: api.RunStatus(e.RunStatus),
	}
}

func toRole(r tenant.ScopedRole) api.ScopedRole {
	return api.ScopedRole{Role: api.Role(r.Role), Workspace: r.Workspace, OwnStacks: r.OwnStacks}
}

func fromRole(r api.ScopedRole) tenant.ScopedRole {
	return tenant.ScopedRole{Role: access.Role(r.Role), Workspace: r.Workspace, OwnStacks: r.OwnStacks}
}

func toToken(t tenant.Token) api.Token {
	return api.Token{
		Name: t.Name, Token: t.Secret, ActsOnBehalf: t.ActsOnBehalf, Preapproves: t.Preapproves,
		CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, LastUsedAt: t.LastUsedAt, RevokedAt: t.RevokedAt,
		Roles: each(t.Roles, toRole), Replaced: t.Replaced,
	}
}

func toGrant(g tenant.Grant) api.Grant {
	return api.Grant{ID: g.ID, Subject: g.Subject, Role: api.Role(g.Role), Workspace: g.Workspace, OwnStacks: g.OwnStacks, CreatedAt: g.CreatedAt}
}

func (s *Server) toProvider(p tenant.IdentityProvider) api.IdentityProvider {
	return api.IdentityProvider{
		Issuer:         p.Issuer,
		Audience:       p.Audience,
		UserClaim:      p.UserClaim,
		GroupsClaim:    p.GroupsClaim,
		APIIssuers:     p.APIIssuers,
		APIAudiences:   p.APIAudiences,
		RequiredClaims: p.RequiredClaims,
		RedirectURI:    s.PublicURL + p.CallbackPath,
	}
}

// StartLogin implements POST /v1/logins.
func (s *Server) StartLogin(ctx context.Context, _ api.StartLoginRequestObject) (api.StartLoginResponseObject, error) {
	client := clientOf(ctx)
	if wait := s.logins.Take(networkOf(client)); wait > 0 {
		return nil, edge.TooFast(wait, "logins from this address")
	}
	login, err := s.Tenants.StartLogin(ctx, client.String())
	return api.StartLogin201JSONResponse{Token: login.Token, Code: login.Code, URL: s.PublicURL + "/login", ExpiresAt: login.ExpiresAt}, err
}
