package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestApplyRidesOutADatabaseRestart(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		postgres := newPostgres(t, "fsync=off") // the machine stays up, so nothing written is lost
		u := newSiteOn(t, postgres).serve().tenant("acme")
		u.publish("gated", engine, testdata("gated"))
		g := newGate(u)
		run := g.holdInApply()

		postgres.Crash()
		status, _ := u.send(http.MethodGet, "/readyz", "")
		equal(t, "readiness", status, http.StatusServiceUnavailable)
		g.open()
		eventually(t, "the apply has ended, and its state is spooled", func() bool {
			return read(g.dir, "last") != "" && len(u.runners()) == 0 && len(entries(u.dataDir, "spool")) > 0
		})
		must(t, postgres.Start(t.Context()))

		u.succeeds(run)
		equal(t, "state", len(addresses(t, u.state(run.StackID))), 3)
		equal(t, "creates", g.entered("create"), 1)
		contains(t, u.runLog(run), "local_file.last: Creation complete")
		u.awaitClean()
		u.succeeds(u.destroy(run.StackID))
	})
}

func TestWorkerCutOffForLongerThanItsLeaseStopsItsEngine(t *testing.T) {
	t.Parallel()
	postgres := newPostgres(t, "fsync=off")
	u := newSiteOn(t, postgres, quick...).serve().tenant("acme")
	u.publish("gated", api.EngineTofu, testdata("gated"))
	g := newGate(u)
	run := g.holdInApply()

	postgres.Stop()
	eventually(t, "the engine has stopped", func() bool { return len(u.runners()) == 0 })
	must(t, postgres.Start(t.Context()))

	u.reaches(run, api.RunStatusInterrupted)
	u.awaitClean()
	equal(t, "state", addresses(t, u.state(run.StackID)), []string{"local_file.first", "terraform_data.middle"})
	equal(t, "creates", g.entered("create"), 1)
}

func TestRunDoesNotSucceedUntilItsStateIsStored(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	unstorable := func() api.Run {
		testenv.Exec(t, g.database, "ALTER TABLE checkpoints ADD CONSTRAINT refuse CHECK (false)")
		g = newGate(g.user)
		run := g.order()
		worker.awaitLog(`will be repeated.*run=` + run.ID)
		equal(t, "status", g.run(run.ID).Status, api.RunStatusApplying)
		var spooled []string
		eventually(t, "the spool has one state, and none that is being written", func() bool {
			spooled = entries(worker.dataDir, "spool")
			return len(spooled) == 1
		})
		lacks(t, read(filepath.Join(worker.dataDir, "spool", spooled[0])), "local_file", "lineage")
		return run
	}
	allow := func() { testenv.Exec(t, g.database, "ALTER TABLE checkpoints DROP CONSTRAINT refuse") }

	run := unstorable()
	allow()
	equal(t, "state", len(addresses(t, g.state(g.succeeds(run).StackID))), 3)
	worker.awaitClean()

	// The spool outlives both the worker and the run folder.
	run = unstorable()
	worker.kill()
	must(t, os.RemoveAll(filepath.Join(worker.dataDir, "runs")))
	allow()
	g.reaches(run, api.RunStatusInterrupted)
	g.workerIn(worker.dataDir).awaitClean()
	equal(t, "state", len(addresses(t, g.state(run.StackID))), 3)
	equal(t, "changes of a retry", g.succeeds(g.update(run.StackID, nil)).Changes, api.Changes{})
}

func TestLostStateIsAnErrorAndNeverAnEmptyStack(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	id := u.provision("file", inputs{"name": "a"})
	testenv.Exec(t, u.database, "DELETE FROM states")

	contains(t, u.reaches(u.update(id, nil), api.RunStatusFailed).Message, "missing from the database")
	u.reaches(u.destroy(id), api.RunStatusFailed)
	equal(t, "applies", read(u.out, "applies.log"), "a\n")
	_, err := u.api.GetStateWithResponse(t.Context(), id, nil)
	refused(t, err, http.StatusInternalServerError, "state_missing")
}

func TestEmptyTornOrForeignFileNeverBecomesAState(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("item", api.EngineTerraform, files{"main.tf": `
		variable "dir" {}
		variable "content" {}
		resource "terraform_data" "first" {}
		resource "terraform_data" "spoiler" {
		  depends_on = [terraform_data.first]
		  provisioner "local-exec" {
		    command     = "while [ ! -e ${var.dir}/go ]; do sleep 0.05; done; printf %s \"$CONTENT\" > terraform.tfstate; sleep 0.5; kill -9 $PPID"
		    environment = { CONTENT = var.content }
		  }
		}`})
	for _, content := range []string{"", `{"version": 4, "serial": 99, "lineage": "`, `{"version": 4, "serial": 99, "lineage": "another", "resources": []}`} {
		g := newGate(u)
		run := u.order("item", inputs{"dir": g.dir, "content": content})
		u.awaitCheckpoint(run)
		write(t, "", g.dir, "go")
		u.reaches(run, api.RunStatusInterrupted)
		contains(t, u.state(run.StackID), `"name": "first"`)
	}
}
