package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestProcessesStartAtOnceOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var all []*process
	for _, command := range []string{"serve", "serve", "worker", "worker", "worker"} {
		all = append(all, s.launch(t.TempDir(), command))
	}
	for _, p := range all {
		p.awaitLog("worker started")
	}
	first := all[0].serving().tenant("acme")
	second := all[1].serving().as(first.token)
	first.publish("file", "", testdata("file"))
	var runs []api.Run
	for i := range 6 {
		runs = append(runs, first.order("file", inputs{"name": i}))
	}
	for _, run := range runs {
		second.succeeds(run)
	}
	equal(t, "applies", len(strings.Fields(read(s.out, "applies.log"))), 6)
	equal(t, "workers", len(get[api.WorkerList](second, "/v1/workers").Items), 5)
}

func TestPlanFromOneWorkerAppliesOnAnotherWithItsFiles(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		g, planner := withWorker(t, engine)
		g.publish("bundle", engine, files{"src/app.txt": "the application", "main.tf": `
			variable "dir" {}
			data "archive_file" "bundle" {
			  type        = "zip"
			  source_dir  = "${path.module}/src"
			  output_path = "${path.module}/build/bundle.zip"
			}
			resource "local_file" "copy" {
			  filename = "${var.dir}/bundle.zip"
			  source   = data.archive_file.bundle.output_path
			}`})
		g.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
		run := g.reaches(g.user.order("bundle", nil), api.RunStatusAwaitingApproval)
		planner.powerCut()

		g.worker()
		g.succeeds(g.approve(run))
		contains(t, read(g.out, "bundle.zip"), "PK", "app.txt")
		equal(t, "events", g.events(run.ID), []string{"run.queued", "run.planning", "run.awaiting_approval", "run.approved", "run.queued", "run.applying", "run.succeeded"})
	})
}

func TestModuleThatUsesItsPathIsRefusedInAnotherFolder(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	g.publish("item", "", files{"main.tf": `resource "terraform_data" "a" { triggers_replace = abspath(path.module) }`})
	id := g.provision("item", nil)
	worker.kill()

	elsewhere := g.worker()
	contains(t, g.reaches(g.update(id, nil), api.RunStatusFailed).Message, "abspath", worker.dataDir)
	elsewhere.kill()

	g.workerIn(worker.dataDir)
	equal(t, "changes", g.succeeds(g.update(id, nil)).Changes, api.Changes{})
}

func TestRunWaitsForItsPoolAndSaysWhy(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.workspace(api.NewWorkspace{Name: "remote", Pool: "dmz"})
	run := u.orderInto("remote", "file", inputs{"name": "remote"})
	u.provision("file", inputs{"name": "local"})
	contains(t, u.run(run.ID).WaitingReason, `No worker serves the pool "dmz"`)

	full := u.worker("--pool=dmz", "--min-free-disk=999999999")
	contains(t, u.cli(0, "run", "show", run.ID), "queued", "low on disk space")
	contains(t, u.cli(0, "workers"), "dmz", "low_disk")
	u.worker("--pool=dmz")
	u.succeeds(run)
	equal(t, "providers on the full worker", entries(full.dataDir, "providers"), nil)

	// A run follows its workspace to another pool.
	u.changeWorkspace(api.WorkspaceChange{Pool: "typo"})
	run = u.order("file", inputs{"name": "moved"})
	u.changeWorkspace(api.WorkspaceChange{Pool: "dmz"})
	u.succeeds(run)
}

func TestDiskThatFillsDuringThePlanHoldsTheApplyBack(t *testing.T) {
	// Not parallel: other tests would move the free space too.
	const margin = 1 << 30 // for what other packages' tests write meanwhile
	g, worker := withWorker(t, api.EngineTerraform)
	worker.kill()
	var disk syscall.Statfs_t
	must(t, syscall.Statfs(worker.dataDir, &disk))
	worker = g.workerIn(worker.dataDir, fmt.Sprint("--min-free-disk=", (disk.Bavail*uint64(disk.Bsize)-margin)>>20))
	run := g.holdInPlan()

	ballast, err := os.Create(filepath.Join(worker.dataDir, "ballast"))
	must(t, err)
	must(t, errors.Join(syscall.Fallocate(int(ballast.Fd()), 0, 0, 2*margin), ballast.Close()))
	g.open()
	eventually(t, "the run is held back", func() bool { return strings.Contains(g.run(run.ID).Message, "low on disk space") })
	equal(t, "first file", read(g.dir, "first"), "")

	must(t, os.Remove(ballast.Name()))
	g.succeeds(run)
	equal(t, "events", g.events(run.ID), []string{"run.queued", "run.planning", "run.queued", "run.applying", "run.succeeded"})
}

