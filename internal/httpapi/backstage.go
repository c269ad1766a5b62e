package httpapi

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/backstage"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
)

// ListBackstageEntities implements GET /v1/backstage/entities.
func (s *Server) ListBackstageEntities(ctx context.Context, r api.ListBackstageEntitiesRequestObject) (api.ListBackstageEntitiesResponseObject, error) {
	stacks, err := store.All(func(page store.Page) (store.List[stack.Stack], error) {
		return s.Stacks.List(ctx, actorOf(ctx), stack.Filter{Live: true, Workspace: orZero(r.Params.Workspace)}, page)
	})
	if err != nil {
		return nil, err
	}
	file, err := backstage.Entities(stacks, s.PublicURL)
	return api.ListBackstageEntities200ApplicationYamlResponse{Body: bytes.NewReader(file), ContentLength: int64(len(file))}, err
}

// GetBackstageTemplate implements GET /v1/catalog/{item}/versions/{version}/backstage.
func (s *Server) GetBackstageTemplate(ctx context.Context, r api.GetBackstageTemplateRequestObject) (api.GetBackstageTemplateResponseObject, error) {
	version, err := s.Catalog.Version(ctx, actorOf(ctx), r.Item, r.Version)
	if err != nil {
		return nil, err
	}
	offer := backstage.Offer{Item: version.Item, Version: version.Name, Schema: &version.Schema}
	if r.Params.Workspace != nil {
		w, err := s.Workspaces.Get(ctx, actorOf(ctx), access.View, *r.Params.Workspace)
		if err != nil {
			return nil, err
		}
		offer.Workspace = w.Name
		offer.Settled = slices.Collect(maps.Keys(w.Reveal().Variables))
		offer.Labels = w.Labels.Missing(nil)
	}
	file, err := backstage.Template(offer)
	return api.GetBackstageTemplate200ApplicationYamlResponse{Body: bytes.NewReader(file), ContentLength: int64(len(file))}, err
}
