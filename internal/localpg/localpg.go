// Package localpg runs a private Postgres from the programs installed on this machine, for `stackyard dev` and for tests.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// User is the superuser's name.
const User = "postgres"

// A Server listens on loopback only, and asks everyone for the password.
type Server struct {
	Dir      string // made if need be
	Port     int    // chosen by Start if it is 0 or taken
	Password string
	Settings []string // as name=value

	process *exec.Cmd
	exited  chan struct{}
}

// URL returns the superuser's URL for a database.
func (s *Server) URL(database string) string {
	u := url.URL{Scheme: "postgres", User: url.UserPassword(User, s.Password), Host: s.address(), Path: database, RawQuery: "sslmode=disable"}
	return u.String()
}

func (s *Server) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port)) }

// Start starts the server, creating its data the first time, and returns once it takes connections.
func (s *Server) Start(ctx context.Context) error {
	if err := s.start(ctx); err != nil {
		return fmt.Errorf("start a private Postgres: %w", err)
	}
	return nil
}

func (s *Server) start(ctx context.Context) error {
	home, err := openHome(s.Dir)
	if err != nil {
		return err
	}
	defer home.dir.Close()
	if _, err := os.Stat(filepath.Join(s.Dir, "data")); errors.Is(err, fs.ErrNotExist) {
		if err := s.create(home); err != nil {
			return err
		}
	}
	if err := s.choosePort(); err != nil {
		return err
	}
	args := []string{"-D", home.path("data"), "-p", strconv.Itoa(s.Port)}
	for _, setting := range append([]string{"listen_addresses=127.0.0.1", "unix_socket_directories="}, s.Settings...) {
		args = append(args, "-c", setting)
	}
	log, err := os.Create(filepath.Join(s.Dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := home.command("postgres", args...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() { _ = process.Wait(); close(exited) }() // why it exited is in its log
	return s.await(ctx)
}

// create makes the data under another name first, so that an interrupted start leaves nothing half made.
func (s *Server) create(home home) error {
	scratch, password := filepath.Join(s.Dir, "new"), filepath.Join(s.Dir, "password")
	defer os.Remove(password)
	if err := errors.Join(os.RemoveAll(scratch), os.WriteFile(password, []byte(s.Password), 0o600), home.give(password)); err != nil {
		return err
	}
	output, err := home.command("initdb", "-D", home.path("new"), "-U", User, "--pwfile", home.path("password"),
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return os.Rename(scratch, filepath.Join(s.Dir, "data"))
}

func (s *Server) choosePort() error {
	listener, err := net.Listen("tcp", s.address())
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	s.Port = int(listener.Addr().(*net.TCPAddr).AddrPort().Port())
	return listener.Close()
}

func (s *Server) await(ctx context.Context) error {
	for deadline := time.After(2 * time.Minute); ; {
		conn, err := pgx.Connect(ctx, s.URL("postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-s.exited:
			log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
			return fmt.Errorf("it exited:\n%s", log)
		case <-ctx.Done():
		case <-deadline:
		}
		s.Stop()
		return err
	}
}

// Stop shuts the server down cleanly, ending its connections, and waits for it.
func (s *Server) Stop() { s.signal(syscall.SIGINT) }

// Crash stops the server with no checkpoint, so that its next start must recover.
func (s *Server) Crash() { s.signal(syscall.SIGQUIT) }

func (s *Server) signal(signal os.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal) // it may have exited already
		<-s.exited
	}
}
