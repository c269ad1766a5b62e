package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/testenv"
)

// pages is a blueprint with one file for each key.
var pages = files{"stackyard.hcl": `
input "prefix" { type = string }
input "keys" { type = set(string) }
component "page" {
  item     = "file"
  version  = "1.0.0"
  for_each = input.keys
  inputs   = { name = "${input.prefix}-${each.key}", text = each.key }
}
output "paths" { value = [for page in component.page : page.path] }`}

// token makes a secret that only its apply can tell, and a name that its plan can.
var token = files{"main.tf": `
variable "generation" { default = 1 }
resource "random_password" "this" {
  length  = 20
  special = false
  keepers = { generation = var.generation }
}
resource "random_pet" "this" { keepers = { generation = var.generation } }
output "secret" {
  value     = random_password.this.result
  sensitive = true
}
output "pet" { value = random_pet.this.id }
output "known" { value = "known-${var.generation}" }`}

// parts returns each of a plan's components as "ADDRESS ACTION STATUS".
func (u *user) parts(run api.Run) (parts []string) {
	for _, c := range u.plan(run).Components {
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprint(c.Address, " ", c.Action, " ", c.Status)), " "))
	}
	return parts
}

func (u *user) components(stackID string) (ids []string) {
	links := get[api.ComponentList](u, "/v1/components?stack_id="+stackID).Items
	slices.SortFunc(links, func(a, b api.Component) int { return strings.Compare(a.Address, b.Address) })
	for _, link := range links {
		ids = append(ids, link.ComponentID)
	}
	return ids
}

func (u *user) live(item string) []api.Stack {
	return slices.DeleteFunc(u.stacks(), func(s api.Stack) bool { return s.Item != item || s.Status == api.StackStatusDestroyed })
}

func TestDroppingAKeyFromOneStackOfABlueprintLeavesTheOtherAlone(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", api.EngineTofu, testdata("file"))
	u.publish("pages", api.EngineTofu, pages)
	both := []string{"alpha", "beta"}
	first, second := u.provision("pages", inputs{"prefix": "one", "keys": both}), u.provision("pages", inputs{"prefix": "two", "keys": both})
	contains(t, u.output(second, "paths"), "two-alpha.txt", "two-beta.txt")
	snapshot := func() (all string) {
		for _, id := range append(u.components(first), first) {
			all += u.text("/v1/stacks/"+id) + u.state(id) + u.text("/v1/stacks/"+id+"/runs")
		}
		return all
	}
	before := snapshot()

	run := u.reaches(u.update(second, inputs{"keys": []string{"alpha"}}), api.RunStatusAwaitingApproval)
	equal(t, "components", u.parts(run), []string{`component.page["alpha"] update planned`, `component.page["beta"] destroy planned`})
	equal(t, "changes", run.Changes, api.Changes{Destroy: 2})
	contains(t, run.Message, `delete component.page["beta"].local_file.this`)
	equal(t, "beta before the approval", read(u.out, "two-beta.txt"), "beta")
	part := u.run(u.plan(run).Components[1].RunID)
	contains(t, refused(t, u.tryApprove(part, part.PlanDigest), http.StatusConflict, "wrong_status"), run.ID)

	contains(t, u.cli(0, "run", "approve", run.ID), `component.page["beta"]: local_file.this: Destruction complete`, "2 destroyed")
	equal(t, "files", entries(u.out), []string{"applies.log", "one-alpha.txt", "one-beta.txt", "two-alpha.txt"})
	equal(t, "the first stack and its components", snapshot(), before)
	lacks(t, u.output(second, "paths"), "beta")

	alpha := u.components(second)[0]
	for _, request := range []api.NewRun{{Action: api.ActionDestroy}, {Action: api.ActionUpdate, Inputs: inputs{"text": "x"}.encode()}} {
		_, err := u.tryStart(alpha, request)
		contains(t, refused(t, err, http.StatusConflict, "stack_is_component"), second)
	}
	u.succeeds(u.destroy(second))
	equal(t, "live files", len(u.live("file")), 2)
}

