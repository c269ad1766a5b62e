package e2e

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

var plainDatabase = files{"main.tf": `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
variable "name" {}
variable "host" {}
variable "port" {}
variable "encoding" { default = "UTF8" }
provider "postgresql" {
  host    = var.host
  port    = var.port
  sslmode = "disable"
}
resource "postgresql_database" "this" {
  name     = var.name
  encoding = var.encoding
}`}

func TestDatabaseMadeByHandIsImportedAndNotMadeAgain(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, name := withDatabases(t, engine)
		u.publish("plain", engine, plainDatabase)
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
		byHand(t, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING 'UTF8'")
		testenv.Exec(t, testenv.Postgres.URL(name), "CREATE TABLE precious AS SELECT 'kept' AS data")

		failed := u.reaches(u.order("plain", inputs{"name": name}), api.RunStatusFailed)
		contains(t, failed.Message, "already exists", "--import ADDRESS=ID")
		id, flag := failed.StackID, "--import=postgresql_database.this="+name
		contains(t, u.cli(3, "stack", "update", id, flag, "--set", "encoding=SQL_ASCII"), "This import would replace postgresql_database.this", "inputs that match")
		contains(t, u.cli(0, "stack", "update", id, flag), "1 imported")
		equal(t, "data", testenv.Query[string](t, testenv.Postgres.URL(name), "SELECT data FROM precious"), "kept")
		contains(t, u.cli(1, "stack", "update", id, flag+"2"), "already in the stack's state")
		contains(t, u.cli(1, "stack", "update", id, "--import", "postgresql_database.other=x"), "postgresql_database.other")
		contains(t, u.cli(0, "stack", "resources", id), "postgresql_database.this", name)
	})
}

func TestRequestersImportWaitsAndARetryRepeatsIt(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("data", "", files{"main.tf": `
resource "terraform_data" "a" {}
output "id" { value = terraform_data.a.id }`})
	requester, id := u.with("requester", "requester"), `${file("/x")} "%{if}\`+"\n"
	stack, err := requester.tryOrder(api.Order{Item: "data", Imports: []api.Import{{Address: "terraform_data.a", ID: id}}}, "")
	must(t, err)
	contains(t, u.reaches(stack.Run, api.RunStatusAwaitingApproval).Message, "imports an existing object")
	contains(t, requester.cli(0, "stack", "update", stack.ID, "--import", "", "--preview"), "1 to add")
	u.succeeds(u.approve(u.reaches(requester.update(stack.ID, nil), api.RunStatusAwaitingApproval)))
	equal(t, "id", u.output(stack.ID, "id"), id)
}

func TestAdoptedStateThatDiffersWaitsWhateverTheRule(t *testing.T) {
	u, original := withFile(t)
	stateFile := filepath.Join(t.TempDir(), "terraform.tfstate")
	write(t, "\ufeff"+u.state(original), stateFile)
	u.cli(0, "stack", "abandon", original)
	u.workspace(api.NewWorkspace{Name: "lax", Approval: api.ApprovalRuleNever, DefaultLifetime: "1h"})
	adopt := []string{"order", "file", "-w", "lax", "--set", "name=a", "--set", "note=other", "--adopt-state", stateFile}

	contains(t, u.with("requester", "requester").cli(1, adopt...), "may not administer")
	waiting := u.cli(3, adopt...)
	contains(t, waiting, "adopted state", "update terraform_data.note")
	id := regexp.MustCompile(`stk_\w+`).FindString(waiting)
	equal(t, "expiry", u.stack(id).ExpiresAt, nil)
	contains(t, u.cli(3, "stack", "destroy", id), "adopted state")
	contains(t, u.cli(0, "stack", "abandon", id), "local_file.this")
	equal(t, "file", read(u.out, "a.txt"), "hello")

	for text, want := range map[string]string{
		`{"format_version": "1.0", "values": {}}`: "show -json", `{"version": 3, "lineage": "x"}`: "before Terraform 0.12",
		`{"encrypted_data": "x"}`: "encrypted", `{"version": 4, "serial": 1}`: "lineage", `{"version": 4,`: "not one JSON object",
		`{"version": 3, "backend": {}}`: "backend's settings", `{"version": 4, "lineage": "x", "resources": [{"instances": 1}]}`: "format 4",
	} {
		write(t, text, stateFile)
		contains(t, u.cli(1, adopt...), want)
	}
}

func TestOneStateIsAdoptedOnce(t *testing.T) {
	u, source := withFile(t)
	u.workspace(api.NewWorkspace{Name: "other"})
	state := u.state(source)
	adopt := func(code int, workspace, state string) string {
		file := filepath.Join(t.TempDir(), "old.tfstate")
		write(t, state, file)
		return u.cli(code, "order", "file", "-w", workspace, "--set", "name=a", "--adopt-state", file)
	}
	contains(t, adopt(1, "main", state), "This state is taken", source)

	u.cli(0, "stack", "abandon", source)
	first := regexp.MustCompile(`stk_\w+`).FindString(adopt(0, "main", state))
	contains(t, adopt(1, "other", state), "This state is taken", first)
	copied := regexp.MustCompile(`"lineage": "[^"]*"`).ReplaceAllString(state, `"lineage": "another"`)
	contains(t, adopt(1, "main", copied), "Nothing was applied", "belongs to", first)
	u.succeeds(u.destroy(first))
}
