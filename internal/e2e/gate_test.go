package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/stackyard/stackyard/api"
)

// A gate holds one stack of testdata/gated at a chosen stage.
type gate struct {
	*user

	dir  string
	pipe *os.File
}

func newGate(u *user) *gate {
	dir, err := os.MkdirTemp(u.out, "")
	must(u.t, err)
	g := &gate{user: u, dir: dir}
	write(u.t, "", dir, "plan")
	u.t.Cleanup(func() { // so that nothing outlives a failed test
		g.pipe.Close()
		os.RemoveAll(dir)
	})
	return g
}

func (g *gate) order() api.Run { return g.user.order("gated", inputs{"dir": g.dir}) }

// holdInPlan returns a new stack's run once its provider is reading the pipe.
func (g *gate) holdInPlan() (run api.Run) {
	g.t.Helper()
	g.holdPlanOf(func() { run = g.order() })
	return run
}

// holdPlanOf returns once a plan that start leads to is reading the pipe.
func (g *gate) holdPlanOf(start func()) {
	g.t.Helper()
	path := filepath.Join(g.dir, "plan")
	must(g.t, syscall.Mkfifo(path+".pipe", 0o600))
	must(g.t, os.Rename(path+".pipe", path))
	start()
	eventually(g.t, "the plan is held", func() bool {
		g.pipe, _ = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails while there is no reader
		return g.pipe != nil
	})
}

// holdInApply returns a new stack's run once its first resource is made, and its second is under way.
func (g *gate) holdInApply() api.Run { return g.hold("create", "Creating...", g.order) }

// holdInDestroy makes a stack, and returns its destroy once the last resource is gone, and the middle one is going.
func (g *gate) holdInDestroy() api.Run {
	id := g.succeeds(g.order()).StackID
	return g.hold("destroy", "Destroying...", func() api.Run { return g.destroy(id) })
}

func (g *gate) hold(stage, logged string, start func() api.Run) api.Run {
	g.t.Helper()
	write(g.t, "", g.dir, "hold-"+stage)
	run := start()
	eventually(g.t, "the "+stage+" is held", func() bool {
		return g.entered(stage) > 0 && strings.Contains(g.runLog(run), "terraform_data.middle: "+logged)
	})
	return run
}

// entered counts how often the middle resource's create or destroy has run.
func (g *gate) entered(stage string) int { return strings.Count(read(g.dir, "log"), stage) }

// unblockNextPlan lets later plans through, and leaves one that is held as it is.
func (g *gate) unblockNextPlan() {
	write(g.t, "", g.dir, "plan.new")
	must(g.t, os.Rename(filepath.Join(g.dir, "plan.new"), filepath.Join(g.dir, "plan")))
}

// open lets everything go on.
func (g *gate) open() {
	g.unblockNextPlan()
	g.pipe.Close()
	os.Remove(filepath.Join(g.dir, "hold-create"))
	os.Remove(filepath.Join(g.dir, "hold-destroy"))
}
