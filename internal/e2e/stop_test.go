package e2e

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
)

func TestCancelWorksAtEveryStage(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		g, worker := withWorker(t, engine)
		u := g.user

		u.workspace(api.NewWorkspace{Name: "idle", Pool: "nobody"})
		run := u.orderInto("idle", "gated", nil)
		contains(t, u.cli(0, "run", "cancel", run.ID), "nothing was applied")
		u.reaches(run, api.RunStatusCancelled)

		run = g.holdInPlan() // its provider does not answer, so the engine is killed after the grace
		u.cancel(run, false)
		contains(t, u.reaches(run, api.RunStatusCancelled).Message, "nothing was applied")
		equal(t, "first file", read(g.dir, "first"), "")
		worker.awaitClean()

		g = newGate(u)
		run = g.holdInApply()
		u.cancel(run, false)
		contains(t, u.reaches(run, api.RunStatusCancelled).Message, "mid-apply")
		equal(t, "state", addresses(t, u.state(run.StackID)), []string{"local_file.first", "terraform_data.middle"})
		worker.awaitClean()
		_, err := u.api.CancelRunWithResponse(t.Context(), run.ID, nil)
		refused(t, err, http.StatusConflict, "wrong_status")

		g.open()
		u.succeeds(u.destroy(run.StackID))
		equal(t, "first file", read(g.dir, "first"), "")
	})
}

func TestCancelListsWhatWasUnderWay(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("slow", engine, files{"main.tf": `
			resource "time_sleep" "a" { create_duration = "10m" }
			resource "terraform_data" "b" { depends_on = [time_sleep.a] }`})
		run := u.order("slow", nil)
		eventually(t, "the provider is at work", func() bool { return strings.Contains(u.runLog(run), "time_sleep.a: Still creating") })
		u.cancel(run, false)
		run = u.reaches(run, api.RunStatusCancelled)
		contains(t, run.Message, "may exist")
		equal(t, "unrecorded", run.Unrecorded, []api.UnrecordedResource{{Address: "time_sleep.a", Stage: api.StageFailed}})
		equal(t, "unconfirmed", run.Unconfirmed, nil)
	})
}

// stubborn has a resource that cannot be interrupted: its provider blocks in opening a pipe.
var stubborn = files{"main.tf": `
	variable "dir" {}
	resource "terraform_data" "pipe" {
	  provisioner "local-exec" { command = "mkfifo ${var.dir}/pipe" }
	}
	resource "local_file" "stuck" {
	  filename   = "${var.dir}/copy"
	  source     = "${var.dir}/pipe"
	  depends_on = [terraform_data.pipe]
	}`}

func TestCancelInterruptsOnceAndForceKills(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("stubborn", engine, stubborn)
		run := u.order("stubborn", nil)
		eventually(t, "the resource has begun", func() bool { return strings.Contains(u.runLog(run), "local_file.stuck: Creating") })

		for range 3 {
			u.cancel(run, false)
			eventually(t, "the engine is interrupted", func() bool { return strings.Contains(u.runLog(run), "Interrupt received") })
		}
		equal(t, "status", u.run(run.ID).Status, api.RunStatusApplying)
		u.cancel(run, true)
		run = u.reaches(run, api.RunStatusInterrupted)
		contains(t, run.Message, "token:admin forced a cancel")
		lacks(t, u.runLog(run), "Two interrupts")
		equal(t, "unrecorded", run.Unrecorded, []api.UnrecordedResource{{Address: "local_file.stuck", Stage: api.StageBegun}})
		u.awaitClean()
	})
}

