package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

var keyed = files{"main.tf": `
variable "name" { type = string }
variable "size" { default = 1 }
variable "api_key" {
  type      = string
  sensitive = true
}
resource "terraform_data" "this" {
  input = var.api_key
  provisioner "local-exec" { command = "test ${var.size} -gt 0" }
}
resource "terraform_data" "other" { input = var.size }
output "key" {
  value     = terraform_data.this.output
  sensitive = true
}
output "size" { value = terraform_data.other.output }`}

func withKeyed(t *testing.T) *user {
	t.Parallel()
	u := ready(t, deliveryEnv...)
	u.publish("keyed", "", keyed)
	u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"api_key": secret("first-hush")}})
	return u
}

func TestRotatedSecretReachesFiftyStacksWithOneApproval(t *testing.T) {
	u := withKeyed(t)
	u.workspace(api.NewWorkspace{Name: "prod", Variables: api.Values{"api_key": secret("first-hush")}})
	sheet := "name\n"
	for i := range 25 {
		sheet += fmt.Sprintf("s%d\n", i)
	}
	write(t, sheet, u.out, "rows.csv")
	for _, name := range []string{"main", "prod"} {
		u.cli(0, "bulk", "order", "keyed", u.out+"/rows.csv", "-w", name, "--yes")
		_, err := u.api.UpdateWorkspaceWithResponse(t.Context(), name, api.WorkspaceChange{Approval: api.ApprovalRuleAlways, Variables: api.Values{"api_key": secret("second-hush")}})
		must(t, err)
	}
	outdated := func() int { return len(get[api.StackList](u, "/v1/stacks?outdated=true&limit=100").Items) }
	eventually(t, "all are outdated", func() bool { return outdated() == 50 })

	id := regexp.MustCompile(`rol_\w+`).FindString(u.cli(0, "rollout", "preview", "--outdated"))
	u.cli(3, "rollout", "start", id, "--batch-size", "50")
	eventually(t, "all wait", func() bool { return get[api.Rollout](u, "/v1/rollouts/"+id).Runs["awaiting_approval"] == 50 })
	contains(t, u.cli(0, "rollout", "show", id), "awaiting")
	groups := get[api.PlanGroupList](u, "/v1/approvals?batch_id="+id).Items
	equal(t, "groups", len(groups), 1)
	stale := `{"plans": [{"run_id": "` + groups[0].Runs[0].ID + `", "plan_digest": "other"}]}`
	_, answer := u.send(http.MethodPost, "/v1/approvals", stale)
	contains(t, answer, `"done":[]`)
	lacks(t, u.with("eve", "approver").cli(0, "rollout", "approve", id, "--yes"), "hush")
	eventually(t, "it is done", func() bool { return get[api.Rollout](u, "/v1/rollouts/"+id).Runs["succeeded"] == 50 })
	for _, st := range u.stacks() {
		equal(t, "the key of "+st.Name, u.output(st.ID, "key"), "second-hush")
	}
	equal(t, "outdated", outdated(), 0)
}

func TestMaintainerMendsAnothersStackAndAnAuditorTellsWhatHappened(t *testing.T) {
	admin := withKeyed(t)
	ann, mender, eve, auditor := admin.with("ann", "requester"), admin.with("max", "maintainer@main"), admin.with("eve", "approver"), admin.with("audit", "auditor")
	hook := newReceiver(t)
	signing := admin.hook("create", "siem", hook.URL, "--events", "audit.*")
	failed := ann.reaches(ann.order("keyed", inputs{"name": "a", "size": 0, "api_key": "own-hush"}), api.RunStatusFailed)
	id := failed.StackID
	admin.settles(admin.start(id, api.NewRun{Action: api.ActionUpdate, Preview: true}))
	equal(t, "the latest run after a preview", admin.stack(id).Run.ID, failed.ID)
	equal(t, "failed runs", get[api.RunList](mender, "/v1/runs?status=failed").Items[0].ID, failed.ID)

	admin.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	mend := mender.reaches(mender.update(id, inputs{"size": 2}), api.RunStatusAwaitingApproval)
	mender.succeeds(eve.approve(mend))
	contains(t, mender.cli(0, "whoami"), "maintainer", "change any stack")
	for _, u := range []*user{mender, auditor} {
		lacks(t, u.text("/v1/stacks/"+id)+u.text("/v1/runs")+u.runLog(mend)+u.text("/v1/runs/"+mend.ID+"/plan")+u.text("/v1/workspaces/main"), "hush")
		equal(t, "secrets", []int{u.status("GET /v1/stacks/"+id+"/outputs?reveal=true", ""), u.status("GET /v1/stacks/"+id+"/state", "")}, []int{403, 403})
	}

	entry := get[api.AuditList](auditor, "/v1/audit?action=run.approve&workspace=main").Items[0]
	equal(t, "who approved", entry.Actor, "token:eve")
	equal(t, "what it changed", string(raw(auditor.run(mend.ID).InputChanges)), `[{"after":2,"before":0,"name":"size"}]`)
	contains(t, auditor.text("/v1/audit?action=workspace.update"), `"approval.before":"destructive"`)
	lacks(t, auditor.text("/v1/audit?limit=1000"), "hush")
	eventually(t, "the approval reaches the webhook", func() bool {
		return slices.ContainsFunc(hook.verified(t, signing), func(e api.Event) bool { return e.Data["action"] == "run.approve" })
	})
}

