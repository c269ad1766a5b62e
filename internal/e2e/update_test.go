package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func TestReplacementWaitsForApprovalOfItsDigest(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("file", engine, testdata("file"))
		id := u.provision("file", inputs{"name": "old", "note": "kept"})
		state := u.state(id)

		run := u.reaches(u.update(id, inputs{"name": "new"}), api.RunStatusAwaitingApproval)
		equal(t, "changes", run.Changes, api.Changes{Replace: 1})
		contains(t, run.Message, "replace local_file.this", "filename", "order a new stack instead")
		plan := u.plan(run)
		equal(t, "digest", plan.Digest, run.PlanDigest)
		contains(t, string(raw(plan.Resources)), `"action":"replace"`, "old.txt", "new.txt", `"forces_replacement":true`)
		equal(t, "files", entries(u.out), []string{"applies.log", "old.txt"})
		equal(t, "state", u.state(id), state)
		u.awaitClean() // a run that waits holds no worker

		_, err := u.api.ApproveRunWithResponse(t.Context(), run.ID, nil, api.Approval{PlanDigest: "0" + run.PlanDigest})
		refused(t, err, http.StatusConflict, "wrong_digest")

		_, errs := atOnce(func(int) (*api.ApproveRunResult, error) {
			return u.api.ApproveRunWithResponse(t.Context(), run.ID, nil, api.Approval{PlanDigest: run.PlanDigest})
		})
		accepted := 0
		for _, err := range errs {
			if err == nil {
				accepted++
			}
		}
		equal(t, "approvals accepted", accepted, 1)
		equal(t, "approver", u.succeeds(run).ApprovedBy, "token:admin")
		equal(t, "files", entries(u.out), []string{"applies.log", "new.txt"})
		equal(t, "inputs", u.stack(id).Inputs, inputs{"name": "new", "note": "kept"}.encode())
	})
}

func TestUpdateThatNeverAppliesLeavesTheStackAsItWas(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	id := u.provision("file", inputs{"name": "old"})
	u.publish("file", "", files{"main.tf": `variable "name" {}`})
	asItWas := func() {
		t.Helper()
		stack := u.stack(id)
		equal(t, "status", stack.Status, api.StackStatusReady)
		equal(t, "version", stack.Version, "1.0.0")
		equal(t, "inputs", stack.Inputs, inputs{"name": "old"}.encode())
		equal(t, "file", read(u.out, "old.txt"), "hello")
	}

	superseded := u.reaches(u.update(id, inputs{"name": "a"}), api.RunStatusAwaitingApproval)
	upgrade := u.reaches(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "1.0.1"}), api.RunStatusAwaitingApproval)
	equal(t, "changes", upgrade.Changes, api.Changes{Destroy: 2})
	contains(t, u.reaches(superseded, api.RunStatusSuperseded).Message, upgrade.ID)
	_, err := u.api.ApproveRunWithResponse(t.Context(), superseded.ID, nil, api.Approval{PlanDigest: superseded.PlanDigest})
	refused(t, err, http.StatusConflict, "wrong_status")

	_, err = u.api.RejectRunWithResponse(t.Context(), upgrade.ID, nil)
	must(t, err)
	u.reaches(upgrade, api.RunStatusRejected)
	asItWas()

	cancelled := u.reaches(u.update(id, inputs{"name": "b"}), api.RunStatusAwaitingApproval)
	u.cancel(cancelled, false)
	u.reaches(cancelled, api.RunStatusCancelled)
	asItWas()

	u.reaches(u.update(id, inputs{"name": nil}), api.RunStatusFailed)
	asItWas()
}

func TestUpgradeThatDropsAProviderDestroysItsResources(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("file", engine, testdata("file"))
		id := u.provision("file", inputs{"name": "a"})
		u.publish("file", engine, files{"main.tf": `resource "random_pet" "a" {}`})
		u.succeedsIfApproved(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "1.0.1", Unset: []string{"name"}}))
		equal(t, "files", entries(u.out), []string{"applies.log"})
		equal(t, "state", addresses(t, u.state(id)), []string{"random_pet.a"})
		equal(t, "inputs", u.stack(id).Inputs, api.Inputs{})
	})
}

func TestWorkspaceDecidesWhichPlansWait(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	run := u.reaches(u.order("file", inputs{"name": "a"}), api.RunStatusAwaitingApproval)
	equal(t, "files", entries(u.out), nil)
	id := u.succeeds(u.approve(run)).StackID
	u.reaches(u.destroy(id), api.RunStatusAwaitingApproval)

	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	equal(t, "changes", u.succeeds(u.update(id, inputs{"name": "b"})).Changes, api.Changes{Replace: 1})

	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleDestructive})
	u.succeeds(u.destroy(id))
	equal(t, "files", entries(u.out), []string{"applies.log"})
	_, err := u.tryStart(id, api.NewRun{Action: api.ActionUpdate})
	refused(t, err, http.StatusConflict, "wrong_status")
}

