package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/stackyard/stackyard/internal/rekey"
	"github.com/stackyard/stackyard/internal/worker"
)

// A process is a server from start to exit. At the first signal it drains: it takes no new runs, and
// lets those in hand go on. At the second, or the drain timeout, it halts: it interrupts them.
type process struct {
	settings

	log         *slog.Logger
	drain, halt context.Context
	stop        context.CancelCauseFunc // starts the drain
}

func newProcess(s settings) *process {
	p := &process{settings: s, log: s.logger()}
	var haltNow context.CancelFunc
	p.halt, haltNow = context.WithCancel(context.Background())
	p.drain, p.stop = context.WithCancelCause(p.halt)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals()...)
	go func() {
		defer haltNow()
		select {
		case <-signals:
			p.stop(nil)
			p.log.Warn("stopping when the runs in hand have ended; a second signal interrupts them", "timeout", s.drainTimeout.String())
		case <-p.drain.Done():
		}
		select {
		case <-signals:
		case <-time.After(s.drainTimeout):
		}
	}()
	return p
}

func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}

// run serves the API on listener, if there is one, and works until the drain is over.
func (p *process) run(listener net.Listener) error {
	all, err := p.connect(p.drain, p.log)
	if err != nil {
		return err
	}
	defer all.DB.Close()
	var w *worker.Worker
	if p.worker.Slots > 0 {
		if w, err = worker.New(p.drain, p.worker, all.forWorker()); err != nil {
			return err
		}
		if exposure := p.exposure(); exposure != "" {
			p.log.Warn(exposure)
		}
	}
	if err := rekey.Admit(p.drain, all.DB, all.Keys); err != nil {
		return err
	}
	if listener != nil {
		if err := all.Issuer.SetPublicURL(p.drain, p.reachedAt(listener), p.publicURL != ""); err != nil {
			return err
		}
	}
	loops := all.upkeep(p.worker)
	if err := loops.CatchUp(p.drain); err != nil {
		return err
	}

	alive, exit := context.WithCancel(context.Background())
	var background sync.WaitGroup
	defer background.Wait()
	defer exit()
	background.Go(func() { all.DB.Listen(alive) })
	background.Go(func() { loops.Run(alive) })
	if p.metricsListen != "" {
		background.Go(func() { p.stop(p.serveMetrics(alive, all.DB, w, listener != nil)) })
	}
	if listener != nil {
		background.Go(func() { p.keep.Run(alive, all.DB, p.log) })
		background.Go(func() { all.Catalog.Watch(alive, p.log) })
		i := p.integrate(all, p.reachedAt(listener))
		background.Go(func() { i.outbox.Run(alive, p.log) })
		background.Go(func() { p.stop(p.serve(alive, listener, all, i)) })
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

// exposure says what the settings leave open to a module's code, or returns "".
func (s *settings) exposure() string {
	e := s.worker.Engine
	if !e.Sandbox {
		return "the sandbox is off: a module's code can read this process's keys and every other run"
	}
	for _, dir := range slices.Concat(e.Readable, e.Writable, []string{"/usr"}) {
		if within, err := filepath.Rel(dir, e.DataDir); err == nil && filepath.IsLocal(within) {
			return "runs can read one another, because the data folder lies in one that the sandbox includes: " + dir
		}
	}
	return ""
}