func TestOrderThatWasTurnedDownFreesItsNameAndItsPlace(t *testing.T) {
	u := withKeyed(t)
	u.cli(0, "workspace", "update", "main", "--approval", "always", "--max-stacks", "1")
	order := []string{"order", "keyed", "-w", "main", "--name", "shop", "--set", "name=a"}
	u.cli(3, order...)
	equal(t, "a rejection with no body", u.status("POST /v1/runs/"+u.stacks()[0].Run.ID+"/reject", ""), http.StatusOK)
	u.cli(3, order...)
	equal(t, "failed stacks", len(get[api.StackList](u, "/v1/stacks?status=failed").Items), 0)
}

func TestAdminRepairsAStateThroughAPlan(t *testing.T) {
	u := withKeyed(t)
	id := u.provision("keyed", inputs{"name": "a", "size": 2})
	u.cli(0, "stack", "update", id, "--set", "size=3", "--target", "terraform_data.this")
	equal(t, "what was not targeted", u.output(id, "size"), "2")
	u.cli(0, "stack", "update", id, "--unset", "size")
	equal(t, "an unset input", u.output(id, "size"), "1")

	u.cli(0, "workspace", "update", "main", "--frozen")
	forget := api.NewRun{Action: api.ActionUpdate, Forget: []string{"terraform_data.other"}}
	_, err := u.tryStart(id, forget)
	refused(t, err, http.StatusConflict, "workspace_frozen")
	forget.PassFreeze = "INC1"
	waiting := u.reaches(u.start(id, forget), api.RunStatusAwaitingApproval)
	contains(t, waiting.Message, "terraform_data.other")
	u.succeeds(u.approve(waiting))
	contains(t, u.text("/v1/audit"), "INC1")
	equal(t, "what is left", addresses(t, u.state(id)), []string{"terraform_data.this"})

	u.cli(0, "workspace", "update", "main", "--frozen=false")
	u.succeeds(u.update(id, nil))
	u.publishSecond("keyed", files{"main.tf": strings.NewReplacer(`"other"`, `"renamed"`, ".other", ".renamed").Replace(keyed["main.tf"])})
	moved := u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0", Move: map[string]string{"terraform_data.other": "terraform_data.renamed"}})
	u.succeedsIfApproved(moved)
	equal(t, "what the move has lost", u.run(moved.ID).Changes.Destroy, 0)
	equal(t, "addresses", addresses(t, u.state(id)), []string{"terraform_data.renamed", "terraform_data.this"})
}

func TestPinnedWorkspaceKeepsItsVersionUntilAnotherIsPromoted(t *testing.T) {
	u := withKeyed(t)
	u.cli(0, "workspace", "update", "main", "--pin", "keyed=1.0.0")
	u.publishSecond("keyed", files{"main.tf": keyed["main.tf"] + "\nvariable \"zone\" { type = string }"})
	id := u.provision("keyed", inputs{"name": "a"})
	equal(t, "version", u.stack(id).Version, "1.0.0")
	contains(t, u.cli(1, "stack", "update", id, "--version", "2.0.0", "--set", "zone=a"), "pins keyed to 1.0.0")
	contains(t, u.cli(0, "rollout", "preview", "keyed", "--set", "zone=b"), "1 invalid", "pins keyed")
	u.cli(0, "workspace", "update", "main", "--pin", "keyed=2.0.0")
	u.cli(0, "rollout", "start", regexp.MustCompile(`rol_\w+`).FindString(u.cli(0, "rollout", "preview", "keyed", "--set", "zone=b")))
	equal(t, "after the rollout", u.stack(id).Version+string(u.stack(id).Inputs["zone"]), `2.0.0"b"`)
}

