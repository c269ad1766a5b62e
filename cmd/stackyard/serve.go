package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/httpapi"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/worker"
	"github.com/stackyard/stackyard/internal/workspace"
)

func serveCommand() *cobra.Command {
	var s settings
	command := s.serverCommand("serve", "Migrate the database, then serve the API and do runs", func() error {
		listener, err := net.Listen("tcp", s.listen)
		if err != nil {
			return err
		}
		return newProcess(s, slog.LevelInfo).run(listener)
	})
	s.databaseFlags(command.Flags())
	s.apiFlags(command.Flags())
	s.workerFlags(command.Flags(), "stackyard", 15*time.Minute)
	return command
}

func workerCommand() *cobra.Command {
	var s settings
	command := s.serverCommand("worker", "Migrate the database, then do runs", func() error {
		if s.worker.Slots == 0 {
			return errors.New("a worker with --workers 0 has nothing to do")
		}
		return newProcess(s, slog.LevelInfo).run(nil)
	})
	s.databaseFlags(command.Flags())
	s.workerFlags(command.Flags(), "stackyard", 15*time.Minute)
	return command
}

// A process is a server from start to exit. At the first signal it drains: it takes no new runs, and
// lets those in hand go on. At the second, or the drain timeout, it halts: it interrupts them.
type process struct {
	settings

	log         *slog.Logger
	drain, halt context.Context
	stop        context.CancelCauseFunc // starts the drain
}

func newProcess(s settings, level slog.Level) *process {
	p := &process{settings: s, log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))}
	var haltNow context.CancelFunc
	p.halt, haltNow = context.WithCancel(context.Background())
	p.drain, p.stop = context.WithCancelCause(p.halt)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer haltNow()
		select {
		case <-signals:
			p.stop(nil)
		case <-p.drain.Done():
		}
		p.log.Info("draining; a second signal interrupts the runs in hand", "timeout", s.drainTimeout)
		select {
		case <-signals:
		case <-time.After(s.drainTimeout):
		}
	}()
	return p
}

// run serves the API on listener, if there is one, and works until the drain is over.
func (p *process) run(listener net.Listener) error {
	services, err := p.connect()
	if err != nil {
		return err
	}
	defer services.DB.Close()
	var w *worker.Worker
	if p.worker.Slots > 0 {
		if w, err = worker.New(p.drain, p.worker, services); err != nil {
			return err
		}
	}

	alive, exit := context.WithCancel(context.Background())
	var background sync.WaitGroup
	defer background.Wait()
	defer exit()
	background.Go(func() { services.DB.Listen(alive) })
	background.Go(func() { worker.Reap(alive, services, p.worker.Lease) })
	if listener != nil {
		background.Go(func() { p.stop(p.serve(alive, listener, services)) })
	}
	if w != nil {
		p.stop(w.Run(p.drain, p.halt))
	}
	<-p.drain.Done()
	if err := context.Cause(p.drain); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (p *process) connect() (s worker.Services, err error) {
	if p.databaseURL == "" || p.keys == "" {
		return s, errors.New("set STACKYARD_DATABASE_URL and STACKYARD_KEYS (make a key with `openssl rand -base64 32`), or try `stackyard dev`")
	}
	if s.Keys, err = seal.ParseKeys(p.keys); err != nil {
		return s, fmt.Errorf("read STACKYARD_KEYS: %w", err)
	}
	// A run uses a connection for moments at a time, for its log, its state and its lease.
	if s.DB, err = store.Open(p.drain, p.databaseURL, 10+min(p.worker.Slots, 20), p.log); err != nil {
		return s, err
	}
	if err := s.DB.Migrate(p.drain); err != nil {
		s.DB.Close()
		return s, err
	}
	s.Catalog, s.Workspaces = catalog.NewService(s.DB, s.Keys), workspace.NewService(s.DB, s.Keys)
	s.Stacks, s.Register, s.Log = stack.NewService(s.DB, s.Keys, s.Catalog, s.Workspaces), pool.NewRegister(s.DB), p.log
	return s, nil
}

// serve serves the API until alive ends. That is after the drain, so people can follow and cancel the last runs.
func (p *process) serve(alive context.Context, listener net.Listener, s worker.Services) error {
	address := "http://" + listener.Addr().String()
	api := httpapi.Server{
		DB: s.DB, Catalog: s.Catalog, Workspaces: s.Workspaces, Stacks: s.Stacks, Workers: s.Register,
		Tenants: tenant.NewDirectory(s.DB, p.operatorToken), Events: event.NewFeed(s.DB),
		Log: p.log, PublicURL: strings.TrimSuffix(cmp.Or(p.publicURL, address), "/"), Draining: p.drain, Closing: alive,
	}
	handler, err := api.Handler()
	if err != nil {
		return err
	}
	server := http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	p.log.Info("serving", "url", address)
	select {
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	case <-alive.Done():
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(alive), 10*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(last), server.Close())
}
