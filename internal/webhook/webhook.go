// Package webhook posts events to a tenant's URLs, signed to the Standard Webhooks specification.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/notice"
	"github.com/stackyard/stackyard/internal/outbox"
)

// A Webhook is a URL that is told of events.
type Webhook struct {
	CreatedAt time.Time
	Events    []string // types, of which one may end in *; none for all
	Format    Format
	Name      string
	Paused    bool
	Secret    string // only when it is made or rotated
	URL       string
	Workspace string // only events that name this one
}

// A Format is the kind of body that a webhook gets.
type Format string

// The formats. Standard has each event for programs, and the others have notices for people.
const (
	Standard Format = "standard"
	Slack    Format = "slack"
	Teams    Format = "teams"
)

type settings struct {
	URL       string   `json:"url"`
	Events    []string `json:"events"`
	Workspace string   `json:"workspace"`
	Format    Format   `json:"format,omitempty"`
	Secret    string   `json:"secret"`

	// Former signs too, until FormerUntil.
	Former      string    `json:"former"`
	FormerUntil time.Time `json:"former_until"`
}

// A Change names what is to be different. What it leaves at zero stays.
type Change struct {
	Events    *[]string
	Format    Format
	Paused    *bool
	URL       string
	Workspace *string
}

// A Service manages webhooks, and is their outbox.Channel.
type Service struct {
	outbox  *outbox.Service
	notices *notice.Writer
}

// NewService returns a Service.
func NewService(o *outbox.Service, notices *notice.Writer) *Service {
	return &Service{outbox: o, notices: notices}
}

// Create makes a webhook, and returns it with its secret.
func (s *Service) Create(ctx context.Context, actor access.Actor, name string, c Change) (Webhook, error) {
	var faults fault.Fields
	if faults.CheckName("name", name); name == string(outbox.ServiceNow) || name == string(outbox.Mail) {
		faults.Add("name", "is kept for the deliveries to ServiceNow or by mail; choose another")
	}
	if err := cmp.Or(actor.May(access.Administer), faults.Err()); err != nil {
		return Webhook{}, err
	}
	r, err := s.outbox.Change(ctx, actor, outbox.Webhook, name, "webhook.create", true, func(r *outbox.Receiver) error {
		if len(r.Settings) > 0 {
			return fault.New(fault.NameTaken, "There is already a webhook named %q. Change it, or choose another name.", name)
		}
		return apply(r, settings{Secret: newSecret()}, c)
	})
	return withSecret(r), err
}

// Update changes a webhook.
func (s *Service) Update(ctx context.Context, actor access.Actor, name string, c Change) (Webhook, error) {
	r, err := s.outbox.Change(ctx, actor, outbox.Webhook, name, "webhook.update", false, func(r *outbox.Receiver) error {
		return apply(r, outbox.Settings[settings](*r), c)
	})
	return describe(r), err
}

// Rotate gives a webhook a new secret, and returns it. The old one signs beside it for the grace, by default a day.
func (s *Service) Rotate(ctx context.Context, actor access.Actor, name, grace string) (Webhook, error) {
	r, err := s.outbox.Change(ctx, actor, outbox.Webhook, name, "webhook.rotate", false, func(r *outbox.Receiver) error {
		var faults fault.Fields
		overlap, next := 24*time.Hour, outbox.Settings[settings](*r)
		if faults.ReadDuration("grace", grace, &overlap); grace == "never" { // which could be read either way
			faults.Add("grace", "must be a length of time; 0 ends the old secret at once")
		}
		next.Secret, next.Former, next.FormerUntil = newSecret(), next.Secret, time.Now().Add(overlap)
		return cmp.Or(faults.Err(), apply(r, next, Change{}))
	})
	return withSecret(r), err
}

// Delete removes a webhook with its deliveries.
func (s *Service) Delete(ctx context.Context, actor access.Actor, name string) (Webhook, error) {
	r, err := s.outbox.Delete(ctx, actor, outbox.Webhook, name, "webhook.delete")
	return describe(r), err
}

// List returns the webhooks, by name.
func (s *Service) List(ctx context.Context, actor access.Actor) (webhooks []Webhook, err error) {
	receivers, err := s.outbox.List(ctx, actor)
	for _, r := range receivers {
		if r.Kind == outbox.Webhook {
			webhooks = append(webhooks, describe(r))
		}
	}
	return webhooks, err
}

var eventPattern = regexp.MustCompile(`^((run|stack|state|claim|rollout|bulk|audit|version|workspace|policy|ticket)\.([a-z_]{1,40}|\*)|\*)$`)

func apply(r *outbox.Receiver, next settings, c Change) (err error) {
	next.URL, next.Events, next.Workspace = cmp.Or(c.URL, next.URL), *cmp.Or(c.Events, &next.Events), *cmp.Or(c.Workspace, &next.Workspace)
	r.Paused = *cmp.Or(c.Paused, &r.Paused)

	next.Format = cmp.Or(c.Format, next.Format)
	r.WantsAudit = slices.ContainsFunc(next.Events, func(pattern string) bool { return strings.HasPrefix(pattern, "audit.") })
	var faults fault.Fields
	if !slices.Contains([]Format{"", Standard, Slack, Teams}, next.Format) {
		faults.Add("format", "must be standard, slack or teams")
	}
	if u, err := url.Parse(next.URL); err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || len(next.URL) > 2000 {
		faults.Add("url", "must be an http or https URL")
	}
	for i, pattern := range next.Events {
		if !eventPattern.MatchString(pattern) || i >= 100 {
			faults.Add(fmt.Sprintf("events[%d]", i), "%.80q is not an event's type, such as run.succeeded, or a family of them, such as run.*", pattern)
		}
	}
	if next.Workspace != "" {
		faults.CheckName("workspace", next.Workspace)
	}
	r.Settings, err = json.Marshal(next)
	return cmp.Or(faults.Err(), err)
}

func newSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// describe shows no more of a URL than its host, since a path or a query is often the credential.
func describe(r outbox.Receiver) Webhook {
	s := outbox.Settings[settings](r)
	w := Webhook{Name: r.Name, Format: cmp.Or(s.Format, Standard), Events: append([]string{}, s.Events...), Workspace: s.Workspace, Paused: r.Paused, CreatedAt: r.CreatedAt}
	if u, err := url.Parse(s.URL); err == nil {
		if w.URL = u.Scheme + "://" + u.Host; strings.Trim(u.RequestURI(), "/") != "" {
			w.URL += "/…"
		}
	}
	return w
}

func withSecret(r outbox.Receiver) Webhook {
	w := describe(r)
	w.Secret = outbox.Settings[settings](r).Secret
	return w
}
