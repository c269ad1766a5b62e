package e2e

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func (u *user) setPolicy(name, source string, flags ...string) {
	u.t.Helper()
	file := filepath.Join(u.t.TempDir(), name+".rego")
	write(u.t, source, file)
	u.cli(0, append([]string{"policy", "set", name, file}, flags...)...)
}

func TestPoliciesDenyWarnAndAskForApproval(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.workspace(api.NewWorkspace{Name: "other"})
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever, Variables: api.Values{"note": secret("hush-hush")}})
		u.publish("file", engine, testdata("file"))
		u.setPolicy("words", `package main
deny[msg] {
  change := input.resource_changes[_]
  change.change.after.content == "forbidden"
  msg := sprintf("%s may not say that", [change.address])
}
warn[msg] { msg := sprintf("the note is %s", [input.variables.note.value]) }`)
		u.setPolicy("tickets", `package main
approve contains sprintf("%s has no ticket", [input.stackyard.owner]) if {
  input.stackyard.external_ref == ""
  input.stackyard.action == "create"
}`, "--workspace", "main")

		denied := u.reaches(u.order("file", inputs{"name": "a", "text": "forbidden"}), api.RunStatusFailed)
		contains(t, denied.Message, "denied by the policy words: local_file.this may not say that")
		contains(t, string(raw(u.plan(denied).Rulings)), "the note is (sensitive)")
		lacks(t, u.runLog(denied), "hush-hush")
		refused(t, u.tryApprove(denied, denied.PlanDigest), http.StatusConflict, "wrong_status")
		equal(t, "files", entries(u.out), nil)

		contains(t, u.cli(0, "order", "file", "-w", "other", "--set", "name=b"), "Policy words (warn)")
		run := u.reaches(u.order("file", inputs{"name": "c"}), api.RunStatusAwaitingApproval)
		contains(t, run.Message, "tickets: token:admin has no ticket")

		u.setPolicy("broken", "package main\ndeny contains \"never\" if count(input.resource_changes) / 0 > 1")
		contains(t, u.reaches(u.approve(run), api.RunStatusFailed).Message, "broken: the policy failed", "broken.rego:2", "divide by zero")
		contains(t, refused(t, u.tryApprove(run, run.PlanDigest), http.StatusConflict, "wrong_digest"), "The policies have changed")
		equal(t, "files", entries(u.out), []string{"applies.log", "b.txt"})

		contains(t, u.cli(0, "policy", "list", "-w", "main"), "broken", "words", "tickets")
		u.cli(0, "policy", "delete", "broken")
		u.succeedsIfApproved(u.order("file", inputs{"name": "c"}))
	})
}

func TestPolicyFromHCPTerraformDeniesAPreviewThatThenFailsItsPipeline(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.setPolicy("hcp", `package terraform.policies.words
import input.plan as tfplan
import input.run as tfrun
deny[msg] {
  tfplan.resource_changes[_].change.after.content == "forbidden"
  tfrun.speculative
  not tfrun.is_destroy
  msg := sprintf("%s of %s, by %s", [tfrun.workspace.name, tfrun.organization.name, tfrun.created_by])
}`)
	preview := []string{"order", "file", "-w", "main", "--set", "name=a", "--preview", "--json", "--set"}
	stdout, progress := stackyard(t, u.cliEnv(), 1, append(preview, "text=forbidden")...)
	var run api.Run
	must(t, json.Unmarshal([]byte(stdout), &run))
	equal(t, "denied", run.Denied, true)
	contains(t, progress, "denied by the policy hcp: main of acme, by admin")
	u.cli(1, "run", "log", run.ID, "--follow")
	lacks(t, u.cli(0, append(preview, "text=fine")...), "denied")

	file := filepath.Join(t.TempDir(), "old.rego")
	write(t, "package main\ndeny contains \"a\" if input.tfplan.resource_changes[_]", file)
	contains(t, u.cli(1, "policy", "set", "old", file), "old.rego:2", "input.tfplan", "never such a field")
}
