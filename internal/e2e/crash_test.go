package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// quick makes leases short enough to wait out, and long enough for a loaded machine.
var quick = []string{"STACKYARD_LEASE=6s", "STACKYARD_STOP_GRACE=3s"}

// withWorker returns a gate on a site whose API and only worker are separate processes.
func withWorker(t *testing.T, engine api.Engine) (*gate, *process) {
	t.Helper()
	s := newSite(t, quick...)
	u, worker := s.serve("--workers=0").tenant("acme"), s.worker()
	u.publish("gated", engine, testdata("gated"))
	return newGate(u), worker
}

func (u *user) awaitCheckpoint(run api.Run) {
	eventually(u.t, "there is a checkpoint", func() bool {
		return testenv.Query[bool](u.t, u.database, "SELECT EXISTS (SELECT FROM checkpoints WHERE run_id = $1)", run.ID)
	})
}

func (u *user) awaitEvent(run api.Run, eventType string) {
	u.t.Helper()
	eventually(u.t, "there is an event "+eventType, func() bool { return slices.Contains(u.events(run.ID), eventType) })
}

// powerCut kills a worker with all its processes, and loses its disk.
func (p *process) powerCut() {
	p.killTree()
	must(p.t, os.RemoveAll(p.dataDir))
}

func TestPlanOfADeadWorkerIsRetriedElsewhere(t *testing.T) {
	t.Parallel()
	for name, die := range map[string]func(*process){"kill": (*process).kill, "power cut": (*process).powerCut} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, worker := withWorker(t, api.EngineTerraform)
			run := g.holdInPlan()
			die(worker)
			g.unblockNextPlan()
			g.worker()
			g.succeeds(run)
			equal(t, "events", g.events(run.ID), []string{"run.queued", "run.planning", "run.queued", "run.planning", "run.applying", "run.succeeded"})
			equal(t, "creates", g.entered("create"), 1)
			equal(t, "processes of the first plan, whose provider is still held", worker.runners(), nil)
		})
	}
}

func TestStateOfAKilledWorkerIsStoredWhenItRestarts(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		g, worker := withWorker(t, engine)
		run := g.holdInApply()
		worker.kill()
		eventually(t, "the launcher has stopped the engine", func() bool { return len(worker.runners()) == 0 })
		g.reaches(run, api.RunStatusInterrupted)

		restarted := g.workerIn(worker.dataDir)
		restarted.awaitClean()
		equal(t, "state", addresses(t, g.state(run.StackID)), []string{"local_file.first", "terraform_data.middle"})
		equal(t, "unrecorded", g.run(run.ID).Unrecorded, nil)
		equal(t, "status", g.stack(run.StackID).Status, api.StackStatusInterrupted)
		equal(t, "creates before a person asks again", g.entered("create"), 1)
		if engine == api.EngineTofu { // Terraform's checkpoints may have had everything already
			contains(t, g.run(run.ID).Message, "recovered")
			g.awaitEvent(run, "state.recovered")
		}

		g.open()
		g.succeedsIfApproved(g.update(run.StackID, nil))
		equal(t, "last file", read(g.dir, "last"), "last")
	})
}

func TestPowerCutInApplyEndsInterruptedAndNamesWhatIsOutsideTheState(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		g, worker := withWorker(t, engine)
		run := g.holdInApply()
		if engine == api.EngineTerraform {
			g.awaitCheckpoint(run)
		}
		worker.powerCut()
		g.worker()

		run = g.reaches(run, api.RunStatusInterrupted)
		contains(t, run.Message, "cut short")
		stored := addresses(t, g.state(run.StackID))
		if engine == api.EngineTerraform {
			equal(t, "first resource is stored", slices.Contains(stored, "local_file.first"), true)
		} else {
			equal(t, "unrecorded", run.Unrecorded, []api.UnrecordedResource{
				{Address: "local_file.first", Stage: api.StageFinished, ID: "e0996a37c13d44c3b06074939d43fa3759bd32c1"}, // SHA-1 of its content
				{Address: "terraform_data.middle", Stage: api.StageBegun},
			})
		}
		for _, resource := range run.Unrecorded {
			stored = append(stored, resource.Address)
		}
		slices.Sort(stored)
		equal(t, "stored or listed", stored, []string{"local_file.first", "terraform_data.middle"})
		equal(t, "unconfirmed", run.Unconfirmed, []string{"local_file.last"})
		contains(t, g.cli(0, "run", "show", run.ID), "local_file.last", "no progress was recorded")
		equal(t, "creates", g.entered("create"), 1)

		g.open()
		g.succeeds(g.destroy(run.StackID))
		equal(t, "first file is gone", read(g.dir, "first") == "", engine == api.EngineTerraform)
	})
}

