package main

import (
	"errors"
	"fmt"
	netmail "net/mail"

	"github.com/stackyard/stackyard/internal/mail"
	"github.com/stackyard/stackyard/internal/notice"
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

func (s *settings) integrate(all services, publicURL string) (i integrations) {
	s.delivery.Guard = s.guard
	i.outbox = outbox.NewService(all.DB, all.Keys, s.delivery)
	notices := &notice.Writer{DB: all.DB, Stacks: all.Stacks, PublicURL: publicURL}
	i.webhooks = webhook.NewService(i.outbox, notices)
	i.serviceNow = &servicenow.Service{DB: all.DB, Outbox: i.outbox, Catalog: all.Catalog, Workspaces: all.Workspaces, Stacks: all.Stacks}
	i.outbox.Use(outbox.Webhook, i.webhooks)
	i.outbox.Use(outbox.ServiceNow, i.serviceNow)
	if s.mail != nil {
		s.mail.Notices = notices
		i.outbox.Use(outbox.Mail, s.mail)
	}
	return i
}

func (s *settings) settleMail() error {
	if s.smtpURL == "" && s.mailFrom == "" {
		return nil
	}
	server, err := mail.ParseServer(s.smtpURL, s.guard.Roots())
	if err != nil {
		return fmt.Errorf("--smtp-url %w", err)
	}
	from, err := netmail.ParseAddress(s.mailFrom)
	if err != nil {
		return errors.New(`--mail-from must be an address, such as "Stackyard <stackyard@example.com>"`)
	}
	s.mail = &mail.Channel{Server: server, From: from}
	return nil
}
