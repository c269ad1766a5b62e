package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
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

func TestServersShareThreeFoldersThatGoWithTheirLastServer(t *testing.T) {
	u := withServers(t)
	csv := "hostname,folder\n"
	for i := range 12 {
		csv += fmt.Sprintf("host%d,%c\n", i, "abc"[i%3])
	}
	b := u.bulk("server", csv)
	equal(t, "progress", b.Progress, map[string]int{"succeeded": 12})
	equal(t, "folder stacks", len(get[api.StackList](u, "/v1/stacks?item=folder").Items), 3)
	equal(t, "servers", []int{len(entries(u.out, "a")), len(entries(u.out, "b")), len(entries(u.out, "c"))}, []int{4, 4, 4})

	// All of a go, all of b but one, and all of c while new ones come.
	var runs []api.Run
	for i, row := range b.Rows {
		if i != 1 {
			runs = append(runs, u.destroy(row.StackID))
		}
	}
	var newcomers []api.Run
	for _, i := range []int{4, 7, 10} { // the last three in c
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

func TestOldAndNewSharedComponentAtOneAddressEachHaveTheirOwnStatus(t *testing.T) {
	u := withServers(t)
	u.publish("file", "", testdata("file"))
	u.publish("app", "", files{"stackyard.hcl": `
input "folder" { type = string }
component "folder" {
  item    = "folder"
  version = "1.0.0"
  shared  = true
  inputs  = { name = input.folder }
}
component "page" {
  item    = "file"
  version = "1.0.0"
  inputs  = { name = "page", dir = component.folder.path }
}`})
	id := u.provision("app", inputs{"folder": "a"})
	run := u.reaches(u.update(id, inputs{"folder": "b"}), api.RunStatusAwaitingApproval)
	contains(t, run.Message, "delete component.folder.terraform_data.folder", "More may follow")
	run = u.reaches(u.approve(run), api.RunStatusAwaitingApproval)
	equal(t, "folders", entries(u.out), []string{"a", "b"})
	_, cards, _ := strings.Cut(u.signedIn().visit("GET /runs/"+run.ID, "").body, `id="losses"`)
	losses, changes, _ := strings.Cut(strings.ToLower(cards), `id="plan"`)
	contains(t, losses, "component.folder.terraform_data.folder")
	lacks(t, losses, "finished")
	contains(t, changes, "finished")
}

func TestSecondUserGetsTheSharedComponentWhoseFirstUserCancels(t *testing.T) {
	t.Parallel()
	g := newGate(ready(t))
	g.publish("gated", "", testdata("gated"))
	g.publish("user", "", files{"stackyard.hcl": fmt.Sprintf(`
component "gated" {
  item    = "gated"
  version = "1.0.0"
  shared  = true
  inputs  = { dir = %q }
}`, g.dir)})
	first := g.hold("create", "Creating...", func() api.Run { return g.user.order("user", nil) })
	second := g.user.order("user", nil)
	eventually(t, "the second waits", func() bool { return strings.Contains(g.run(second.ID).Message, "another run on the component") })
	g.cancel(first, false)
	contains(t, g.reaches(first, api.RunStatusCancelled).Message, "Still being applied, for another stack that uses it: component.gated")
	g.open()
	g.succeeds(second)
	equal(t, "applies", g.entered("create"), 1)
}
