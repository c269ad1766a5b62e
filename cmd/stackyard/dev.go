package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
)

func devCommand() *cobra.Command {
	var s settings
	command := s.serverCommand("dev", "Serve with a private Postgres, generated keys and a demo tenant", func() error { return dev(s) })
	s.apiFlags(command.Flags())
	s.workerFlags(command.Flags(), "stackyard-dev", 10*time.Second)
	s.observerFlags(command.Flags(), slog.LevelWarn)
	return command
}

// devSecrets is what dev makes up at its first start, and keeps in its data folder.
type devSecrets struct {
	Keys             string `json:"keys"`
	OperatorToken    string `json:"operator_token"`
	PostgresPassword string `json:"postgres_password"`
	PostgresPort     int    `json:"postgres_port"`
	DemoPassword     string `json:"demo_password"` // of the role that the database example works as
	DemoPort         int    `json:"demo_port"`     // of the server that it works on
	DemoToken        string `json:"demo_token"`

	path string
}

func dev(s settings) error {
	dir := s.worker.Engine.DataDir
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, err := net.Listen("tcp", s.listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with STACKYARD_LISTEN", err)
	}
	secrets, err := loadSecrets(filepath.Join(dir, "dev.json"))
	if err != nil {
		return err
	}
	d := demo{url: "http://" + listener.Addr().String(), secrets: secrets, sites: filepath.Join(dir, "sites")}
	if err := os.MkdirAll(d.sites, 0o755); err != nil {
		return err
	}
	s.worker.Engine.Writable = append(s.worker.Engine.Writable, d.sites)
	if s.worker.Engine.Sandbox && !launch.CanConfine() {
		s.worker.Engine.Sandbox = false
		fmt.Fprintln(os.Stderr, "Warning: this system has no Landlock, so modules run unconfined. Publish only modules that you trust.")
	}

	p := newProcess(s)
	own, stop, err := startServers(p.drain, dir, secrets)
	if err != nil {
		return err
	}
	defer stop()
	p.databaseURL = own.URL("stackyard")
	p.keys = secrets.Keys
	p.operatorToken = cmp.Or(s.operatorToken, secrets.OperatorToken)
	go func() {
		if err := d.setUp(p.drain, p.operatorToken, s.worker.Slots > 0); err != nil {
			p.stop(fmt.Errorf("set up the demo: %w", err))
		}
	}()
	return p.run(listener)
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		lock.Close()
		return nil, fmt.Errorf("another `stackyard dev` is using %s", dir)
	}
	return lock, nil
}

// loadSecrets saves new ones at once, because Postgres is about to be created with one of them.
func loadSecrets(path string) (*devSecrets, error) {
	s := &devSecrets{path: path, Keys: seal.NewKey(), OperatorToken: tenant.NewToken(), PostgresPassword: rand.Text(), DemoPassword: rand.Text()}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, s.save()
	}
	if err == nil {
		err = json.Unmarshal(data, s)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return s, nil
}

func (s *devSecrets) save() error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		err = os.WriteFile(s.path+".new", data, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(s.path+".new", s.path)
}

// startServers starts the service's Postgres, and another for the database example, since no run reaches the first.
func startServers(ctx context.Context, dir string, secrets *devSecrets) (own *localpg.Server, stop func(), err error) {
	own = &localpg.Server{Dir: filepath.Join(dir, "postgres"), Port: secrets.PostgresPort, Password: secrets.PostgresPassword}
	demo := &localpg.Server{Dir: filepath.Join(dir, "demo-postgres"), Port: secrets.DemoPort, Password: secrets.DemoPassword}
	stop = func() {
		own.Stop()
		demo.Stop()
	}
	var starts errgroup.Group
	starts.Go(func() error { return startWith(ctx, own, "CREATE DATABASE stackyard") })
	starts.Go(func() error {
		return startWith(ctx, demo, "CREATE ROLE demo LOGIN SUPERUSER PASSWORD '"+secrets.DemoPassword+"'") // letters and digits only
	})
	err = starts.Wait()
	if err == nil {
		secrets.PostgresPort = own.Port
		secrets.DemoPort = demo.Port
		err = secrets.save()
	}
	if err != nil {
		stop()
	}
	return own, stop, err
}

// startWith starts a server, and creates something in it unless that is there.
func startWith(ctx context.Context, postgres *localpg.Server, create string) error {
	if err := postgres.Start(ctx); err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, postgres.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, create)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && (e.Code == pgerrcode.DuplicateDatabase || e.Code == pgerrcode.DuplicateObject) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("set up the private Postgres: %w", err)
	}
	return nil
}
