// Package testenv gives tests a real Postgres and real providers. What is missing fails the test.
package testenv

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/store"
)

// Postgres is the server that Main started.
var Postgres *localpg.Server

// Main runs a package's tests beside a Postgres of their own, and returns the exit code.
func Main(run func() int) int {
	dir, err := os.MkdirTemp("", "stackyard-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	Postgres = NewServer(dir)
	if err := Postgres.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer Postgres.Stop()
	return run()
}

// NewServer returns a Postgres for many tests at once, which is not started yet.
func NewServer(dir string) *localpg.Server {
	return &localpg.Server{Dir: dir, Password: rand.Text(), Settings: []string{"fsync=off", "max_connections=400"}}
}

// NewDatabase makes an empty database, and returns its URL.
func NewDatabase(t testing.TB, server *localpg.Server) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, server.URL("postgres"), "CREATE DATABASE "+name)
	return server.URL(name)
}

// NewStore returns a migrated store on a new database.
func NewStore(t testing.TB) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), NewDatabase(t, Postgres), "test", 25, slog.New(slog.DiscardHandler))
	Must(t, err)
	t.Cleanup(db.Close)
	Must(t, db.Migrate(t.Context()))
	return db
}

// Exec runs one statement on a connection of its own.
func Exec(t testing.TB, url, sql string, args ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	Must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql, args...)
	Must(t, err)
}

// Query returns the one value of a query, made on a connection of its own.
func Query[T any](t testing.TB, url, sql string, args ...any) (v T) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	Must(t, err)
	defer conn.Close(t.Context())
	Must(t, conn.QueryRow(t.Context(), sql, args...).Scan(&v))
	return v
}

// Mirror returns the provider mirror that `make test` sets up.
func Mirror(t testing.TB) string {
	t.Helper()
	mirror := os.Getenv("STACKYARD_TEST_MIRROR")
	if mirror == "" {
		t.Fatal("STACKYARD_TEST_MIRROR is not set: run the tests with `make test`")
	}
	return mirror
}

// Property checks a property on the same cases each time, unless -rapid.seed asks for others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		Must(t, seed.Value.Set("1"))
	}
	rapid.Check(t, property)
}

// Equal fails the test at once unless got and want are deeply equal.
func Equal[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains fails the test at once unless text has all the parts.
func Contains(t rapid.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Must fails the test at once if err is not nil.
func Must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition. The limit only ends a test that hangs; it is no measure of speed.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); {
		waited := time.Since(start)
		if waited > 3*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(25*time.Millisecond+waited/8, 150*time.Millisecond)) // asking takes the processors from what is waited for
	}
}
