package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

// layered reaches its file's name through a local, a child module's variable, and another local.
var layered = files{
	"main.tf": `
variable "dir" {}
variable "title" {}
variable "text" { default = "first" }
variable "token" {
  default   = "secret-one"
  sensitive = true
}
locals { slug = lower(var.title) }
module "site" {
  source   = "./site"
  for_each = toset(["a"])
  prefix   = "${var.dir}/${local.slug}"
}
resource "terraform_data" "note" { input = { text = var.text, token = var.token } }
resource "terraform_data" "follower" { triggers_replace = module.site["a"].id }
output "text" { value = var.text }`,
	"site/main.tf": `
variable "prefix" {}
locals { path = "${var.prefix}.html" }
resource "local_file" "page" {
  filename = local.path
  content  = "page"
}
output "id" { value = local_file.page.id }`,
}

const layeredPage = `module.site["a"].local_file.page`

func planned(t *testing.T, plan api.Plan, address string) api.PlannedResource {
	t.Helper()
	i := slices.IndexFunc(plan.Resources, func(r api.PlannedResource) bool { return r.Address == address })
	equal(t, address+" is in the plan "+string(raw(plan)), i >= 0, true)
	return plan.Resources[i]
}

func TestReplacementNamesTheInputBehindIt(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("site", engine, layered)
		id := u.provision("site", inputs{"title": "Old"})
		state := u.state(id)

		run := u.reaches(u.update(id, inputs{"title": "New", "text": "second", "token": "secret-two"}), api.RunStatusAwaitingApproval)
		contains(t, run.Message, "the input title changed", "order a new stack instead")
		plan := u.plan(run)
		page := planned(t, plan, layeredPage)
		equal(t, "reason", page.Reason, "the input title changed, and filename cannot be changed in place")
		contains(t, page.Advice, "order a new stack instead")
		equal(t, "inputs behind the resource that follows", planned(t, plan, "terraform_data.follower").Inputs, []string{"title"})
		note := planned(t, plan, "terraform_data.note")
		equal(t, "inputs behind the update", note.Inputs, []string{"text", "token"})
		contains(t, string(raw(note)), `"name":"input","sensitive":true`, `"unknown":true`)
		equal(t, "outputs", string(raw(plan.Outputs)), `[{"after":"second","before":"first","changed":true,"name":"text"}]`)
		shown := u.cli(0, "run", "plan", run.ID)
		contains(t, shown, "replace "+layeredPage+": the input title changed", `new.html"  (forces replacement)`, "(known after apply)", `content = "page"  (unchanged)`)
		lacks(t, shown+u.cli(0, "run", "plan", run.ID, "--json"), "secret-one", "secret-two")
		equal(t, "files", entries(u.out), []string{"old.html"})

		u.cli(0, "run", "reject", run.ID)
		equal(t, "inputs", string(raw(u.stack(id).Inputs)), `{"title":"Old"}`)
		equal(t, "state", u.state(id), state)
	})
}

func TestPreviewsCannotBeAppliedAndChangeNothing(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.changeWorkspace(api.WorkspaceChange{MaxStacks: new(int32(1))})
	id := u.provision("file", inputs{"name": "a"})
	waiting := u.reaches(u.update(id, inputs{"name": "b"}), api.RunStatusAwaitingApproval)
	before := u.text("/v1/stacks")

	contains(t, u.cli(0, "order", "file", "-w", "main", "--set", "name=c", "--preview"), "2 to add", "c.txt", "this is a preview")
	contains(t, u.cli(0, "stack", "destroy", id, "--preview"), "2 to destroy")
	u.publish("file", "", files{"main.tf": read("testdata/file/main.tf"), "more.tf": `resource "terraform_data" "more" {}`})
	contains(t, u.cli(0, "stack", "upgrade", id, "--preview"), "From version 1.0.0 to 1.0.1", "create terraform_data.more")
	preview := u.succeeds(u.start(id, api.NewRun{Action: api.ActionUpdate, Inputs: inputs{"name": "d"}.encode(), Preview: true}))
	contains(t, preview.Message, "1 replaced", "would wait for approval")
	contains(t, refused(t, u.tryApprove(preview, preview.PlanDigest), http.StatusConflict, "wrong_status"), "is a preview")
	equal(t, "stacks", u.text("/v1/stacks"), before)
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log"})

	u.succeeds(u.approve(waiting))
	contains(t, u.cli(0, "stack", "upgrade", id), "1 added")
	equal(t, "version", u.stack(id).Version, "1.0.1")
	equal(t, "files", entries(u.out), []string{"applies.log", "b.txt"})
}