func TestDestroyOfADeadWorkerEndsInterruptedAndCanBeRepeated(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		g, worker := withWorker(t, engine)
		for _, die := range []func(*process){(*process).kill, (*process).powerCut} {
			g = newGate(g.user)
			run := g.holdInDestroy()
			die(worker)
			worker = g.workerIn(worker.dataDir)
			g.reaches(run, api.RunStatusInterrupted)
			equal(t, "destroys before a person asks again", g.entered("destroy"), 1)
			equal(t, "first file", read(g.dir, "first"), "first")

			g.open()
			g.succeeds(g.destroy(run.StackID))
			equal(t, "files", entries(g.dir), []string{"log", "plan"})
			worker.awaitClean()
		}
	})
}

func TestFrozenWorkerIsStoppedAndItsLateStateIsOnlyKept(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		g, frozen := withWorker(t, engine)
		testenv.Exec(t, g.database, "ALTER TABLE checkpoints ADD CONSTRAINT refuse CHECK (false)") // so that all of its state is late
		run := g.holdInApply()
		frozen.signal(syscall.SIGSTOP)

		g.reaches(run, api.RunStatusInterrupted)
		for _, pid := range frozen.runners() {
			t.Errorf("process %d of the run outlived its lease", pid)
		}
		testenv.Exec(t, g.database, "ALTER TABLE checkpoints DROP CONSTRAINT refuse")
		g.open()
		g.worker()
		g.succeedsIfApproved(g.update(run.StackID, nil))
		state := g.state(run.StackID)

		frozen.signal(syscall.SIGCONT)
		g.awaitEvent(run, "state.kept")
		frozen.awaitClean()
		equal(t, "state", g.state(run.StackID), state)
		equal(t, "status", g.stack(run.StackID).Status, api.StackStatusReady)
		equal(t, "creates, by the run and by its retry", g.entered("create"), 2)
		contains(t, g.reaches(run, api.RunStatusInterrupted).Message, "kept as state version")

		late := get[api.StateVersionList](g.user, "/v1/stacks/"+run.StackID+"/states").Items[0]
		equal(t, "late, current and run", []any{late.Late, late.Current, late.RunID}, []any{true, false, run.ID})
		contains(t, g.cli(0, "stack", "state", run.StackID, "--number", string(raw(late.Number))), `"first"`)
	})
}

func TestFrozenWorkerCannotHarmAnotherThatSharesItsDataFolder(t *testing.T) {
	t.Parallel()
	g, frozen := withWorker(t, api.EngineTerraform)
	run := g.holdInPlan()
	frozen.signal(syscall.SIGSTOP)
	g.unblockNextPlan()
	write(t, "", g.dir, "hold-create")
	g.workerIn(frozen.dataDir)
	eventually(t, "the other worker applies", func() bool { return g.entered("create") == 1 })

	frozen.signal(syscall.SIGCONT)
	frozen.signal(syscall.SIGTERM)
	equal(t, "exit code", frozen.exitCode(), 0)
	g.open()
	g.succeeds(run)
	equal(t, "creates", g.entered("create"), 1)
	equal(t, "state", len(addresses(t, g.state(run.StackID))), 3)
}

func TestJobDeliveredTwiceAppliesOnce(t *testing.T) {
	t.Parallel()
	g, _ := withWorker(t, api.EngineTerraform)
	g.worker()
	run := g.holdInApply()
	deliverAgain := func() {
		testenv.Exec(t, g.database, `INSERT INTO river_job (kind, args, queue, max_attempts, priority, state, metadata)
			SELECT kind, args, queue, max_attempts, priority, 'available', '{"copy": true}' FROM river_job WHERE kind = 'run'`)
		eventually(t, "the copies are worked", func() bool {
			return testenv.Query[bool](t, g.database, "SELECT bool_and(state = 'completed') FROM river_job WHERE metadata ? 'copy'")
		})
	}
	deliverAgain()
	g.open()
	g.succeeds(run)
	deliverAgain()
	equal(t, "creates", g.entered("create"), 1)
	equal(t, "events", g.events(run.ID), []string{"run.queued", "run.planning", "run.applying", "run.succeeded"})
}

