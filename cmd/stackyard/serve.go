package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/broker"
	"github.com/stackyard/stackyard/internal/edge"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/httpapi"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/portal"
	"github.com/stackyard/stackyard/internal/tenant"
)

func serveCommand() *cobra.Command {
	var s settings
	command := s.serverCommand("serve", "Migrate the database, then serve the API and do runs", func() error {
		listener, err := s.openListener()
		if err != nil {
			return err
		}
		return newProcess(s).run(listener)
	})
	s.serveFlags(command.Flags())
	s.parentFlag(command.Flags())
	return command
}

func (s *settings) openListener() (net.Listener, error) {
	if s.tlsCert == "" {
		return net.Listen("tcp", s.listen)
	}
	certificate, err := tls.LoadX509KeyPair(s.tlsCert, s.tlsKey)
	if err != nil {
		return nil, fmt.Errorf("load the TLS certificate: %w", err)
	}
	return tls.Listen("tcp", s.listen, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
}

func workerCommand() *cobra.Command {
	var s settings
	command := s.serverCommand("worker", "Migrate the database, then do runs", func() error {
		if s.worker.Slots == 0 {
			return errors.New("a worker with --workers 0 has nothing to do")
		}
		return newProcess(s).run(nil)
	})
	s.databaseFlags(command.Flags())
	s.workerFlags(command.Flags(), "stackyard", 15*time.Minute)
	s.observerFlags(command.Flags(), slog.LevelInfo)
	s.parentFlag(command.Flags())
	return command
}

func (s *settings) listensAt(listener net.Listener) string {
	if s.tlsCert != "" {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

// reachedAt returns the public URL, without a final slash.
func (s *settings) reachedAt(listener net.Listener) string {
	return strings.TrimSuffix(cmp.Or(s.publicURL, s.listensAt(listener)), "/")
}

// serve serves the API until alive ends. That is after the drain, so people can follow and cancel the last runs.
func (p *process) serve(alive context.Context, listener net.Listener, s services, i integrations) error {
	api := httpapi.Server{
		DB: s.DB, Catalog: s.Catalog, Workspaces: s.Workspaces, Stacks: s.Stacks, Bulk: s.Bulk, Rollouts: s.Rollouts, Workers: s.Register,
		Tenants: tenant.NewDirectory(s.DB, s.Keys, p.operatorToken, p.guard), Events: event.NewFeed(s.DB), Policies: policy.NewService(s.DB),
		Sources: s.Sources, Issuer: s.Issuer, Outbox: i.outbox, Webhooks: i.webhooks, ServiceNow: i.serviceNow,
		RateLimit: p.rateLimit, Patience: p.clientTimeout, Proxies: p.proxies,
		PublicURL: p.reachedAt(listener), Draining: p.drain, Closing: alive,
	}
	api.Broker = &broker.Server{DB: s.DB, Catalog: s.Catalog, Workspaces: s.Workspaces, Stacks: s.Stacks, PublicURL: api.PublicURL}
	handler, err := api.Handler()
	if err != nil {
		return err
	}
	pages := portal.Server{
		Tenants: api.Tenants, Catalog: s.Catalog, Workspaces: s.Workspaces, Stacks: s.Stacks, Bulk: s.Bulk, Rollouts: s.Rollouts, Workers: s.Register, Outbox: i.outbox,
		Policies: api.Policies, Webhooks: i.webhooks, ServiceNow: i.serviceNow, Download: api.Download,
		Sources: s.Sources, Issuer: s.Issuer, RateLimit: p.rateLimit, Patience: p.clientTimeout, PublicURL: api.PublicURL, Closing: alive,
	}
	p.log.Info("serving", "url", p.listensAt(listener))
	return p.answer(alive, listener, edge.Observe(p.log, pages.Before(handler)), p.clientTimeout)
}

// answer serves a handler until alive ends.
func (p *process) answer(alive context.Context, listener net.Listener, handler http.Handler, patience time.Duration) error {
	server := http.Server{
		Handler: handler, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelInfo),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	case <-alive.Done():
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(alive), 10*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(last), server.Close())
}
