package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func withServers(t *testing.T) *user {
	t.Parallel()
	u := ready(t, "STACKYARD_WORKERS=4")
	u.publish("folder", "", testdata("folder"))
	u.publish("server", "", testdata("server"))
	return u
}

func (u *user) tryBulk(item, csv string) (status int, answer string) {
	u.t.Helper()
	return u.send(http.MethodPost, "/v1/bulk-orders?workspace=main&item="+item, csv)
}

// bulk orders the rows, and waits until their runs have ended.
func (u *user) bulk(item, csv string) (b api.BulkOrder) {
	u.t.Helper()
	status, answer := u.tryBulk(item, csv)
	equal(u.t, "status of "+answer, status, http.StatusAccepted)
	must(u.t, json.Unmarshal([]byte(answer), &b))
	eventually(u.t, "the bulk order is done", func() bool {
		b = get[api.BulkOrder](u, "/v1/bulk-orders/"+b.ID)
		return b.Done
	})
	return b
}

func TestFortyServersShareThreeFoldersThatGoWithTheirLastServer(t *testing.T) {
	u := withServers(t)
	csv := "hostname,folder\n"
	for i := range 40 {
		csv += fmt.Sprintf("host%d,%c\n", i, "abc"[i%3])
	}
	b := u.bulk("server", csv)
	equal(t, "progress", b.Progress, map[string]int{"succeeded": 40})
	equal(t, "folder stacks", len(get[api.StackList](u, "/v1/stacks?item=folder").Items), 3)
	equal(t, "servers", []int{len(entries(u.out, "a")), len(entries(u.out, "b")), len(entries(u.out, "c"))}, []int{14, 13, 13})

	// All of a go, all of b but one, and all of c while new ones come.
	var runs []api.Run
	for i, row := range b.Rows {
		if i != 1 {
			runs = append(runs, u.destroy(row.StackID))
		}
	}
	var newcomers []api.Run
	for _, i := range []int{31, 34, 37} { // the last three in c
		u.settles(runs[i])
		newcomers = append(newcomers, u.order("server", inputs{"hostname": fmt.Sprint("new", i), "folder": "c"}))
	}
	for _, run := range append(runs, newcomers...) {
		u.succeeds(run)
	}
	equal(t, "folders", entries(u.out), []string{"b", "c"})
	equal(t, "servers", []int{len(entries(u.out, "b")), len(entries(u.out, "c"))}, []int{1, 3})
	equal(t, "live folder stacks", len(u.live("folder")), 2)
}

func TestOrderThatMeetsAFoldersDestroyKeepsItOrMakesItAgain(t *testing.T) {
	u := withServers(t)
	last := u.provision("server", inputs{"hostname": "first", "folder": "a"})
	for _, stage := range []string{"run.queued", "run.waiting", "run.applying", "run.succeeded"} {
		folder, destroy := u.components(last)[0], u.destroy(last)
		eventually(t, "the folder's destroy has reached "+stage, func() bool {
			run := u.stack(folder).Run
			return run.RootID == destroy.ID && slices.Contains(u.events(run.ID), stage)
		})
		last = u.provision("server", inputs{"hostname": stage, "folder": "a"})
		u.succeeds(destroy)
		equal(t, "servers", entries(u.out, "a"), []string{stage})
		equal(t, "live folder stacks", len(u.live("folder")), 1)
	}

	moved := u.reaches(u.update(last, inputs{"folder": "b"}), api.RunStatusAwaitingApproval)
	equal(t, "components", u.parts(moved), []string{"deferred", "component.folder destroy planned", "component.folder create planned"})
	u.cli(0, "run", "reject", moved.ID)
	eventually(t, "the new folder's stack is gone", func() bool { return len(u.live("folder")) == 1 })
	equal(t, "the folder that stays", u.live("folder")[0].Status, api.StackStatusReady)
}

func TestSharedComponentIsNotItsUsersToChange(t *testing.T) {
	u := withServers(t)
	requester := u.with("requester", "requester")
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways, MaxStacks: new(int32(2))})
	first := u.reaches(requester.order("server", inputs{"hostname": "first", "folder": "a"}), api.RunStatusAwaitingApproval)
	second := requester.order("server", inputs{"hostname": "second", "folder": "a"})
	eventually(t, "the second waits for the first's folder", func() bool { return strings.Contains(u.run(second.ID).Message, "another run on the component") })
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	u.cli(0, "run", "reject", first.ID)
	u.succeeds(second)

	folder := u.components(second.StackID)[0]
	contains(t, requester.cli(1, "stack", "update", folder), "may not change")
	contains(t, u.cli(1, "stack", "update", folder, "--set", "name=b"), "shared component")
	contains(t, u.cli(1, "stack", "destroy", folder), second.StackID+" still uses it")
	contains(t, u.cli(0, "stack", "users", folder), second.StackID)
	requester.succeeds(requester.destroy(second.StackID))
	equal(t, "folders", entries(u.out), nil)
}