// strike signals the worker's processes whose command line starts with a program of this name.
func (p *process) strike(program string, signal syscall.Signal) {
	for _, pid := range p.runners() {
		path, _, _ := strings.Cut(read("/proc", strconv.Itoa(pid), "cmdline"), "\x00")
		if name, _, _ := strings.Cut(filepath.Base(path), "_"); name == program {
			_ = syscall.Kill(pid, signal) // it may have ended by itself
		}
	}
}

func TestEngineThatDiesEndsItsRunInterrupted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, program string
		engine        api.Engine
		signal        syscall.Signal
		want          string
	}{
		{"killed", "terraform", api.EngineTerraform, syscall.SIGKILL, "engine was killed"},
		{"launcher killed", "stackyard", api.EngineTerraform, syscall.SIGKILL, "engine was killed"},
		{"crashed", "tofu", api.EngineTofu, syscall.SIGABRT, "engine crashed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g, worker := withWorker(t, c.engine)
			run := g.holdInApply()
			worker.strike(c.program, c.signal)
			run = g.reaches(run, api.RunStatusInterrupted)
			contains(t, run.Message, c.want)
			contains(t, strings.Join(addresses(t, g.state(run.StackID)), " ")+string(raw(run.Unrecorded)), "local_file.first")
			worker.awaitClean()
		})
	}
}

func TestProviderThatDiesInMidCreateEndsItsRunInterrupted(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.changeWorkspace(api.WorkspaceChange{Env: api.Values{"PART_OF_BOTH_ADDRESSES": secret("shared")}})
		u.publish("item", engine, files{"main.tf": `
			resource "terraform_data" "done" { for_each = toset(["shared"]) }
			resource "time_sleep" "begun" {
			  for_each        = toset(["shared"])
			  create_duration = "10m"
			  depends_on      = [terraform_data.done]
			}`})
		run := u.order("item", nil)
		eventually(t, "the provider is at work", func() bool { return strings.Contains(u.runLog(run), "]: Still creating") })
		u.strike("terraform-provider-time", syscall.SIGKILL)
		run = u.reaches(run, api.RunStatusInterrupted)
		// A masked address is still matched with the state.
		equal(t, "unrecorded", run.Unrecorded, []api.UnrecordedResource{{Address: `time_sleep.begun["(sensitive)"]`, Stage: api.StageFailed}})
		lacks(t, string(raw(u.plan(run))), "shared")
	})
}

func TestLateStateReopensAStackThatWasDestroyedWithoutIt(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTofu)
	run := g.holdInApply()
	worker.kill()
	g.worker()
	g.reaches(run, api.RunStatusInterrupted)
	contains(t, g.succeeds(g.destroy(run.StackID)).Message, "no resource changed", "outside the state are untouched")
	equal(t, "first file", read(g.dir, "first"), "first")

	g.workerIn(worker.dataDir)
	g.awaitEvent(run, "state.recovered")
	equal(t, "status", g.stack(run.StackID).Status, api.StackStatusInterrupted)
	g.succeeds(g.destroy(run.StackID))
	equal(t, "first file", read(g.dir, "first"), "")
}

func TestVersionOfADeadWorkerIsPreparedElsewhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, quick...)
	u := s.serve("--workers=0").tenant("acme")
	hanging := s.out + "/engine"
	must(t, os.WriteFile(hanging, []byte(`#!/bin/sh
		[ $1 = version ] && echo '{"terraform_version": "1.11.0"}' && exit
		touch `+s.out+`/begun; sleep 600`), 0o755))
	worker := s.worker("--terraform", hanging)
	u.cli(0, "catalog", "publish", "testdata/file", "--no-wait")
	eventually(t, "the init has begun", func() bool { return slices.Contains(entries(s.out), "begun") })
	worker.powerCut()
	s.worker()
	u.publish("file", "", testdata("file"))
}

func TestEngineOutlivesAWorkerThatIsAContainersFirstProcess(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	u := s.serve("--workers=0").tenant("acme")
	contained := *s
	contained.through = []string{"unshare", "--map-current-user", "--pid", "--fork", "--mount-proc"}
	container := contained.worker()
	u.publish("gated", api.EngineTofu, testdata("gated"))
	g := newGate(u)
	run := g.holdInApply()

	first := childrenOf(container.command.Process.Pid)[0]
	must(t, syscall.Kill(childrenOf(first)[0], syscall.SIGKILL))
	equal(t, "the container's exit code", container.exitCode(), 137)
	s.workerIn(container.dataDir)
	g.reaches(run, api.RunStatusInterrupted)
	equal(t, "state", addresses(t, g.state(run.StackID)), []string{"local_file.first", "terraform_data.middle"})
}
