package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
)

// A baseline orders a module with an engine and no service. The module has one variable, path, which each order sets anew.
type baseline struct {
	b        *testing.B
	engine   api.Engine
	module   string
	env      []string
	prepared string
}

func newBaseline(b *testing.B, engine api.Engine, mirror, module string) *baseline {
	home := b.TempDir()
	write(b, fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}\n", mirror), home, "cli.tfrc")
	l := &baseline{b: b, engine: engine, module: module, env: []string{"HOME=" + home, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + filepath.Join(home, "cli.tfrc")}}
	l.prepared = l.folder()
	l.run(l.prepared, nil, "init")
	return l
}

func (l *baseline) folder() string {
	dir := l.b.TempDir()
	write(l.b, l.module, dir, "main.tf")
	write(l.b, "path = "+strconv.Quote(filepath.Join(dir, "made")), dir, "terraform.tfvars")
	return dir
}

func (l *baseline) run(dir string, env []string, args ...string) {
	command := exec.Command(string(l.engine), args...)
	command.Dir, command.Env = dir, slices.Concat(l.env, env)
	if err := command.Run(); err != nil {
		l.b.Errorf("%v: %v", args, err)
	}
}

func (l *baseline) planShow(dir string, env ...string) {
	l.run(dir, env, "plan", "-json", "-out=plan")
	l.run(dir, env, "show", "-json", "plan")
}

func (l *baseline) planShowApply(dir string, env ...string) {
	l.planShow(dir, env...)
	l.run(dir, env, "apply", "-json", "plan")
}

// script is an order as a pipeline does it.
func (l *baseline) script(int) {
	dir := l.folder()
	l.run(dir, nil, "init")
	l.planShowApply(dir)
	l.run(dir, nil, "output", "-json")
}

// floor is an order with no init, no hashing of providers, no TLS to them, and little garbage collection.
func (l *baseline) floor(int) { l.floorFolder() }

var floorEnv = []string{"GOGC=400", "TF_DISABLE_PLUGIN_TLS=1"}

// floorFolder does what floor does, and returns the folder with the state.
func (l *baseline) floorFolder() string {
	dir := l.folder()
	must(l.b, os.Symlink(filepath.Join(l.prepared, ".terraform"), filepath.Join(dir, ".terraform")))
	write(l.b, regexp.MustCompile(`(?s)hashes = \[.*?\]`).ReplaceAllString(read(l.prepared, ".terraform.lock.hcl"), ""), dir, ".terraform.lock.hcl")
	l.planShowApply(dir, floorEnv...)
	return dir
}

// onDisk returns a tenant of a site whose Postgres waits for its disk, as one in production does.
func onDisk(b *testing.B, env ...string) *user {
	return newSiteOn(b, newPostgres(b, "fsync=on"), append(env, "STACKYARD_RATE_LIMIT=0")...).serve().tenant("acme")
}

var paths atomic.Int64

// orderAll orders a baseline's module n times, and follows each run until it has succeeded.
func (u *user) orderAll(workspace, item string, n int) {
	runs := make([]api.Run, n)
	for i := range runs {
		runs[i] = u.orderInto(workspace, item, inputs{"path": filepath.Join(u.out, fmt.Sprint("made-", paths.Add(1)))})
	}
	for _, run := range runs {
		u.follow(run)
	}
}

func (u *user) follow(run api.Run) {
	for _, err := range u.api.Follow(u.t.Context(), run.ID, 0) {
		must(u.t, err)
	}
	u.succeeds(run)
}

// spread calls do n times, from several goroutines.
func spread(n, atOnce int, do func(i int)) {
	var (
		next    atomic.Int64
		running sync.WaitGroup
	)
	for range atOnce {
		running.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				do(i - 1)
			}
		})
	}
	running.Wait()
}

// timings are in seconds.
type timings []float64

func (t *timings) add(do func()) {
	start := time.Now()
	do()
	*t = append(*t, time.Since(start).Seconds())
}

func (t timings) percentile(p int) float64 { return slices.Sorted(slices.Values(t))[(len(t)-1)*p/100] }
func (t timings) median() float64          { return t.percentile(50) }

// megabytes returns a figure of the process's memory: VmRSS for now, or VmHWM for its peak.
func (p *process) megabytes(figure string) float64 {
	match := regexp.MustCompile(figure + `:\s+(\d+) kB`).FindStringSubmatch(read("/proc", strconv.Itoa(p.command.Process.Pid), "status"))
	kilobytes, err := strconv.ParseFloat(match[1], 64)
	must(p.t, err)
	return kilobytes / 1024
}

// report prints figures, by their units, in place of the time for each iteration.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}
