//go:build systems

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

const removesFile = `
variable "edition" { type = string }
variable "file" { type = string }
action "local_command" "remove" {
  config {
    command   = "rm"
    arguments = [var.file]
  }
}
resource "terraform_data" "this" {
  input = var.edition
  lifecycle {
    action_trigger {
      events  = [after_create, after_update]
      actions = [action.local_command.remove]
    }
  }
}`

func TestOnNewestTerraformAnInvocationIsShownAndWaitsOnAnUpdate(t *testing.T) {
	t.Parallel()
	for address, module := range map[string]files{
		"action.local_command.remove": {"main.tf": removesFile},
		"module.child.action.local_command.remove": {"child/main.tf": removesFile, "main.tf": `
variable "edition" { type = string }
variable "file" { type = string }
module "child" {
  source  = "./child"
  edition = var.edition
  file    = var.file
}`},
	} {
		u := ready(t)
		u.publish("item", api.EngineTerraform, module)
		u.setPolicy("actions", "package main\nwarn contains sprintf(\"it runs %s\", [a.address]) if some a in input.action_invocations")
		file := filepath.Join(u.out, "file")
		write(t, "here", file)
		id := u.provision("item", inputs{"edition": "1", "file": file})
		equal(t, "the file after the order", read(file), "")

		write(t, "here", file)
		run := u.reaches(u.update(id, inputs{"edition": "2"}), api.RunStatusAwaitingApproval)
		equal(t, "changes", run.Changes, api.Changes{Change: 1, Invoke: 1})
		contains(t, run.Message, "invoke "+address)
		plan := u.plan(run)
		equal(t, "invocations", len(plan.Invocations), 1)
		equal(t, "address", plan.Invocations[0].Address, address)
		contains(t, string(raw(plan.Rulings)), "it runs "+address)
		contains(t, u.cli(0, "run", "show", run.ID), address, "1 to invoke")
		contains(t, u.signedIn().visit("GET /runs/"+run.ID, "").body, address)
		equal(t, "the file while the plan waits", read(file), "here")

		u.succeeds(u.approve(run))
		equal(t, "the file after the update", read(file), "")
		contains(t, u.runLog(run), address)
		lacks(t, u.runLog(run), `"@level"`, `{"`)
	}
}

func TestOnNewestTerraformAnInvokedActionRunsOnceWhenItsWorkerIsKilled(t *testing.T) {
	t.Parallel()
	s := newSite(t, quick...)
	u := s.serve("--workers=0").tenant("acme")
	dataDir := t.TempDir()
	worker := s.workerIn(dataDir)
	u.publish("item", api.EngineTerraform, files{"stackyard.hcl": `operation "restart" { invoke = "action.local_command.restart" }`, "main.tf": `
variable "dir" { type = string }
variable "edition" { default = "1" }
action "local_command" "restart" {
  config {
    command   = "sh"
    arguments = ["-c", "echo restarted >> ${var.dir}/log; while [ -e ${var.dir}/hold ]; do sleep 0.1; done"]
  }
}
resource "terraform_data" "this" { triggers_replace = var.edition }
output "edition" { value = terraform_data.this.triggers_replace }`})
	restarts := func() int { return strings.Count(read(u.out, "log"), "restarted") }
	id := u.provision("item", nil)
	u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"edition": value("2")}})

	run := u.succeeds(u.do(id, "restart", nil))
	equal(t, "the run", []any{run.Action, run.Changes}, []any{api.ActionUpdate, api.Changes{Invoke: 1}})
	equal(t, "restarts", restarts(), 1)
	equal(t, "the edition, whose change is pending", u.output(id, "edition"), "1")

	write(t, "", u.out, "hold")
	run = u.do(id, "restart", nil)
	eventually(t, "the action is under way", func() bool { return restarts() == 2 })
	worker.killTree()
	must(t, os.Remove(filepath.Join(u.out, "hold")))
	s.workerIn(dataDir)
	contains(t, u.reaches(run, api.RunStatusInterrupted).Message, "is not run again")
	equal(t, "the stack's status", u.stack(id).Status, api.StackStatusReady)

	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	run = u.reaches(u.do(id, "restart", nil), api.RunStatusAwaitingApproval)
	equal(t, "restarts after the kill", restarts(), 2)
	u.succeeds(u.approve(run))
	equal(t, "restarts after an approval", restarts(), 3)
}
