package httpapi

import (
	"cmp"
	"context"
	"io"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/source"
)

// PutSource implements PUT /v1/sources/{name}.
func (s *Server) PutSource(ctx context.Context, r api.PutSourceRequestObject) (api.PutSourceResponseObject, error) {
	b := r.Body
	saved, err := s.Sources.Put(ctx, actorOf(ctx), source.Source{Name: r.Name, Prefix: b.URLPrefix, Secrets: source.Secrets{
		Username: b.Username, Password: b.Password, Token: b.Token, SSHKey: b.SSHKey, HostKey: b.HostKey,
		CACertificate: b.CaCertificate, HookSecret: b.HookSecret,
	}})
	return api.PutSource200JSONResponse{SourceAnswerJSONResponse: api.SourceAnswerJSONResponse(s.toSource(ctx, saved))}, err
}

// DeleteSource implements DELETE /v1/sources/{name}.
func (s *Server) DeleteSource(ctx context.Context, r api.DeleteSourceRequestObject) (api.DeleteSourceResponseObject, error) {
	deleted, err := s.Sources.Delete(ctx, actorOf(ctx), r.Name)
	return api.DeleteSource200JSONResponse{SourceAnswerJSONResponse: api.SourceAnswerJSONResponse(s.toSource(ctx, deleted))}, err
}

// ListSources implements GET /v1/sources.
func (s *Server) ListSources(ctx context.Context, _ api.ListSourcesRequestObject) (api.ListSourcesResponseObject, error) {
	list, err := s.Sources.List(ctx, actorOf(ctx))
	return api.ListSources200JSONResponse{Items: each(list, func(each source.Source) api.Source { return s.toSource(ctx, each) })}, err
}

// ReceivePush implements POST /v1/hooks/{tenant_id}/{name}.
func (s *Server) ReceivePush(ctx context.Context, r api.ReceivePushRequestObject) (api.ReceivePushResponseObject, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	p := r.Params
	return api.ReceivePush204Response{}, s.Catalog.NotePush(ctx, source.Push{
		TenantID:  r.TenantID,
		Source:    r.Name,
		Signature: cmp.Or(orZero(p.XHubSignature256), orZero(p.XGiteaSignature), orZero(p.XHubSignature)),
		Secret:    cmp.Or(orZero(p.XGitlabToken), source.BasicPassword(orZero(p.Authorization))),
		Body:      body,
	})
}

func (s *Server) toSource(ctx context.Context, from source.Source) api.Source {
	to := api.Source{Name: from.Name, URLPrefix: from.Prefix, Username: from.Secrets.Username, Has: from.Secrets.Names(), UpdatedAt: from.UpdatedAt}
	if from.Secrets.HookSecret != "" {
		to.HookURL = s.PublicURL + source.HookPath(actorOf(ctx).TenantID, from.Name)
	}
	return to
}
