package portal

import (
	"cmp"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/webhook"
)

func (s *Server) noticesPage(v *visit) (view, error) {
	webhooks, webhooksErr := s.Webhooks.List(v.Context(), v.actor)
	contacts, err := s.Tenants.ListContacts(v.Context(), v.actor, v.page())
	return noticesView(v, webhooks, contacts), cmp.Or(webhooksErr, err)
}

func (s *Server) changeWebhook(v *visit) (_ string, err error) {
	ctx, name := v.Context(), v.text("name")
	switch do := v.text("do"); do {
	case "delete":
		_, err = s.Webhooks.Delete(ctx, v.actor, name)
	case "pause", "resume":
		_, err = s.Webhooks.Update(ctx, v.actor, name, webhook.Change{Paused: new(do == "pause")})
	case "test":
		return s.testWebhook(v, name)
	default:
		change := webhook.Change{URL: v.text("url"), Format: webhook.Format(v.text("format")), Events: new(v.names("events")), Workspace: new(v.text("workspace"))}
		var created webhook.Webhook
		created, err = s.Webhooks.Create(ctx, v.actor, name, change)
		if err == nil && created.Format == webhook.Standard {
			v.issued = issued{what: "the signing secret of " + name, secret: created.Secret}
			return "", nil
		}
	}
	return "/admin/notices?saved", err
}

func (s *Server) testWebhook(v *visit, name string) (string, error) {
	delivery, err := s.Webhooks.Test(v.Context(), v.actor, name)
	if err == nil && delivery.Status != outbox.Delivered {
		err = fault.New(fault.Invalid, "The test did not arrive: %s.", delivery.Attempts[0].Error)
	}
	return "/admin/notices?arrived", err
}

func (s *Server) changeContact(v *visit) (_ string, err error) {
	if v.checked("delete") {
		_, err = s.Tenants.DeleteContact(v.Context(), v.actor, v.text("delete"))
	} else {
		_, err = s.Tenants.SetContact(v.Context(), v.actor, v.text("subject"), v.text("email"))
	}
	return "/admin/notices?saved", err
}
