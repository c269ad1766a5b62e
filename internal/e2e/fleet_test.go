package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// typed makes nothing, so that its orders can stay queued.
var typed = files{"main.tf": `
variable "name" { type = string }
variable "cpus" {
  type    = number
  default = 1
}
variable "backup" {
  type    = bool
  default = false
}
variable "disk-sizes" {
  type    = list(number)
  default = []
}
variable "password" {
  default   = ""
  sensitive = true
}`}

func withTyped(t *testing.T) *user {
	t.Parallel()
	u := ready(t)
	u.publish("vm", "", typed)
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	return u
}

func TestBulkOrderChecksEveryRowBeforeItOrdersAny(t *testing.T) {
	u := withTyped(t)
	for csv, want := range map[string][]string{
		"name,cpus,backup,disk-sizes\na,two,maybe,\n\nb,\"1,024\",,\"1,x\"\na,,,\n,2,,\n": {
			"row 2, column cpus", "row 2, column backup", "row 4, column cpus", "is ambiguous", "row 4, column disk-sizes[1]", "same key as row 2", "row 6, column name",
		},
		"name,cpu\na,1\n":              {`column \"cpu\"`, `did you mean \"cpus\"`},
		"name\nweb\nWEB\n":             {"same key as row 2"},
		"name,Name\na,b\n":             {"is a second column for the input name"},
		"password,name\nhush-hush,a\n": {"cannot be the key"},
		"name;cpus\na;1.024\n":         {"a point may group thousands"},
		"name,cpus\na,1,024\n":         {"Row 2 has 3 cells"},
		"name\n\"a\nb\n":               {"Row 2 has a quote"},
		"name\n":                       {"no row below"},
		"name\nM\xfcller\n":            {"not UTF-8"},
		"PK\x03\x04":                   {"workbook"},
	} {
		status, answer := u.tryBulk("vm", csv)
		equal(t, "status of "+answer, status, http.StatusUnprocessableEntity)
		contains(t, answer, want...)
		lacks(t, answer, "hush-hush")
	}
	u.changeWorkspace(api.WorkspaceChange{MaxStacks: new(int32(1))})
	_, answer := u.tryBulk("vm", "name\na\nb\n")
	contains(t, answer, "quota_reached", "row 3")
	equal(t, "stacks", u.stacks(), []api.Stack{})
}

func TestSendingAFileAgainAddsOnlyNewRowsAndReportsChangedOnes(t *testing.T) {
	u := withTyped(t)
	file := filepath.Join(t.TempDir(), "vms.csv")
	order := []string{"bulk", "order", "vm", file, "-w", "main", "--key", "Name", "--ignore", "Notes", "--no-wait"}
	write(t, "\ufeffOur servers;;\r\n\r\nNotes;Name;CPUs;Backup;Disk sizes\r\n\"two\r\nlines\";0042;4;Yes;10, 20\r\n;;;;\r\n;b;;no\r\n", file)
	contains(t, u.cli(0, append(order, "--dry-run")...), "2 new")
	equal(t, "stacks after a dry run", len(u.stacks()), 0)
	contains(t, u.cli(0, order...), "2 new")
	equal(t, "inputs", string(raw(u.stacks()[1].Inputs)), `{"backup":true,"cpus":4,"disk-sizes":[10,20],"name":"0042"}`)

	write(t, "name,cpus,backup,disk_sizes\n0042,4.0,true,\"[10,20]\"\nb,2,,\nc,,,\n", file)
	contains(t, u.cli(0, order...), "1 changed, 1 new, 1 unchanged", "it differs in cpus")
	equal(t, "stacks", len(u.stacks()), 3)
	equal(t, "inputs of the changed row's stack", string(raw(u.stacks()[1].Inputs)), `{"backup":false,"name":"b"}`)

	u.cli(0, "run", "cancel", u.stacks()[0].Run.ID)
	contains(t, u.cli(1, order[:len(order)-1]...), "Its stack is failed", "stack update "+u.stacks()[0].ID)
	write(t, "name\nB\n", file)
	contains(t, u.cli(1, order...), "differs only in letter case")
}

func TestBulkOrderTakesFiveThousandRowsAndNoMore(t *testing.T) {
	u := withTyped(t)
	var csv strings.Builder
	csv.WriteString("name\n")
	for i := range 5000 {
		fmt.Fprintln(&csv, i)
	}
	status, answer := u.tryBulk("vm", csv.String()+"one more\n")
	equal(t, "status of "+answer, status, http.StatusRequestEntityTooLarge)
	_, answer = u.tryBulk("vm", csv.String())
	contains(t, answer, `"progress":{"queued":5000}`)
}

