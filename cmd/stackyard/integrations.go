package main

import (
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/servicenow"
	"github.com/stackyard/stackyard/internal/webhook"
)

// integrations are the services that call other systems. The processes that serve the API run them.
type integrations struct {
	outbox     *outbox.Service
	webhooks   *webhook.Service
	serviceNow *servicenow.Service
}

func (s *settings) integrate(all services) (i integrations) {
	s.delivery.Guard = s.guard
	i.outbox = outbox.NewService(all.DB, all.Keys, s.delivery)
	i.webhooks = webhook.NewService(i.outbox)
	i.serviceNow = &servicenow.Service{DB: all.DB, Outbox: i.outbox, Catalog: all.Catalog, Workspaces: all.Workspaces, Stacks: all.Stacks}
	i.outbox.Use(outbox.Webhook, i.webhooks)
	i.outbox.Use(outbox.ServiceNow, i.serviceNow)
	return i
}
