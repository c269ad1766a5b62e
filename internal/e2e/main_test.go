// Package e2e tests the built binary from outside, with real Postgres, engines and providers.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/testenv"
)

var binary string

// sitesPostgres holds the sites' own databases. No run reaches it, so modules work on testenv.Postgres.
var sitesPostgres *localpg.Server

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "hide-landlock" {
		panic(hideLandlock(os.Args[2:]))
	}
	os.Exit(testenv.Main(func() int {
		dir, err := os.MkdirTemp("", "stackyard-bin-")
		if err != nil {
			fmt.Println(err)
			return 1
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "stackyard")
		if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/stackyard").CombinedOutput(); err != nil {
			fmt.Printf("build: %v\n%s", err, output)
			return 1
		}
		sitesPostgres = testenv.NewServer(filepath.Join(dir, "postgres"))
		if err := sitesPostgres.Start(context.Background()); err != nil {
			fmt.Println(err)
			return 1
		}
		defer sitesPostgres.Stop()
		return m.Run()
	}))
}

var (
	must       = testenv.Must
	contains   = testenv.Contains
	eventually = testenv.Eventually
)

func onBothEngines(t *testing.T, test func(t *testing.T, engine api.Engine)) {
	t.Parallel()
	for _, engine := range []api.Engine{api.EngineTerraform, api.EngineTofu} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	testenv.Equal(t, what, got, want)
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Fatalf("%q is in: …%.400s", part, text[max(0, i-200):])
		}
	}
}

// read returns a file's text, or "" if there is none.
func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

func write(t testing.TB, text string, path ...string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(path...), []byte(text), 0o644))
}

func entries(dir ...string) []string {
	var names []string
	list, _ := os.ReadDir(filepath.Join(dir...))
	for _, entry := range list {
		names = append(names, entry.Name())
	}
	return names
}
