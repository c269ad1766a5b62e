// Package mail sends notices through the operator's SMTP server.
package mail

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/notice"
	"github.com/stackyard/stackyard/internal/outbox"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Server is where mail is handed in.
type Server struct {
	host    string
	options []gomail.Option
}

// ParseServer reads smtp://USER:PASSWORD@HOST:PORT, which needs STARTTLS unless the host is this machine, or smtps://, which begins with TLS.
func ParseServer(text string, roots *x509.CertPool) (Server, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "smtp" && address.Scheme != "smtps" {
		return Server{}, errors.New("must have the form smtp://USER:PASSWORD@HOST:PORT, or smtps://") // the cause would quote the password
	}
	s := Server{host: address.Hostname()}
	ip, _ := netip.ParseAddr(s.host)
	port := 587
	switch {
	case address.Scheme == "smtps":
		port = 465
		s.options = append(s.options, gomail.WithSSL())
	case s.host == "localhost" || ip.IsLoopback():
		s.options = append(s.options, gomail.WithTLSPolicy(gomail.NoTLS))
	}
	if address.Port() != "" {
		port, _ = strconv.Atoi(address.Port()) // Parse takes only digits
	}
	s.options = append(s.options, gomail.WithPort(port), gomail.WithTLSConfig(&tls.Config{ServerName: s.host, RootCAs: roots}))
	if password, isGiven := address.User.Password(); isGiven {
		s.options = append(s.options, gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover), gomail.WithUsername(address.User.Username()), gomail.WithPassword(password))
	}
	_, err = gomail.NewClient(s.host, s.options...)
	return s, err
}

// A Channel is the outbox.Channel of mail. Each address has a delivery of its own, so one that is refused holds up no other.
type Channel struct {
	Server  Server
	From    *mail.Address
	Notices *notice.Writer
}

// A letter is the body of a delivery.
type letter struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// Compose implements outbox.Channel.
func (c *Channel) Compose(ctx context.Context, to outbox.Receiver, e event.Event) (messages []outbox.Message, err error) {
	if !notice.IsNews(e) {
		return nil, nil
	}
	n, err := c.Notices.Write(ctx, to.TenantID, e)
	if err != nil {
		return nil, err
	}
	addresses, err := tenant.Addresses(ctx, c.Notices.DB.Queries, to.TenantID, n.To)
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		body, _ := json.Marshal(letter{To: address, Subject: fault.Sentence(n.Title), Text: n.Text()}) // strings always encode
		messages = append(messages, outbox.Message{Body: body})
	}
	return messages, nil
}

// Send implements outbox.Channel.
func (c *Channel) Send(ctx context.Context, _ outbox.Receiver, p outbox.Parcel) error {
	var l letter
	if err := json.Unmarshal(p.Body, &l); err != nil {
		return err
	}
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(c.From)
	message.ToMailAddress(&mail.Address{Address: l.To})
	message.Subject(l.Subject)
	message.SetMessageIDWithValue(p.ID + c.From.Address[strings.LastIndex(c.From.Address, "@"):]) // the same at each try, so that a repeat is dropped
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(gomail.TypeTextPlain, l.Text)
	client, err := gomail.NewClient(c.Server.host, c.Server.options...)
	if err != nil {
		return err
	}
	return explain(client.DialAndSendWithContext(ctx, message), l.To)
}

// explain quotes no answer of the server, which is the operator's and not the tenant's.
func explain(err error, address string) error {
	if refusal, isRefused := errors.AsType[*gomail.SendError](err); isRefused && refusal.ErrorCode() != 0 {
		why := fmt.Sprintf("the mail server answered %d for %s", refusal.ErrorCode(), address)
		if refusal.IsTemp() {
			return &outbox.Refusal{Why: why}
		}
		return &outbox.Refusal{Why: why, Tries: 1}
	}
	if _, isUnreachable := errors.AsType[net.Error](err); isUnreachable || err == nil {
		return err
	}
	return &outbox.Refusal{Why: "the mail server refused the login, or has no trusted TLS certificate; the operator must check --smtp-url"}
}
