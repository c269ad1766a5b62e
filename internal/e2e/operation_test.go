package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

var machine = files{"main.tf": `
variable "size" { default = "small" }
variable "running" { default = true }
variable "image" { default = "a" }
resource "random_password" "root" {
  count  = 2
  length = 20
}
resource "terraform_data" "machine" {
  input            = "${var.size} ${var.running}"
  triggers_replace = var.image
}
output "state" { value = "${var.size} ${var.running}" }
output "password" {
  value     = random_password.root[1].result
  sensitive = true
}`, "stackyard.hcl": `
operation "rotate" { replace = ["random_password.root"] }
operation "resize" { inputs = ["size"] }
operation "stop" { set = { running = false } }`}

func (u *user) do(stackID, operation string, in inputs) api.Run {
	u.t.Helper()
	return u.start(stackID, api.NewRun{Action: api.ActionUpdate, Operation: operation, Inputs: in.encode()})
}

func TestOnlyWhatAnOperationDeclaresNeedsNoApproval(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("machine", "", machine)
	dev := u.with("dev", "requester")
	id := dev.provision("machine", nil)

	run := dev.succeeds(dev.do(id, "rotate", nil))
	equal(t, "changes", run.Changes, api.Changes{Replace: 2})
	equal(t, "operation", run.Operation, "rotate")
	contains(t, dev.cli(0, "stack", "do", id, "resize", "--set", "size=large"), "large true")
	contains(t, dev.cli(0, "stack", "do", id, "stop"), "large false")
	for body, want := range map[string]string{
		`"operation": "reboot"`:                                        "it has rotate, resize, stop",
		`"operation": "resize"`:                                        "nothing was given",
		`"operation": "resize", "inputs": {"image": "b"}`:              "is not an input that the operation resize asks for",
		`"operation": "rotate", "replace": ["terraform_data.machine"]`: "nothing but its inputs",
	} {
		status, answer := dev.send(http.MethodPost, "/v1/stacks/"+id+"/runs", `{"action": "update", `+body+`}`)
		equal(t, "status of "+body, status, http.StatusUnprocessableEntity)
		contains(t, answer, want)
	}

	u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"image": value("b")}})
	waiting := dev.reaches(dev.do(id, "rotate", nil), api.RunStatusAwaitingApproval)
	contains(t, waiting.Message, "replace terraform_data.machine")
	lacks(t, waiting.Message, "random_password")
	u.succeeds(u.approve(waiting))

	u.setPolicy("rotations", "package main\napprove contains \"rotations are watched\" if input.stackyard.operation == \"rotate\"")
	dev.succeeds(dev.do(id, "resize", inputs{"size": "small"}))
	contains(t, dev.reaches(dev.do(id, "rotate", nil), api.RunStatusAwaitingApproval).Message, "rotations")
}

func TestARoleDependsOnAnotherWorkspacesDatabaseAndItsPasswordIsRotatedWithOneClick(t *testing.T) {
	t.Parallel()
	u, prefix := withDatabases(t, api.EngineTerraform)
	server := databaseServer()
	u.workspace(api.NewWorkspace{Name: "data", Variables: server.Variables, Env: server.Env})
	u.publish("postgres-database", "", example("postgres-database"))
	u.publish("postgres-role", "", example("postgres-role"))
	database := u.placed(api.Order{Workspace: "data", Item: "postgres-database", Name: "shop", Inputs: inputs{"name": prefix}.encode()})
	u.cli(0, "stack", "share", database, "--with", "main")
	dev := u.with("dev", "requester@main")
	dev.cli(0, "order", "postgres-role", "-w", "main", "--set", "name="+prefix+"_role", "--dependency", "database=data/shop")
	role := dev.stacks()[0].ID
	first := u.output(role, "url")
	equal(t, "the role logs in", connects(t, first), true)
	_, err := u.tryStart(database, api.NewRun{Action: api.ActionDestroy})
	refused(t, err, http.StatusConflict, "in_use")

	b := newBrowser(u.process)
	b.signIn(dev)
	b.open("/stacks/" + role)
	b.press("Rotate the password")
	b.sees("#status", "Succeeded")
	equal(t, "the old and the new password log in", []bool{connects(t, first), connects(t, u.output(role, "url"))}, []bool{false, true})

	u.succeedsIfApproved(u.update(database, inputs{"env": "renamed"}))
	equal(t, "outdated", dev.stack(role).Outdated, true)
	u.succeedsIfApproved(dev.update(role, nil))
	contains(t, u.output(role, "url"), "/"+prefix+"_renamed?")
	equal(t, "the role logs in to the renamed database", connects(t, u.output(role, "url")), true)
}