func TestRolloutSortsItsStacksAndStopsAtAFailure(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_LEASE=10s")
	module := func(more, input, trigger string) files {
		return files{"main.tf": `
variable "dir" {}
variable "kind" {
  ` + more + `
}
resource "terraform_data" "this" {
  input            = ` + input + `
  triggers_replace = ` + trigger + `
}`}
	}
	u.publish("item", "", module("", `"old"`, `"old"`))
	kinds, ids := []string{"same", "edited", "breaks", "later", "rebuilt", "refused"}, map[string]string{}
	for _, kind := range kinds {
		ids[kind] = u.provision("item", inputs{"kind": kind})
	}
	next := module("validation {\n condition = var.kind != \"refused\"\n error_message = \"No longer offered.\"\n}", `var.kind == "same" ? "old" : "new"`, `var.kind == "rebuilt" ? "new" : "old"`)
	next["more.tf"] = `
resource "terraform_data" "breaks" {
  count = var.kind == "breaks" ? 1 : 0
  provisioner "local-exec" { command = "false" }
}`
	u.publish("item", "", next)

	contains(t, u.cli(1, "rollout", "preview", "item", "-w", ""), "leave it out")
	previewed := u.cli(0, "rollout", "preview", "item")
	contains(t, previewed, "1 destructive, 3 in place, 1 invalid, 1 unchanged", "No longer offered", "replace terraform_data.this")
	id := regexp.MustCompile(`rol_\w+`).FindString(previewed)
	upgraded := func() []string {
		return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return u.stack(ids[kind]).Version == "1.0.0" })
	}
	equal(t, "upgraded by the preview", upgraded(), []string{})

	contains(t, u.cli(1, "rollout", "start", id, "--batch-size", "1"), "Stopped, because the run of "+u.stack(ids["breaks"]).Name+" ended as failed")
	equal(t, "upgraded until the failure", upgraded(), kinds[:3])
	testenv.Exec(t, u.database, "UPDATE rollout_stacks SET outcome = 'running' WHERE stack_id = $1", ids["same"]) // as if stopped in mid-batch
	testenv.Exec(t, u.database, "DELETE FROM plans WHERE run_id = $1", u.stack(ids["same"]).Run.ID)               // so long ago that it is pruned
	contains(t, u.cli(1, "rollout", "start", id), "upgraded: 3; failed: 1; left as they were: 2")

	u.cli(0, "rollout", "start", id, "--include-destructive", "--no-wait")
	eventually(t, "the destructive upgrade waits", func() bool { return u.stack(ids["rebuilt"]).Run.Status == api.RunStatusAwaitingApproval })
	u.succeeds(u.approve(u.stack(ids["rebuilt"]).Run))
	eventually(t, "the rollout is done", func() bool { return get[api.Rollout](u, "/v1/rollouts/"+id).Status == api.RolloutStatusDone })
	equal(t, "upgraded", upgraded(), kinds[:5])
}

func TestRolloutJudgesThePlanThatItApplies(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_LEASE=10s")
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	module := func(trigger string) files {
		return files{"main.tf": `
variable "size" {}
resource "terraform_data" "this" { triggers_replace = ` + trigger + ` }
output "id" { value = terraform_data.this.id }`}
	}
	u.publish("item", "", module(`"small"`))
	changed, same := u.provision("item", inputs{"size": "small"}), u.provision("item", inputs{"size": "small"})
	object := u.output(changed, "id")
	u.publishSecond("item", module("var.size"))
	previewed := u.cli(0, "rollout", "preview", "item")
	contains(t, previewed, "2 unchanged")
	id := regexp.MustCompile(`rol_\w+`).FindString(previewed)

	u.succeeds(u.update(changed, inputs{"size": "large"}))
	contains(t, u.cli(0, "rollout", "start", id, "--batch-size", "1"), "excludes destructive upgrades", "1 destructive", "upgraded: 1; failed: 0")
	equal(t, "versions", []string{u.stack(changed).Version, u.stack(same).Version}, []string{"1.0.0", "2.0.0"})
	equal(t, "object", u.output(changed, "id"), object)

	contains(t, u.cli(0, "rollout", "start", id, "--include-destructive"), "upgraded: 2")
}
