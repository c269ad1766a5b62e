package httpapi

import (
	"context"
	"encoding/json"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/issuer"
	"github.com/stackyard/stackyard/internal/workspace"
)

// GetIssuer implements GET /v1/issuer.
func (s *Server) GetIssuer(ctx context.Context, _ api.GetIssuerRequestObject) (api.GetIssuerResponseObject, error) {
	found, err := s.Issuer.Get(ctx, actorOf(ctx))
	return api.GetIssuer200JSONResponse{IssuerAnswerJSONResponse: issuerAnswer(found)}, err
}

// RotateIssuerKey implements POST /v1/issuer/rotate.
func (s *Server) RotateIssuerKey(ctx context.Context, r api.RotateIssuerKeyRequestObject) (api.RotateIssuerKeyResponseObject, error) {
	rotated, err := s.Issuer.Rotate(ctx, actorOf(ctx), orZero(r.Params.Revoke))
	return api.RotateIssuerKey200JSONResponse{IssuerAnswerJSONResponse: issuerAnswer(rotated)}, err
}

func issuerAnswer(i issuer.Issuer) api.IssuerAnswerJSONResponse {
	keys := each(i.Keys, func(key issuer.Key) api.SigningKey {
		return api.SigningKey{ID: key.ID, Stage: string(key.Stage), CreatedAt: key.CreatedAt}
	})
	return api.IssuerAnswerJSONResponse{URL: i.URL, Keys: keys}
}

// DiscoverIssuer implements GET /v1/issuers/{tenant_id}/.well-known/openid-configuration.
func (s *Server) DiscoverIssuer(ctx context.Context, r api.DiscoverIssuerRequestObject) (api.DiscoverIssuerResponseObject, error) {
	found, err := s.Issuer.Public(ctx, r.TenantID)
	return api.DiscoverIssuer200JSONResponse{
		Issuer:                           found.URL,
		JwksURI:                          found.URL + "/jwks",
		ResponseTypesSupported:           []string{"id_token"},
		SubjectTypesSupported:            []string{"public"},
		IDTokenSigningAlgValuesSupported: []string{string(issuer.Algorithm)},
		ScopesSupported:                  []string{"openid"},
		ClaimsSupported:                  credential.ClaimNames,
	}, err
}

// GetIssuerKeys implements GET /v1/issuers/{tenant_id}/jwks.
func (s *Server) GetIssuerKeys(ctx context.Context, r api.GetIssuerKeysRequestObject) (api.GetIssuerKeysResponseObject, error) {
	found, err := s.Issuer.Public(ctx, r.TenantID)
	return api.GetIssuerKeys200JSONResponse{Keys: each(found.Keys, func(key issuer.Key) json.RawMessage { return key.JWK })}, err
}

// GetWorkspaceTrust implements GET /v1/workspaces/{workspace}/trust.
func (s *Server) GetWorkspaceTrust(ctx context.Context, r api.GetWorkspaceTrustRequestObject) (api.GetWorkspaceTrustResponseObject, error) {
	actor := actorOf(ctx)
	w, err := s.Workspaces.Get(ctx, actor, access.View, r.Workspace)
	if err != nil {
		return nil, err
	}
	url, err := s.Issuer.URL(ctx, actor.TenantID)
	if err != nil {
		return nil, err
	}
	trusts, err := w.Trusts(url)
	items := each(trusts, func(t workspace.Trust) api.Trust {
		return api.Trust{Name: t.Name, Kind: api.CredentialKind(t.Credential.Kind), Audience: t.Credential.TokenAudience(), Terraform: t.Terraform}
	})
	return api.GetWorkspaceTrust200JSONResponse{Issuer: url, WorkspaceID: w.ID, Items: items, Warnings: w.TrustWarnings(url)}, err
}

func toCredentials(credentials credential.Set) api.DynamicCredentials {
	converted := api.DynamicCredentials{}
	for name, c := range credentials {
		converted[name] = api.DynamicCredential{
			Kind: api.CredentialKind(c.Kind), Audience: c.Audience, Role: c.Role, PlanRole: c.PlanRole,
			ClientID: c.ClientID, PlanClientID: c.PlanClientID, TenantID: c.TenantID,
			Provider: c.Provider, ServiceAccount: c.ServiceAccount, PlanServiceAccount: c.PlanServiceAccount,
			Address: c.Address, Mount: c.Mount, Namespace: c.Namespace, CaCertificate: c.CACertificate, Env: c.Env,
		}
	}
	return converted
}

func fromCredentials(credentials api.DynamicCredentials) credential.Set {
	converted := credential.Set{}
	for name, c := range credentials {
		converted[name] = credential.Credential{
			Kind: credential.Kind(c.Kind), Audience: c.Audience, Role: c.Role, PlanRole: c.PlanRole,
			ClientID: c.ClientID, PlanClientID: c.PlanClientID, TenantID: c.TenantID,
			Provider: c.Provider, ServiceAccount: c.ServiceAccount, PlanServiceAccount: c.PlanServiceAccount,
			Address: c.Address, Mount: c.Mount, Namespace: c.Namespace, CACertificate: c.CaCertificate, Env: c.Env,
		}
	}
	return converted
}