func TestForgettingAResourceWaitsForApproval(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `resource "terraform_data" "a" {}`})
		id := u.provision("item", nil)
		u.publish("item", engine, files{"main.tf": "removed {\n from = terraform_data.a\n lifecycle { destroy = false }\n}"})
		run := u.reaches(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "1.0.1"}), api.RunStatusAwaitingApproval)
		equal(t, "changes", run.Changes, api.Changes{Forget: 1})
		u.succeeds(u.approve(run))
		equal(t, "version", u.stack(id).Version, "1.0.1")
	})
}

func TestApplyUsesPlannedVariablesAndCurrentCredentials(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{
			"terraform.tfvars": `region = "from the module"`,
			"main.tf": `
				variable "dir" {}
				variable "region" {}
				variable "session" { ephemeral = true }
				resource "terraform_data" "a" {
				  provisioner "local-exec" {
				    command     = "echo ${var.region} $API_KEY $SESSION > ${var.dir}/seen"
				    environment = { SESSION = var.session }
				  }
				}`,
		})
		settings := func(age string) api.WorkspaceChange {
			return api.WorkspaceChange{
				Approval:  api.ApprovalRuleAlways,
				Variables: api.Values{"region": value(age + "-region"), "session": secret(age + "-session"), "undeclared": value(1)},
				Env:       api.Values{"API_KEY": secret(age + "-key")},
			}
		}
		u.changeWorkspace(settings("old"))
		run := u.reaches(u.order("item", nil), api.RunStatusAwaitingApproval)
		u.changeWorkspace(settings("new"))
		u.succeeds(u.approve(run))
		equal(t, "what the apply saw", read(u.out, "seen"), "old-region new-key new-session\n")
		lacks(t, u.runLog(run), "undeclared")
	})
}

func TestFailedApplyKeepsItsPartialState(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("gated", engine, testdata("gated"))
		fail := func() (*gate, string) {
			g := newGate(u)
			write(t, "", g.dir, "fail")
			run := u.reaches(g.order(), api.RunStatusFailed)
			contains(t, run.Message, "local-exec provisioner error", "terraform_data.middle", "exit status 1")
			equal(t, "status", u.stack(run.StackID).Status, api.StackStatusFailed)
			equal(t, "state", addresses(t, u.state(run.StackID)), []string{"local_file.first", "terraform_data.middle"})
			must(t, os.Remove(filepath.Join(g.dir, "fail")))
			return g, run.StackID
		}

		g, id := fail()
		retry := u.reaches(u.update(id, nil), api.RunStatusAwaitingApproval)
		equal(t, "changes", retry.Changes, api.Changes{Add: 1, Replace: 1})
		contains(t, retry.Message, "tainted")
		u.succeeds(u.approve(retry))
		equal(t, "last file", read(g.dir, "last"), "last")

		g, id = fail()
		u.succeeds(u.destroy(id))
		equal(t, "first file", read(g.dir, "first"), "")
	})
}

func TestProvidersOwnMessageReachesTheRun(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, name := withDatabases(t, engine)
		u.changeWorkspace(api.WorkspaceChange{Env: api.Values{"PGPASSWORD": secret("not the password")}})
		run := u.reaches(u.order("database", inputs{"name": name}), api.RunStatusFailed)
		contains(t, run.Message, "password authentication failed", "postgresql_role.owner")
	})
}

func TestStackThatCannotPlanCanBeDestroyed(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("item", "", files{"main.tf": `data "local_file" "a" { filename = "missing.txt" }`})
	run := u.reaches(u.order("item", nil), api.RunStatusFailed)
	contains(t, run.Message, "missing.txt")
	equal(t, "status", u.stack(run.StackID).Status, api.StackStatusFailed)
	u.succeeds(u.destroy(run.StackID))
	equal(t, "status", u.stack(run.StackID).Status, api.StackStatusDestroyed)
}

func TestSecondRunBesideAnActiveOneIsRefused(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("gated", "", testdata("gated"))
	g := newGate(u)
	run := g.holdInApply()
	_, err := u.tryStart(run.StackID, api.NewRun{Action: api.ActionDestroy})
	contains(t, refused(t, err, http.StatusConflict, "run_active"), run.ID)
	g.open()
	u.succeeds(run)

	destroy := func() string {
		started, err := u.api.StartRunWithResponse(t.Context(), run.StackID, &api.StartRunParams{IdempotencyKey: new("key")}, api.NewRun{Action: api.ActionDestroy})
		must(t, err)
		return u.succeeds(*started.JSON202).ID
	}
	first := destroy()
	equal(t, "run for the same key", destroy(), first)
}