func TestNestedBlueprintShowsEveryResourceAndRejectingLeavesNothing(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.publish("pages", "", pages)
	u.publish("site", "", files{"stackyard.hcl": `
input "languages" { type = list(string) }
component "language" {
  item     = "pages"
  version  = "1.0.0"
  for_each = input.languages
  inputs   = { prefix = each.key, keys = ["home"] }
}
output "paths" { value = flatten([for language in component.language : language.paths]) }`})
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	const inner = `component.language["de"].component.page["home"].local_file.this`

	contains(t, u.cli(0, "order", "site", "-w", "main", "--set", `languages=["de","en"]`, "--preview"), "create "+inner, "4 added", "would wait for approval")
	run := u.reaches(u.order("site", inputs{"languages": []string{"de", "en"}}), api.RunStatusAwaitingApproval)
	contains(t, string(raw(planned(t, u.plan(run), inner))), "de-home.txt")
	equal(t, "changes", run.Changes, api.Changes{Add: 4})
	u.cli(0, "run", "reject", run.ID)
	eventually(t, "the components that were only planned are gone", func() bool { return len(u.live("file"))+len(u.live("pages")) == 0 })
	equal(t, "files", entries(u.out), nil)

	run = u.reaches(u.order("site", inputs{"languages": []string{"de", "en"}}), api.RunStatusAwaitingApproval)
	superseded := u.reaches(u.update(run.StackID, inputs{"languages": []string{"de", "fr"}}), api.RunStatusAwaitingApproval)
	u.succeeds(u.approve(u.reaches(u.update(run.StackID, nil), api.RunStatusAwaitingApproval)))
	u.reaches(superseded, api.RunStatusSuperseded)
	contains(t, u.output(run.StackID, "paths"), "de-home.txt", "en-home.txt")
	equal(t, "files", entries(u.out), []string{"applies.log", "de-home.txt", "en-home.txt"})

	must(t, os.Remove(filepath.Join(u.out, "de-home.txt")))
	equal(t, "findings", u.check(run.StackID), []string{inner + " deleted update"})
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleDestructive})
	contains(t, u.cli(0, "stack", "refresh", run.StackID), "the next update will create "+inner)
	archive := filepath.Join(t.TempDir(), "site.tar.gz")
	u.cli(0, "stack", "export", run.StackID, archive)
	listing, err := exec.Command("tar", "-tzf", archive).Output()
	must(t, err)
	equal(t, "states in the export", strings.Count(string(listing), "terraform.tfstate"), 5)
	equal(t, "destroyed", u.succeeds(u.destroy(run.StackID)).Changes, api.Changes{Destroy: 3})
	equal(t, "live stacks", len(u.live("file"))+len(u.live("pages")), 0)
}

func TestDeferredPlanAsksForItsOwnApprovalAndSecretsStaySecret(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.publish("token", "", token)
	u.publish("app", "", files{"main.tf": `
variable "dir" {}
variable "written" {}
data "local_file" "written" { filename = var.written }
resource "terraform_data" "last" {
  input = var.written
  provisioner "local-exec" {
    when    = destroy
    command = "test -e ${self.input}"
  }
}`, "stackyard.hcl": `
input "generation" { type = number }
component "late" {
  item    = "file"
  version = "1.0.0"
  inputs  = { name = component.token.pet, note = "key=${component.token.secret}" }
}
component "early" {
  item    = "file"
  version = "1.0.0"
  inputs  = { name = component.token.known }
}
component "token" {
  item    = "token"
  version = "1.0.0"
  inputs  = { generation = input.generation }
}
input "written" { value = component.early.path }
output "password" { value = upper(component.token.secret) }
output "note" { value = component.late.note }`})
	created := u.succeeds(u.order("app", inputs{"generation": 1}))
	id := created.StackID
	tokenID, late := u.components(id)[2], u.components(id)[1]
	secret, pet := u.output(tokenID, "secret"), u.output(tokenID, "pet")
	equal(t, "outputs", u.output(id, "password")+u.output(id, "note"), strings.ToUpper(secret)+"key="+secret)
	lacks(t, strings.Join([]string{
		u.text("/v1/stacks"), u.text("/v1/stacks/" + id + "/outputs"), u.text("/v1/stacks/" + late + "/outputs"), u.runLog(created), string(raw(u.plan(created))), string(raw(u.feed())),
	}, ""), secret, strings.ToUpper(secret))

	run := u.reaches(u.update(id, inputs{"generation": 2}), api.RunStatusAwaitingApproval)
	equal(t, "components", u.parts(run), []string{"deferred", "component.early update planned", "component.late deferred", "component.token update planned"})
	again := u.reaches(u.approve(run), api.RunStatusAwaitingApproval)
	contains(t, again.Message, "replace component.late.local_file.this")
	contains(t, strings.Join(u.parts(again), "\n"), "component.token update applied", "component.late update planned")
	contains(t, refused(t, u.tryApprove(again, run.PlanDigest), http.StatusConflict, "wrong_digest"), "deferred")
	equal(t, "the file that was not approved yet", read(u.out, pet+".txt"), "hello")
	u.succeeds(u.approve(again))
	equal(t, "files", len(entries(u.out)), 3)

	u.succeeds(u.destroy(id)) // its own module finds the file of its component still there
	var ended []string
	for _, e := range u.feed() {
		if e.Type == "run.succeeded" && e.Data["action"] == "destroy" {
			ended = append(ended, e.Data["item"])
		}
	}
	equal(t, "order of the destroys", ended, []string{"app", "file", "file", "token", "app"})
}

