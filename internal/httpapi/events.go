package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/event"
)

// ListEvents implements GET /v1/events.
func (s *Server) ListEvents(ctx context.Context, r api.ListEventsRequestObject) (api.ListEventsResponseObject, error) {
	list, err := s.Events.Read(ctx, actorOf(ctx), pageOf(r.Params.Cursor, r.Params.Limit))
	return api.ListEvents200JSONResponse{Items: each(list.Items, event.Event.Public), NextCursor: list.Next}, err
}
