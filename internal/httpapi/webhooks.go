package httpapi

import (
	"context"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/webhook"
)

// CreateWebhook implements POST /v1/webhooks.
func (s *Server) CreateWebhook(ctx context.Context, r api.CreateWebhookRequestObject) (api.CreateWebhookResponseObject, error) {
	b := r.Body
	created, err := s.Webhooks.Create(ctx, actorOf(ctx), b.Name, webhook.Change{URL: b.URL, Events: b.Events, Workspace: b.Workspace, Format: webhook.Format(b.Format)})
	return api.CreateWebhook201JSONResponse(toWebhook(created)), err
}

func toWebhook(w webhook.Webhook) api.Webhook {
	return api.Webhook{
		Name: w.Name, URL: w.URL, Format: api.WebhookFormat(w.Format), Events: w.Events, Workspace: w.Workspace, Paused: w.Paused, Secret: w.Secret, CreatedAt: w.CreatedAt,
	}
}

// ListWebhooks implements GET /v1/webhooks.
func (s *Server) ListWebhooks(ctx context.Context, _ api.ListWebhooksRequestObject) (api.ListWebhooksResponseObject, error) {
	list, err := s.Webhooks.List(ctx, actorOf(ctx))
	return api.ListWebhooks200JSONResponse{Items: each(list, toWebhook)}, err
}

// UpdateWebhook implements PATCH /v1/webhooks/{name}.
func (s *Server) UpdateWebhook(ctx context.Context, r api.UpdateWebhookRequestObject) (api.UpdateWebhookResponseObject, error) {
	b := r.Body
	change := webhook.Change{URL: b.URL, Events: b.Events, Workspace: b.Workspace, Paused: b.Paused, Format: webhook.Format(b.Format)}
	updated, err := s.Webhooks.Update(ctx, actorOf(ctx), r.Name, change)
	return api.UpdateWebhook200JSONResponse(toWebhook(updated)), err
}

// DeleteWebhook implements DELETE /v1/webhooks/{name}.
func (s *Server) DeleteWebhook(ctx context.Context, r api.DeleteWebhookRequestObject) (api.DeleteWebhookResponseObject, error) {
	deleted, err := s.Webhooks.Delete(ctx, actorOf(ctx), r.Name)
	return api.DeleteWebhook200JSONResponse(toWebhook(deleted)), err
}

// RotateWebhookSecret implements POST /v1/webhooks/{name}/rotate.
func (s *Server) RotateWebhookSecret(ctx context.Context, r api.RotateWebhookSecretRequestObject) (api.RotateWebhookSecretResponseObject, error) {
	rotated, err := s.Webhooks.Rotate(ctx, actorOf(ctx), r.Name, orZero(r.Params.Grace))
	return api.RotateWebhookSecret200JSONResponse(toWebhook(rotated)), err
}

// TestWebhook implements POST /v1/webhooks/{name}/test.
func (s *Server) TestWebhook(ctx context.Context, r api.TestWebhookRequestObject) (api.TestWebhookResponseObject, error) {
	delivery, err := s.Webhooks.Test(ctx, actorOf(ctx), r.Name)
	return api.TestWebhook200JSONResponse(toDelivery(delivery)), err
}

// ListDeliveries implements GET /v1/deliveries.
func (s *Server) ListDeliveries(ctx context.Context, r api.ListDeliveriesRequestObject) (api.ListDeliveriesResponseObject, error) {
	p := r.Params
	list, err := s.Outbox.Deliveries(ctx, actorOf(ctx), outbox.Filter{Receiver: orZero(p.Receiver), Status: (*outbox.Status)(p.Status)}, pageOf(p.Cursor, p.Limit))
	return api.ListDeliveries200JSONResponse{Items: each(list.Items, toDelivery), NextCursor: list.Next}, err
}

// Redeliver implements POST /v1/deliveries/{id}/redeliver.
func (s *Server) Redeliver(ctx context.Context, r api.RedeliverRequestObject) (api.RedeliverResponseObject, error) {
	delivery, err := s.Outbox.Redeliver(ctx, actorOf(ctx), r.ID)
	return api.Redeliver200JSONResponse(toDelivery(delivery)), err
}

func toDelivery(d outbox.Delivery) api.Delivery {
	return api.Delivery{
		ID: d.ID, Receiver: d.Receiver, TicketSysID: d.Lane, EventID: d.EventID, EventType: d.EventType, Status: api.DeliveryStatus(d.Status),
		Attempts: each(d.Attempts, func(a outbox.Attempt) api.DeliveryAttempt { return api.DeliveryAttempt(a) }), NextAttemptAt: d.DueAt, CreatedAt: d.CreatedAt,
	}
}