func TestRetryResumesAfterAComponentFailsOrIsCutShort(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	g.publish("file", "", testdata("file"))
	g.publish("pair", "", files{"stackyard.hcl": `
input "gate" { type = string }
component "first" {
  item    = "file"
  version = "1.0.0"
  inputs  = { name = "first" }
}
component "second" {
  item    = "gated"
  version = "1.0.0"
  inputs  = { dir = component.first.path == "" ? "" : input.gate }
}`})
	g.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	write(t, "", g.dir, "fail")
	run := g.reaches(g.user.order("pair", inputs{"gate": g.dir}), api.RunStatusFailed)
	contains(t, run.Message, "Created component.first. Could not create component.second", "exit status 1")
	must(t, os.Remove(filepath.Join(g.dir, "fail")))
	id := run.StackID

	write(t, "", g.dir, "hold-create")
	for i, cutShort := range []func(){func() { g.cancel(run, false) }, worker.powerCut} {
		run = g.update(id, nil)
		eventually(t, "the component is held", func() bool { return g.entered("create") == 2+i })
		equal(t, "status", g.run(run.ID).Status, api.RunStatusWaiting)
		cutShort()
		g.reaches(run, []api.RunStatus{api.RunStatusCancelled, api.RunStatusInterrupted}[i])
	}
	equal(t, "the stack's status", g.stack(id).Status, api.StackStatusInterrupted)

	g.open()
	g.worker()
	g.succeeds(g.update(id, nil))
	equal(t, "the last file", read(g.dir, "last"), "last")
	equal(t, "applies of the first component", read(g.out, "applies.log"), "first\n")
}

func TestFaultyBlueprintsAreRefusedAtPublishingOrOrdering(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.publish("pages", "", pages)
	component := func(name, item, version, inputs string) string {
		return fmt.Sprintf("component %q {\n  item = %q\n  version = %q\n  inputs = %s\n}\n", name, item, version, inputs)
	}
	for manifest, want := range map[string]string{
		component("a", "pages", "9", "{}"):                                                 `stackyard.hcl:1: The item "pages" has no version "9"`,
		component("a", "nothing", "1", "{}"):                                               `no item named "nothing"`,
		component("a", "file", "1.0.0", "{}"):                                              "component of itself",
		component("a", "pages", "1.0.0", "{}"):                                             "through pages 1.0.0, which is a cycle",
		component("a", "pages", "1.0.0", "{ prefx = 1 }"):                                  `has no input "prefx"; did you mean "prefix"`,
		component("a", "pages", "1.0.0", "{}") + `output "x" { value = component.a.path }`: `has no output "path"`,
	} {
		_, err := u.tryPublish(cli.Publication{Item: "file", Version: "2"}, files{"stackyard.hcl": manifest})
		contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), want)
	}
	u.publish("short", "", files{"stackyard.hcl": component("a", "pages", "1.0.0", `{ prefix = "p", keys = "alpha" }`)})
	_, err := u.tryOrder(api.Order{Item: "short"}, "")
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "component.a.inputs.keys: must be a list")

	u.cli(0, "catalog", "retire", "file", "1.0.0")
	contains(t, u.cli(1, "order", "pages", "-w", "main", "--set", "prefix=p", "--set", `keys=["a"]`, "--validate-only"), "component.page", "retired")
}

// named is a blueprint with one file for each key, named by its value.
func named(retain bool) files {
	return files{"stackyard.hcl": fmt.Sprintf(`
input "names" { type = map(string) }
component "page" {
  item     = "file"
  version  = "1.0.0"
  for_each = input.names
  retain   = %t
  inputs   = { name = each.value }
}`, retain)}
}

func TestPlanShowsAMoveBetweenKeysAndAChangeOfRetain(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.publish("named", "", named(false))
	u.publishSecond("named", named(true))
	first, err := u.tryOrder(api.Order{Item: "named", Version: "1.0.0", Inputs: inputs{"names": map[string]string{"old": "x"}}.encode()}, "")
	must(t, err)
	id := u.succeeds(first.Run).StackID
	page := u.components(id)

	run := u.succeeds(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0", Inputs: inputs{"names": map[string]string{"new": "x"}}.encode()}))
	contains(t, u.cli(0, "run", "plan", run.ID), `component.page["new"] (file): update, applied, moved from component.page["old"], retain = false → true`)
	contains(t, u.signedIn().visit("GET /runs/"+run.ID, "").body, "moved from", "retain = false → true")
	equal(t, "the component", u.components(id), page)
	equal(t, "applies", read(u.out, "applies.log"), "x\n")
	equal(t, "live files", len(u.live("file")), 1)
}

func TestProtectedComponentKeepsItsParentAndItsSiblings(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_LEASE=10s")
	u.publish("file", "", testdata("file"))
	u.publish("pages", "", pages)
	id := u.provision("pages", inputs{"prefix": "p", "keys": []string{"a", "b"}})
	protected := u.components(id)[1]
	u.cli(0, "stack", "protect", protected)
	contains(t, u.cli(1, "stack", "destroy", id), `component.page["b"]`, protected)

	testenv.Exec(t, u.database, "UPDATE stacks SET expires_at = now(), expiry_due_at = now() WHERE id = $1", id)
	eventually(t, "the expiry is held", func() bool { return strings.Contains(u.stack(id).ExpiryHeld, protected) })
	equal(t, "files", entries(u.out), []string{"applies.log", "p-a.txt", "p-b.txt"})
	u.cli(0, "stack", "unprotect", protected)
	eventually(t, "the stack has expired", func() bool { return u.stack(id).Status == api.StackStatusDestroyed })
}