func TestAScheduledOperationRunsOnceAndAMissIsTold(t *testing.T) {
	t.Parallel()
	u := ready(t, quick...)
	u.publish("machine", "", machine)
	id := u.provision("machine", nil)
	// Its times lie half a day from now, so only this makes it due.
	makeDue := func(ago string) {
		testenv.Query[string](t, u.database, `UPDATE stacks SET schedule_due_at = now(),
			schedules = jsonb_set(schedules, '{stop,next_at}', to_jsonb(now() - interval '`+ago+`')) RETURNING id`)
	}
	hour := testenv.Query[string](t, u.database, "SELECT to_char(now() AT TIME ZONE 'Asia/Tokyo' + interval '12 hours', 'HH24')")
	scheduled := func() api.Schedule {
		return *get[api.OperationList](u, "/v1/stacks/"+id+"/operations").Items[2].Schedule
	}
	u.cli(1, "stack", "schedule", id, "resize", "--cron", "0 0 * * *", "--time-zone", "UTC")
	contains(t, u.cli(0, "stack", "schedule", id, "stop", "--cron", "0 "+hour+" * * *", "--time-zone", "Asia/Tokyo"), "next at")

	makeDue("3 days")
	contains(t, u.awaitStackEvent(id, "stack.schedule_missed").Data["message"], "stop did not run")
	contains(t, u.cli(0, "stack", "operations", id), "It did not run")

	waiting := u.reaches(u.update(id, inputs{"image": "b"}), api.RunStatusAwaitingApproval)
	makeDue("1 minute")
	eventually(t, "the schedule is held", func() bool { return strings.Contains(scheduled().HeldBecause, waiting.ID) })
	u.succeeds(u.approve(waiting))
	makeDue("1 minute")
	eventually(t, "the schedule has its run", func() bool { return scheduled().LastRunID != "" })
	run := u.succeeds(api.Run{ID: scheduled().LastRunID})
	equal(t, "the run", []any{run.Scheduled, run.Operation, run.RequestedFor}, []any{true, "stop", "token:admin"})
	equal(t, "state", u.output(id, "state"), "small false")
	equal(t, "runs", len(get[api.RunList](u, "/v1/stacks/"+id+"/runs").Items), 3)

	u.cli(0, "stack", "unschedule", id, "stop")
	equal(t, "stacks that are due some time", testenv.Query[int](t, u.database, "SELECT count(schedule_due_at) FROM stacks"), 0)
}

func TestADebugLogIsMaskedAndForAdminsAlone(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways, Variables: api.Values{"word": secret("open-sesame")}})
		u.publish("item", engine, files{"main.tf": `
variable "word" { type = string }
resource "random_pet" "this" {}
resource "terraform_data" "this" { for_each = toset([var.word]) }`})
		dev := u.with("dev", "requester")
		_, err := dev.tryOrder(api.Order{Item: "item", Debug: true}, "")
		refused(t, err, http.StatusForbidden, "forbidden")

		stack, err := u.tryOrder(api.Order{Item: "item", Debug: true}, "")
		must(t, err)
		u.succeedsIfApproved(stack.Run)
		log := u.cli(0, "run", "log", stack.Run.ID, "--debug")
		contains(t, log, "[DEBUG]", `"plan"`, `"apply"`, "provider", `terraform_data.this["(sensitive)"]`)
		lacks(t, log, "open-sesame")
		lacks(t, dev.runLog(stack.Run), "[DEBUG]")
		equal(t, "a requester's status", dev.status("GET /v1/runs/"+stack.Run.ID+"/debug/log", ""), http.StatusForbidden)
		contains(t, u.cli(0, "audit", "--action", "run.read_debug_log"), stack.Run.ID)
	})
}

func TestOperationsAndDependenciesHaveServiceNowForms(t *testing.T) {
	d := newDesk(t)
	d.publish("machine", "", machine)
	d.publish("network", "", network)
	d.publish("app", "", app)
	d.placed(api.Order{Item: "network", Name: "core"})
	ordered := d.inState(d.request(d.offer("app"), "ann", row{"stackyard_dependency_network": "main/core", "tf_var_subnet": "db"}), "3")
	contains(t, ordered["comments"], "vpc-1/db")

	number := d.inState(d.request(d.offer("machine"), "ann", nil), "3")["number"]
	resize := d.offer("machine", "--operation", "resize")
	equal(t, "questions", len(d.in.find("item_option_new", "cat_item="+resize)), 2)
	contains(t, d.inState(d.request(resize, "ann", row{"stackyard_stack": number, "tf_var_size": "large"}), "3")["comments"], "large true")
	contains(t, d.inState(d.request(d.offer("machine", "--operation", "stop"), "ann", row{"stackyard_stack": number}), "3")["comments"], "large false")
}