func TestConcurrencyLimitsHoldRunsBack(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_WORKERS=4")
	u.publish("gated", "", testdata("gated"))
	u.workspace(api.NewWorkspace{Name: "other"})
	u.cli(0, "workspace", "update", "main", "--max-concurrent-runs", "1")
	first := newGate(u)
	first.holdInApply()
	held := newGate(u).order()
	u.succeeds(u.orderInto("other", "gated", inputs{"dir": newGate(u).dir}))
	contains(t, u.run(held.ID).WaitingReason, `workspace "main" is at its limit`)

	operator := u.as(operatorToken)
	operator.cli(0, "tenant", "update", "acme", "--max-concurrent-runs", "1")
	elsewhere := u.orderInto("other", "gated", inputs{"dir": newGate(u).dir})
	contains(t, u.run(elsewhere.ID).WaitingReason, "tenant is at its limit")
	operator.cli(0, "tenant", "update", "acme", "--max-concurrent-runs", "0")
	u.succeeds(elsewhere)

	equal(t, "status", u.run(held.ID).Status, api.RunStatusQueued)
	first.open()
	u.succeeds(held)
}

func TestBacklogOfOneTenantDelaysAnotherByOneRun(t *testing.T) {
	t.Parallel()
	busy := ready(t, "STACKYARD_WORKERS=1")
	other := busy.tenant("other")
	busy.publish("gated", "", testdata("gated"))
	other.publish("network", "", example("network-plan"))
	g := newGate(busy)
	g.holdInApply()
	for range 500 {
		g.order()
	}
	run := other.order("network", inputs{"env": "a"})
	g.open()
	other.succeeds(run)
	equal(t, "runs that applied before it", testenv.Query[int](t, busy.database,
		"SELECT count(*) FROM runs WHERE apply_started_at < (SELECT apply_started_at FROM runs WHERE id = $1)", run.ID), 1)
}

func TestRunWaitsForAWorkerWithItsEngine(t *testing.T) {
	t.Parallel()
	s := newSite(t, quick...)
	u := s.serve("--workers=0").tenant("acme")
	terraform, err := exec.LookPath("terraform")
	must(t, err)
	withoutTofu := *s
	withoutTofu.env = append(slices.Clone(s.env), "PATH=/none", "STACKYARD_TERRAFORM="+terraform)
	withoutTofu.worker()
	withTofu := s.worker()
	for _, item := range []string{"a", "b", "c"} { // any of which the other worker may be offered
		u.publish(item, api.EngineTofu, files{"main.tf": `resource "terraform_data" "a" {}`})
	}
	withTofu.signal(syscall.SIGTERM)
	withTofu.exitCode()

	run := u.order("a", nil)
	contains(t, u.run(run.ID).WaitingReason, "waits for a worker with tofu", "only terraform 1.")
	contains(t, u.cli(0, "workers"), "terraform 1.", "files,file_modes,processes", "resources,database,metadata")
	s.worker()
	u.succeeds(run)
}

func TestPreviewsEndWithTheirWorkspace(t *testing.T) {
	u := withServers(t)
	u.publish("network", "", example("network-plan"))
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	u.previewOrder("network", "", inputs{"env": "a"})
	u.previewOrder("server", "", inputs{"hostname": "web", "folder": "front"})
	eventually(t, "the blueprint has runs beneath it", func() bool { return testenv.Query[int](t, u.database, "SELECT count(*) FROM runs") > 2 })
	u.cli(0, "workspace", "delete", "main")
	equal(t, "statuses", testenv.Query[[]string](t, u.database, "SELECT array_agg(DISTINCT status::text) FROM runs"), []string{"cancelled"})
	contains(t, testenv.Query[string](t, u.database, "SELECT min(message) FROM runs WHERE parent_id IS NULL"), "the deletion of its workspace")
}