func TestCancelRacingCompletionLosesTrackOfNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("gated", engine, testdata("gated"))
		for delay := time.Duration(0); delay <= 320*time.Millisecond; delay += 80 * time.Millisecond {
			g := newGate(u)
			run := g.holdInApply()
			g.open()
			time.Sleep(delay) // sweeps the cancel across the apply's end
			if _, err := u.api.CancelRunWithResponse(t.Context(), run.ID, nil); err != nil {
				refused(t, err, http.StatusConflict, "wrong_status")
			}
			run = u.settles(run)
			stored := addresses(t, u.state(run.StackID))
			for _, name := range []string{"first", "last"} {
				if address := "local_file." + name; !strings.Contains(string(raw(run.Unrecorded)), address) {
					equal(t, address+" is in the state", slices.Contains(stored, address), read(g.dir, name) != "")
				}
			}
			switch {
			case run.Status == api.RunStatusSucceeded:
				equal(t, "resources", len(stored), 3)
			case run.Status == api.RunStatusInterrupted && engine == api.EngineTofu: // it can exit in mid-write
				contains(t, run.Message, "no whole state file")
			default:
				u.reaches(run, api.RunStatusCancelled)
			}
			equal(t, "creates", g.entered("create"), 1)
		}
		u.awaitClean()
	})
}

func TestPlansAndAppliesHaveTimeLimits(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	worker.kill()

	worker = g.worker("--plan-timeout=5s")
	contains(t, g.reaches(g.holdInPlan(), api.RunStatusFailed).Message, "The plan failed", "time limit of 5s")
	worker.awaitClean()
	worker.kill()

	worker = g.worker("--apply-timeout=5s")
	run := g.reaches(newGate(g.user).holdInApply(), api.RunStatusFailed)
	contains(t, run.Message, "The apply failed", "time limit of 5s")
	contains(t, g.state(run.StackID), `"first"`)
	worker.awaitClean()
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	run := g.holdInApply()
	worker.signal(syscall.SIGTERM)
	eventually(t, "the worker is draining", func() bool { return strings.Contains(g.cli(0, "workers"), "draining") })
	contains(t, g.cli(0, "workers"), "1/2", run.ID)
	next := newGate(g.user).order()

	g.open()
	g.succeeds(run)
	equal(t, "exit code", worker.exitCode(), 0)
	equal(t, "workers", get[api.WorkerList](g.user, "/v1/workers").Items, []api.Worker{})
	equal(t, "status of a run that came too late", g.run(next.ID).Status, api.RunStatusQueued)
	g.worker()
	g.succeeds(next)
}

func TestDrainThatTimesOutInterruptsAppliesAndHandsPlansOn(t *testing.T) {
	t.Parallel()
	applying, worker := withWorker(t, api.EngineTofu)
	worker.kill()
	worker = applying.worker("--drain-timeout=100ms")
	planning := newGate(applying.user)
	apply, plan := applying.holdInApply(), planning.holdInPlan()

	worker.signal(syscall.SIGTERM)
	equal(t, "exit code", worker.exitCode(), 0)
	worker.awaitClean()
	contains(t, applying.reaches(apply, api.RunStatusInterrupted).Message, "shut down")
	contains(t, applying.state(apply.StackID), `"first"`)
	equal(t, "status of the plan", planning.run(plan.ID).Status, api.RunStatusQueued)

	planning.open()
	planning.worker()
	planning.succeeds(plan)
}

func TestNoDescendantOutlivesItsRun(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		// Unconfined, so that the child can take hold of the engine's own stdout.
		u := ready(t, "STACKYARD_SANDBOX=off")
		u.publish("item", engine, files{"main.tf": `
			variable "command" {}
			resource "terraform_data" "a" {
			  provisioner "local-exec" { command = var.command }
			}`})
		u.provision("item", inputs{"command": "exec >/proc/$PPID/fd/1 2>&1; setsid sh -c 'sleep 600 & sleep 600' &"})
		equal(t, "processes", u.runners(), nil)
		equal(t, "run folders", entries(u.dataDir, "runs"), nil)

		// The engine itself waits for a child that holds the provisioner's stdout, until it is told to stop.
		run := u.order("item", inputs{"command": "sleep 600 & echo left behind"})
		eventually(t, "the child is started", func() bool { return strings.Contains(u.runLog(run), "(local-exec): left behind") })
		u.cancel(run, false)
		equal(t, "done", u.settles(run).Done, true)
		equal(t, "processes", u.runners(), nil)
	})
}