func TestCommandLineServesAPipeline(t *testing.T) {
	u := withKeyed(t)
	for _, size := range []string{"2", "3"} {
		contains(t, u.cli(0, "order", "keyed", "-w", "main", "--name", "shop", "--set", "name=a", "--set", "size="+size, "--or-update"), "size")
	}
	printed, _ := stackyard(t, u.cliEnv(), 0, "stack", "outputs", "shop", "--raw", "size")
	equal(t, "a raw output", printed, "3")
	printed, _ = stackyard(t, u.cliEnv(), 1, "order", "keyed", "-w", "main", "--var-file", "none.tfvars", "--json")
	equal(t, "an error of its own is JSON", json.Valid([]byte(printed)), true)

	write(t, "name,size\nb,1\n", u.out, "rows.csv")
	u.cli(0, "bulk", "order", "keyed", u.out+"/rows.csv", "-w", "main", "--yes")
	write(t, "name,size,label.team\nb,5,shop\n", u.out, "rows.csv")
	u.cli(0, "bulk", "order", "keyed", u.out+"/rows.csv", "-w", "main", "--yes", "--update")
	equal(t, "a row that has changed", u.output(u.stacks()[0].ID, "size")+u.stacks()[0].Labels["team"], "5shop")

	write(t, "package main\ndeny contains \"too large\" if to_number(input.variables.size.value) == 5", u.out, "size.rego")
	equal(t, "plans that a policy would deny", strings.Count(u.cli(0, "policy", "try", u.out+"/size.rego"), "too large"), 1)
	u.cli(0, "workspace", "export", "main", u.out+"/export")
	equal(t, "exports", len(entries(u.out+"/export")), 3) // with workspace.json

	old := u.with("ci", "viewer")
	renewed, _ := stackyard(t, u.cliEnv(), 0, "token", "rotate", "ci", "--overlap", "1h")
	both := func() []int {
		return []int{old.status("GET /v1/stacks", ""), u.as(strings.TrimSpace(renewed)).status("GET /v1/stacks", "")}
	}
	equal(t, "during the overlap", both(), []int{200, 200})
	u.cli(0, "token", "revoke", "ci")
	equal(t, "after it is revoked", both(), []int{401, 401})
}

func TestRolloutNeverGoesPastAFailureAFreezeOrAWaitUnasked(t *testing.T) {
	u := withKeyed(t)
	u.workspace(api.NewWorkspace{Name: "prod", Variables: api.Values{"api_key": secret("hush")}})
	u.provision("keyed", inputs{"name": "a"})
	prod := u.succeeds(u.orderInto("prod", "keyed", inputs{"name": "a"})).StackID
	preview := func(size, wait string) string {
		return regexp.MustCompile(`rol_\w+`).FindString(u.cli(0, "rollout", "preview", "keyed", "--set", "size="+size, "--workspaces", "main,prod", "--wait", wait))
	}
	says := func(id, words string) {
		eventually(t, "the rollout says "+words, func() bool { return strings.Contains(get[api.Rollout](u, "/v1/rollouts/"+id).Message, words) })
	}
	id := preview("2", "2h")
	u.cli(0, "rollout", "start", id, "--no-wait")
	says(id, "Waiting until")
	u.cli(0, "rollout", "stop", id)
	u.cli(0, "rollout", "start", id, "--no-wait")
	says(id, "Waiting until")
	u.cli(0, "rollout", "stop", id)
	contains(t, u.text("/v1/audit?workspace=prod"), "rollout.stop")

	id = preview("3", "manual")
	u.cli(0, "workspace", "update", "prod", "--frozen")
	for _, words := range []string{"Paused before the workspace prod", "is frozen"} {
		u.cli(0, "rollout", "start", id, "--no-wait")
		says(id, words)
	}
	equal(t, "prod so far", u.output(prod, "size"), "1")
	u.cli(0, "workspace", "update", "prod", "--frozen=false")
	u.cli(0, "rollout", "start", id)
	equal(t, "prod in the end", u.output(prod, "size"), "3")
}

func TestPreviewIsAppliedOnlyAsItWasShown(t *testing.T) {
	u := withKeyed(t)
	id := u.provision("keyed", inputs{"name": "a"})
	portal := u.signedIn()
	send := func(run api.Run) int { return portal.visit("POST /runs/"+run.ID+"/send", "").status }
	preview := func(targets ...string) api.Run {
		return u.succeeds(u.start(id, api.NewRun{Action: api.ActionUpdate, Preview: true, Inputs: inputs{"size": 2}.encode(), Targets: targets}))
	}
	equal(t, "one with a target", send(preview("terraform_data.other")), http.StatusConflict)
	older := preview()
	u.succeeds(u.update(id, inputs{"name": "b"}))
	equal(t, "one from before another's change", send(older), http.StatusConflict)
	equal(t, "a fresh one", send(preview()), http.StatusSeeOther)
}
