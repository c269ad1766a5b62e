package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackyard/stackyard/api"
)

const withMetrics = "STACKYARD_METRICS_LISTEN=127.0.0.1:0"

// A witness notes what runs have shown and left, in words that do not depend on the site.
type witness struct {
	*user

	notes []string
}

var ownIDs = regexp.MustCompile(`(stk|run)_[0-9a-z]{24}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// sees lets a run end, with approval if it waits, and notes its plan, its diagnostics and the state.
func (w *witness) sees(run api.Run, status api.RunStatus) api.Run {
	w.t.Helper()
	if w.settles(run).Status == api.RunStatusAwaitingApproval {
		w.approve(w.run(run.ID))
	}
	run = w.reaches(run, status)
	w.note("message", run.Message)
	if run.PlanDigest != "" {
		plan := w.plan(run)
		w.note("plan", string(raw([]any{plan.Resources, plan.Outputs, plan.Invocations, plan.Drift, plan.Warnings})))
	}
	var diagnostics []string
	for line := range strings.Lines(w.runLog(run)) {
		if diagnostic := regexp.MustCompile(`(Warning|Error): .*`).FindString(line); diagnostic != "" {
			diagnostics = append(diagnostics, diagnostic)
		}
	}
	slices.Sort(diagnostics)
	w.note("diagnostics", strings.Join(diagnostics, "\n"))

	var state struct{ Resources, Outputs json.RawMessage }
	_, file := w.send("GET", "/v1/stacks/"+run.StackID+"/state", "")
	must(w.t, json.Unmarshal([]byte(file), &state))
	w.note("state", string(raw(state)))
	return run
}

func (w *witness) note(what, text string) {
	text = strings.ReplaceAll(text, w.out, "OUT")
	w.notes = append(w.notes, what+": "+ownIDs.ReplaceAllString(text, "ID"))
}

// sameWithoutCache tells one story on a site with the provider cache and on one without. Its runs must be alike, and the cache must have served.
func sameWithoutCache(t *testing.T, story func(w *witness), env ...string) {
	t.Helper()
	cached := &witness{user: ready(t, append(env, withMetrics)...)}
	plain := &witness{user: ready(t, append(env, withMetrics, "STACKYARD_PROVIDER_CACHE=off")...)}
	story(cached)
	story(plain)
	equal(t, "the runs with the cache", cached.notes, plain.notes)
	equal(t, "fallbacks", cached.cacheCounts("fallbacks"), nil)
	contains(t, strings.Join(cached.cacheCounts("lookups"), " "), "miss=")
	equal(t, "lookups with the cache off", plain.cacheCounts("lookups"), nil)
}

// cacheCounts returns the provider cache's lookups or fallbacks, each as in hit=2.
func (u *user) cacheCounts(metric string) (counts []string) {
	line := regexp.MustCompile(`stackyard_provider_cache_` + metric + `_total\{pool="default",\w+="(\w+)"\} (\d+)`)
	for _, match := range line.FindAllStringSubmatch(u.probe().text("/metrics"), -1) {
		counts = append(counts, match[1]+"="+match[2])
	}
	return counts
}

// buildExampleMirror makes a mirror with two versions of the example provider.
var buildExampleMirror = sync.OnceValues(func() (string, error) {
	mirror := filepath.Join(filepath.Dir(binary), "example-mirror")
	program := filepath.Join(filepath.Dir(binary), "example")
	output, err := exec.Command("go", "build", "-ldflags=-s", "-o", program, "../testenv/exampleprovider").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build the example provider: %w\n%s", err, output)
	}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		dir := filepath.Join(mirror, "example.com/tests/example", version, runtime.GOOS+"_"+runtime.GOARCH)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
		if err := os.Link(program, filepath.Join(dir, "terraform-provider-example_v"+version)); err != nil {
			return "", err
		}
	}
	return mirror, nil
})

// exampleMirror returns the setting that gives a site the example provider, and no other.
func exampleMirror(t *testing.T) string {
	mirror, err := buildExampleMirror()
	must(t, err)
	return "STACKYARD_PROVIDER_MIRROR=" + mirror
}

func needsExample(version string) string {
	return fmt.Sprintf(`
terraform {
  required_providers {
    example = { source = "example.com/tests/example", version = %q }
  }
}
`, version)
}
