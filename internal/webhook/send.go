package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/notice"
	"github.com/stackyard/stackyard/internal/outbox"
)

// Compose implements outbox.Channel.
func (s *Service) Compose(ctx context.Context, to outbox.Receiver, e event.Event) ([]outbox.Message, error) {
	if !outbox.Settings[settings](to).wants(e) {
		return nil, nil
	}
	m, err := s.message(ctx, to, e)
	return []outbox.Message{m}, err
}

func (s settings) wants(e event.Event) bool {
	isForPeople := s.Format == Slack || s.Format == Teams
	switch {
	case s.Workspace != "" && !slices.Contains(strings.Split(e.Data["workspace"], ","), s.Workspace):
		return false
	case isForPeople && notice.IsPart(e):
		return false
	case len(s.Events) == 0:
		return !isForPeople || notice.IsNews(e)
	}
	return slices.ContainsFunc(s.Events, func(pattern string) bool {
		family, isFamily := strings.CutSuffix(pattern, "*")
		return pattern == e.Type || isFamily && strings.HasPrefix(e.Type, family)
	})
}

func (s *Service) message(ctx context.Context, to outbox.Receiver, e event.Event) (m outbox.Message, err error) {
	format := outbox.Settings[settings](to).Format
	if format != Slack && format != Teams {
		m.Body, err = json.Marshal(api.WebhookPayload{Type: e.Type, Timestamp: e.CreatedAt.UTC(), Data: e.Public()})
		return m, err
	}
	n, err := s.notices.Write(ctx, to.TenantID, e)
	if err != nil {
		return m, err
	}
	if format == Slack {
		m.Body, err = n.Slack()
	} else {
		m.Body, err = n.Teams()
	}
	return m, err
}

// Send implements outbox.Channel.
func (s *Service) Send(ctx context.Context, to outbox.Receiver, p outbox.Parcel) error {
	settings, now := outbox.Settings[settings](to), time.Now()
	signatures, err := settings.sign(p, now)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, settings.URL, bytes.NewReader(p.Body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Stackyard")
	request.Header.Set(standard.HeaderWebhookID, p.ID)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standard.HeaderWebhookSignature, strings.Join(signatures, " "))
	response, err := s.outbox.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	refusal := outbox.Refuse(response)
	if refusal.Gone = response.StatusCode == http.StatusGone; refusal.Gone {
		refusal.Why += ", so the webhook is paused"
	}
	return refusal
}

func (s settings) sign(p outbox.Parcel, now time.Time) (signatures []string, err error) {
	secrets := []string{s.Secret}
	if now.Before(s.FormerUntil) {
		secrets = append(secrets, s.Former)
	}
	for _, secret := range secrets {
		signer, err := standard.NewWebhook(secret)
		if err != nil {
			return nil, err
		}
		signature, err := signer.Sign(p.ID, now, p.Body)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	return signatures, nil
}

// Test posts the event webhook.test once, whatever the webhook's filters, and returns how that went.
func (s *Service) Test(ctx context.Context, actor access.Actor, name string) (outbox.Delivery, error) {
	to, err := s.outbox.Get(ctx, actor, outbox.Webhook, name)
	if err != nil {
		return outbox.Delivery{}, err
	}
	e := event.Event{Type: "webhook.test", Actor: actor.Name, Data: map[string]string{"webhook": name}, CreatedAt: time.Now()}
	m, err := s.message(ctx, to, e)
	if err != nil {
		return outbox.Delivery{}, err
	}
	return s.outbox.Test(ctx, actor, to, e.Type, m)
}