func TestReplaceRebuildsOnlyWhatItNames(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("pair", engine, files{"main.tf": `
resource "terraform_data" "a" { for_each = toset(["x=1", "y"]) }
output "x" { value = terraform_data.a["x=1"].id }
output "y" { value = terraform_data.a["y"].id }`})
		id := u.provision("pair", nil)
		x, y := u.output(id, "x"), u.output(id, "y")

		_, err := u.tryStart(id, api.NewRun{Action: api.ActionUpdate, Replace: []string{"terraform_data.b", "terraform_data.a", "-destroy"}})
		contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"),
			"replace[0]: terraform_data.b is not in the stack's state", "several instances", `replace[2]: "-destroy" is not a resource's address`)

		contains(t, u.cli(3, "stack", "update", id, "--replace", `terraform_data.a[ "x=1" ]`), "its replacement was asked for")
		u.succeeds(u.approve(u.stack(id).Run))
		equal(t, "x is the same", u.output(id, "x") == x, false)
		equal(t, "y", u.output(id, "y"), y)
	})
}

func TestEphemeralResourceIsNoChange(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `
variable "v" {}
ephemeral "random_password" "p" { length = 12 }
resource "terraform_data" "d" { input = var.v }`})
		first := u.succeeds(u.order("item", inputs{"v": "1"}))
		equal(t, "changes of the order", first.Changes, api.Changes{Add: 1})
		equal(t, "changes of the update", u.succeeds(u.update(first.StackID, inputs{"v": "2"})).Changes, api.Changes{Change: 1})
		equal(t, "drift", u.check(first.StackID), nil)
		equal(t, "changes of the destroy", u.succeeds(u.destroy(first.StackID)).Changes, api.Changes{Destroy: 1})
	})
}

func TestApproverSeesChecksAndWarningsWithThePlan(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `
variable "v" { default = 1 }
resource "terraform_data" "x" { triggers_replace = var.v }
data "null_data_source" "old" {}
check "size" {
  assert {
    condition     = var.v < 2
    error_message = "Size is unwise."
  }
}`})
		run := u.reaches(u.update(u.provision("item", nil), inputs{"v": 2}), api.RunStatusAwaitingApproval)
		plan := u.plan(run)
		equal(t, "checks", plan.Checks, []api.PlannedCheck{{Address: "check.size", Status: "fail", Problems: []string{"Size is unwise."}}})
		contains(t, strings.Join(plan.Warnings, " "), "Deprecated", "data.null_data_source.old")
		contains(t, u.cli(0, "run", "plan", run.ID), "check.size: fail. Size is unwise.", "Warning: Deprecated")
		contains(t, u.signedIn().visit("GET /runs/"+run.ID, "").body, "check.size fails. Size is unwise.")
	})
}

func TestDeposedObjectHasItsOwnClaimInThePlan(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"main.tf": `
variable "dir" {}
variable "name" {}
resource "local_file" "f" {
  filename = "${var.dir}/${var.name}"
  content  = "x"
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "test ${var.name} != two" }
}`})
		id := u.provision("item", inputs{"name": "one"})
		u.reaches(u.approve(u.rename(id, "two")), api.RunStatusFailed)
		objects := map[api.ResourceAction]string{}
		for _, r := range u.plan(u.rename(id, "three")).Resources {
			objects[r.Action] = strings.ReplaceAll(r.Claim.Object, u.out, "")
		}
		equal(t, "objects", objects, map[api.ResourceAction]string{"replace": `local_file "/three"`, "delete": `local_file "/one"`})
	})
}