func TestObjectThatExistsBecomesARetainedSharedComponent(t *testing.T) {
	t.Parallel()
	u, name := withDatabases(t, "")
	u.publish("plain", "", plainDatabase)
	u.publish("token", "", token)
	u.publish("app", "", files{"stackyard.hcl": `
input "database" { type = string }
component "database" {
  item    = "plain"
  version = "1.0.0"
  shared  = true
  inputs  = { name = input.database }
}
component "kept" {
  item    = "token"
  version = "1.0.0"
  shared  = true
  retain  = true
}`})
	byHand(t, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING 'UTF8'")
	adopt := []string{"order", "plain", "-w", "main", "--set", "name=" + name, "--shared", "--import", "postgresql_database.this=" + name}
	contains(t, u.with("requester", "requester").cli(1, adopt...), "may not administer")
	contains(t, u.cli(0, adopt...), "1 imported")
	contains(t, u.cli(1, adopt...), "already has a shared component")

	run := u.succeeds(u.order("app", inputs{"database": name}))
	equal(t, "components", u.parts(run), []string{"component.database reused", "component.kept create applied"})
	u.succeeds(u.destroy(run.StackID))
	equal(t, "live components", len(u.live("plain"))+len(u.live("token")), 2)
	equal(t, "databases", inPostgres[int](t, "SELECT count(*) FROM pg_database WHERE datname = $1", name), 1)
	u.succeeds(u.destroy(u.live("plain")[0].ID))
}

func sharedFolder(label, name string) string {
	return fmt.Sprintf("component %q {\n item = \"folder\"\n version = \"1.0.0\"\n shared = true\n inputs = { name = %s }\n}\n", label, name)
}

func (u *user) upgrade(stackID, version string) api.Run {
	return u.start(stackID, api.NewRun{Action: api.ActionUpdate, Version: version})
}

func TestStackKeepsASharedComponentThatAFailedApplyReliedOn(t *testing.T) {
	u := withServers(t)
	u.publish("half", "", files{"stackyard.hcl": sharedFolder("folder", `"a"`), "main.tf": `
resource "terraform_data" "fails" {
  provisioner "local-exec" { command = "false" }
}`})
	server := u.provision("server", inputs{"hostname": "h", "folder": "a"})
	half := u.reaches(u.order("half", nil), api.RunStatusFailed).StackID
	u.cli(0, "run", "reject", u.reaches(u.update(half, nil), api.RunStatusAwaitingApproval).ID)
	u.succeeds(u.destroy(server))
	equal(t, "folders", entries(u.out), []string{"a"})
	contains(t, u.cli(1, "stack", "abandon", u.components(half)[0]), half+" still uses it")
}

func TestRetainChangesOnlyWithAnApply(t *testing.T) {
	u := withServers(t)
	manifest := "component \"f\" {\n item = \"folder\"\n version = \"1.0.0\"\n retain = %t\n inputs = { name = stack.name }\n}"
	u.publish("keeper", "", files{"stackyard.hcl": fmt.Sprintf(manifest, true)})
	rejected, upgraded := u.provision("keeper", nil), u.provision("keeper", nil)
	u.publishSecond("keeper", files{"stackyard.hcl": fmt.Sprintf(manifest, false), "main.tf": `resource "terraform_data" "new" {}`})
	u.succeeds(u.upgrade(upgraded, "2.0.0"))
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	u.cli(0, "run", "reject", u.reaches(u.upgrade(rejected, "2.0.0"), api.RunStatusAwaitingApproval).ID)
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	u.succeeds(u.destroy(upgraded))
	u.succeeds(u.destroy(rejected))
	equal(t, "folders", entries(u.out), []string{u.stack(rejected).Name})
}

func TestSharedComponentIsAppliedForWhicheverUserComesFirst(t *testing.T) {
	u := withServers(t)
	u.publish("late", "", files{"main.tf": `
resource "terraform_data" "name" { input = "a" }
output "name" { value = terraform_data.name.output }`})
	u.publish("net", "", files{"stackyard.hcl": sharedFolder("folder", "component.late.name") + `
component "late" {
  item    = "late"
  version = "1.0.0"
}
output "host" { value = "h" }`})
	u.publish("outer", "", files{"stackyard.hcl": `
component "net" {
  item    = "net"
  version = "1.0.0"
}
component "vm" {
  item    = "server"
  version = "1.0.0"
  inputs  = { hostname = component.net.host, folder = "a" }
}`})
	id := u.provision("outer", nil)
	equal(t, "servers", entries(u.out, "a"), []string{"h"})

	foreseen := u.succeeds(u.start(id, api.NewRun{Action: api.ActionDestroy, Preview: true}))
	equal(t, "what a preview destroys", u.run(foreseen.ID).Changes, u.succeeds(u.destroy(id)).Changes)
	equal(t, "folders", entries(u.out), nil)
}

func TestSharedComponentOnAnotherVersionHasOnlyItsOwnOutputs(t *testing.T) {
	u := withServers(t)
	u.publish("user", "", files{"stackyard.hcl": sharedFolder("old", `"a"`)})
	id := u.provision("user", nil)
	u.publishSecond("user", files{"stackyard.hcl": sharedFolder("renamed", `"a"`)})
	foreseen := u.succeeds(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0", Preview: true}))
	equal(t, "components", u.parts(foreseen), []string{"component.old released", "component.renamed reused"})

	u.publishSecond("folder", files{"main.tf": "variable \"name\" { type = string }\n" + `output "url" { value = "u" }`})
	u.publish("reader", "", files{"stackyard.hcl": strings.Replace(sharedFolder("f", `"a"`), "1.0.0", "2.0.0", 1) + `output "url" { value = component.f.url }`})
	contains(t, u.reaches(u.order("reader", nil), api.RunStatusFailed).Message, "url", "is on version 1.0.0, not 2.0.0")
}
