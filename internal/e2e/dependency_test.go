package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
)

var (
	network = files{"stackyard.hcl": `output "key" { for_dependents = true }`, "main.tf": `
variable "vpc" { default = "vpc-1" }
variable "note" { default = "" }
resource "terraform_data" "this" { input = var.vpc }
output "vpc_id" { value = var.vpc }
output "note" { value = var.note }
output "subnets" { value = toset(["web", "db"]) }
output "key" {
  value     = "shared-key-${var.vpc}"
  sensitive = true
}
output "root_password" {
  value     = "never-crosses"
  sensitive = true
}`}

	appModule = `
variable "vpc" { type = string }
variable "subnet" { default = "web" }
variable "key" {
  default   = ""
  sensitive = true
}
resource "terraform_data" "this" { input = "${var.vpc}/${var.subnet}" }
output "place" { value = "${var.vpc}/${var.subnet}" }
output "key" { value = var.key }`

	app = files{"main.tf": appModule, "stackyard.hcl": `
dependency "network" { item = "network" }
input "vpc" { value = dependency.network.vpc_id }
input "key" { value = dependency.network.key }
input "subnet" { options = dependency.network.subnets }`}
)

// withNetwork returns an admin, and a stack named core in the workspace "net", which is visible to "main".
func withNetwork(t *testing.T) (u *user, networkID string) {
	u = ready(t, quick...)
	u.workspace(api.NewWorkspace{Name: "net"})
	u.publish("network", "", network)
	u.publish("app", "", app)
	core := u.placed(api.Order{Workspace: "net", Item: "network", Name: "core"})
	u.cli(0, "stack", "share", "net/core", "--with", "main")
	return u, core
}

// placed orders a stack that must become ready, and returns its id.
func (u *user) placed(o api.Order) string {
	u.t.Helper()
	stack, err := u.tryOrder(o, "")
	must(u.t, err)
	return u.succeeds(stack.Run).StackID
}

func on(stack string) api.Dependencies { return api.Dependencies{"network": stack} }

func (u *user) awaitStackEvent(stackID, eventType string) (found api.Event) {
	u.t.Helper()
	eventually(u.t, eventType+" comes", func() bool {
		events := u.feed()
		i := slices.IndexFunc(events, func(e api.Event) bool { return e.StackID == stackID && e.Type == eventType })
		if i >= 0 {
			found = events[i]
		}
		return i >= 0
	})
	return found
}

func TestAnOrderChoosesAVisibleStackAndReadsItsOutputs(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	dev := u.with("dev", "requester@main")
	u.placed(api.Order{Workspace: "net", Item: "network", Name: "private"})
	refusal := func(by *user, o api.Order) string {
		_, err := by.tryOrder(o, "")
		return refused(t, err, http.StatusUnprocessableEntity, "invalid")
	}

	contains(t, refusal(dev, api.Order{Item: "app"}), "dependencies.network: is required", "net/core")
	hidden := refusal(dev, api.Order{Item: "app", Dependencies: on("net/private")})
	equal(t, "what a hidden stack is refused with", strings.ReplaceAll(hidden, "private", "none"), refusal(dev, api.Order{Item: "app", Dependencies: on("net/none")}))
	contains(t, refusal(u, api.Order{Item: "app", Dependencies: on("net/private")}), "visible_to")
	contains(t, refusal(dev, api.Order{Item: "app", Dependencies: on(core), Inputs: inputs{"subnet": "dmz"}.encode()}), `must be one of "db", "web"`)
	equal(t, "candidates", get[api.CandidateList](dev, "/v1/workspaces/main/candidates?item=network").Items, []api.Candidate{{ID: core, Name: "core", Workspace: "net"}})

	contains(t, dev.cli(0, "order", "app", "-w", "main", "--name", "shop", "--dependency", "network=net/core", "--set", "subnet=db"), "vpc-1/db")
	shop := dev.stacks()[0]
	equal(t, "dependencies", shop.Dependencies, on(core))
	contains(t, refusal(dev, api.Order{Item: "app", Dependencies: on("shop")}), "must be a stack of network")
	contains(t, dev.cli(0, "stack", "dependencies", "shop"), "net/core", "key, subnets, vpc_id")
	equal(t, "the key", u.output(shop.ID, "key"), "shared-key-vpc-1")
	lacks(t, dev.text("/v1/stacks/"+shop.ID+"/outputs")+dev.runLog(shop.Run)+dev.text("/v1/runs/"+shop.Run.ID+"/plan")+string(raw(u.feed())), "shared-key")

	u.publish("nosy", "", files{"main.tf": appModule, "stackyard.hcl": `
dependency "network" { item = "network" }
input "vpc" { value = dependency.network.vpc_id }
input "key" { value = dependency.network.root_password }`})
	contains(t, refusal(u, api.Order{Item: "nosy", Dependencies: on(core)}), "is sensitive", "for_dependents")
	beside := u.placed(api.Order{Workspace: "net", Item: "nosy", Dependencies: on("core")})
	lacks(t, u.text("/v1/stacks/"+beside+"/outputs"), "never-crosses")

	report := u.bulk("app", "subnet,Network\ndb,net/core\n")
	equal(t, "a row's place", u.output(u.succeeds(api.Run{ID: report.Rows[0].RunID}).StackID, "place"), "vpc-1/db")
}

func TestAStackWithDependentsStays(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	team := u.with("team", "admin@net")
	shop := u.placed(api.Order{Item: "app", Name: "shop", Dependencies: on(core)})
	destroy := api.NewRun{Action: api.ActionDestroy}

	_, err := u.tryStart(core, destroy)
	contains(t, refused(t, err, http.StatusConflict, "in_use"), "main/shop")
	_, err = team.tryStart(core, destroy)
	words := refused(t, err, http.StatusConflict, "in_use")
	contains(t, words, "1 in other workspaces")
	lacks(t, words+team.cli(0, "stack", "dependents", "core"), "shop")
	equal(t, "abandoning", u.status("POST /v1/stacks/"+core+"/abandon", ""), http.StatusConflict)
	equal(t, "hiding", u.status("PATCH /v1/stacks/"+core, `{"visible_to": []}`), http.StatusConflict)

	equal(t, "expiring", u.status("PATCH /v1/stacks/"+core, string(raw(api.StackChange{ExpiresAt: new(time.Now().Add(time.Second))}))), http.StatusOK)
	u.awaitStackEvent(core, "stack.expiry_held")
	lacks(t, team.stack(core).ExpiryHeld, "shop")

	other := u.placed(api.Order{Item: "network", Inputs: inputs{"vpc": "vpc-2"}.encode()})
	u.succeeds(u.start(shop, api.NewRun{Action: api.ActionUpdate, Dependencies: on(other)}))
	equal(t, "its place", u.output(shop, "place"), "vpc-2/web")
	eventually(t, "the network expires", func() bool { return u.stack(core).Status == api.StackStatusDestroyed })
	u.succeeds(u.destroy(shop))
	u.succeeds(u.destroy(other))
}

func TestOfAnOrderAndADestroyThatRaceExactlyOneWins(t *testing.T) {
	t.Parallel()
	u, _ := withNetwork(t)
	for range 8 {
		id := u.placed(api.Order{Item: "network"})
		var orderErr, destroyErr error
		var both sync.WaitGroup
		both.Go(func() { _, orderErr = u.tryOrder(api.Order{Item: "app", Dependencies: on(id)}, "") })
		both.Go(func() { _, destroyErr = u.tryStart(id, api.NewRun{Action: api.ActionDestroy}) })
		both.Wait()
		equal(t, fmt.Sprint("one is refused: ", orderErr, destroyErr), (orderErr == nil) != (destroyErr == nil), true)
	}
}

func TestCyclesAreRefused(t *testing.T) {
	t.Parallel()
	u := ready(t)
	const module = `variable "above" { default = "" }` + "\n" + `output "name" { value = "x${var.above}" }`
	u.publish("link", "", files{"main.tf": module})
	first := u.placed(api.Order{Item: "link"})
	u.publishSecond("link", files{"main.tf": module, "stackyard.hcl": `
dependency "network" { item = "link" }
input "above" { value = dependency.network.name }`})
	second := u.placed(api.Order{Item: "link", Dependencies: on(first)})
	third := u.placed(api.Order{Item: "link", Dependencies: on(second)})
	for _, id := range []string{first, third} {
		_, err := u.tryStart(first, api.NewRun{Action: api.ActionUpdate, Version: "2.0.0", Dependencies: on(id)})
		contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "cycle")
	}
}

func TestAChangedOutputOutdatesDependentsAndAnUpdateFollows(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	shop := u.placed(api.Order{Item: "app", Name: "shop", Dependencies: on(core)})

	unread := u.succeeds(u.update(core, inputs{"note": "a"}))
	equal(t, "dependents of an output that nobody reads", len(u.plan(unread).Dependents), 0)
	equal(t, "outdated", u.stack(shop).Outdated, false)

	run := u.succeeds(u.update(core, inputs{"vpc": "vpc-2"}))
	contains(t, u.cli(0, "run", "show", run.ID), "main/shop: key, vpc_id")
	hidden := u.with("team", "approver@net").plan(run)
	equal(t, "what the network's approver sees", []int{len(hidden.Dependents), hidden.HiddenDependents}, []int{0, 1})
	equal(t, "outdated by", u.stack(shop).OutdatedBy, []string{"dependency.network.key", "dependency.network.vpc_id"})
	lacks(t, u.awaitStackEvent(shop, "stack.outdated").Data["message"], "shared-key")
	contains(t, u.cli(0, "stack", "list", "--outdated"), "shop")
	u.succeeds(u.start(shop, api.NewRun{Action: api.ActionRefresh}))
	equal(t, "outdated after a refresh", u.stack(shop).Outdated, true)

	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	waiting := u.reaches(u.update(shop, nil), api.RunStatusAwaitingApproval)
	u.succeeds(u.update(core, inputs{"vpc": "vpc-3"}))
	equal(t, "the older plan is approved", u.tryApprove(waiting, waiting.PlanDigest) == nil, false)
	again := u.plannedAgain(waiting)
	contains(t, again.Message, "An output of a dependency has changed")
	u.succeeds(u.approve(again))
	equal(t, "its place", u.output(shop, "place"), "vpc-3/web")
	equal(t, "outdated after an update", u.stack(shop).Outdated, false)
}

func (u *user) plannedAgain(run api.Run) (again api.Run) {
	u.t.Helper()
	eventually(u.t, "the run is planned again", func() bool {
		again = u.run(run.ID)
		return again.Status == api.RunStatusAwaitingApproval && again.PlanDigest != run.PlanDigest
	})
	return again
}

func TestARolloutUpdatesOutdatedStacksInDependencyOrder(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	u.publish("monitor", "", files{"main.tf": appModule, "stackyard.hcl": `
dependency "app" { item = "app" }
input "vpc" { value = dependency.app.place }`})
	calm := u.placed(api.Order{Item: "app", Dependencies: on(u.placed(api.Order{Item: "network"}))})
	monitor := u.placed(api.Order{Item: "monitor", Dependencies: api.Dependencies{"app": calm}})
	shop := u.placed(api.Order{Item: "app", Dependencies: on(core)}) // newer than the monitor, so only the dependency puts it first
	u.succeeds(u.start(monitor, api.NewRun{Action: api.ActionUpdate, Dependencies: api.Dependencies{"app": shop}}))
	u.succeeds(u.update(core, inputs{"vpc": "vpc-2"}))

	shown := u.cli(0, "rollout", "preview", "--outdated")
	contains(t, shown, shop, monitor)
	lacks(t, shown, calm, core)
	contains(t, u.cli(0, "rollout", "start", regexp.MustCompile(`rol_\w+`).FindString(shown)), "Stacks upgraded: 2")
	equal(t, "the monitor's place", u.output(monitor, "place"), "vpc-2/web/web")
	equal(t, "outdated", u.stack(shop).Outdated || u.stack(monitor).Outdated, false)
}

func TestABlueprintPassesItsDependencyToComponents(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	const components = `
component "own" {
  item         = "app"
  version      = "1.0.0"
  dependencies = { network = dependency.base }
}
output "place" { value = component.own.place }`
	_, err := u.tryPublish(cli.Publication{Item: "site"}, files{"stackyard.hcl": components})
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), `dependency "base" { item = "network" }`)
	u.publish("site", "", files{"stackyard.hcl": `dependency "base" { item = "network" }` + components})

	site := u.placed(api.Order{Item: "site", Dependencies: api.Dependencies{"base": core}})
	equal(t, "its place", u.output(site, "place"), "vpc-1/web")
	part := get[api.ComponentList](u, "/v1/components").Items[0].ComponentID
	equal(t, "the component's dependencies", u.stack(part).Dependencies, on(core))

	u.succeeds(u.update(core, inputs{"vpc": "vpc-2"}))
	equal(t, "outdated", u.stack(site).Outdated, true)
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	waiting := u.reaches(u.update(site, nil), api.RunStatusAwaitingApproval)
	u.succeeds(u.update(core, inputs{"vpc": "vpc-3"}))
	u.succeeds(u.approve(u.plannedAgain(waiting)))
	equal(t, "its place", u.output(site, "place"), "vpc-3/web")
	equal(t, "outdated", u.stack(site).Outdated || u.stack(part).Outdated, false)

	u.succeedsIfApproved(u.destroy(site))
	u.succeeds(u.destroy(core))
}

func TestADependencyCannotSteerAProviderAwayWithTheWorkspacesSecrets(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.changeWorkspace(api.WorkspaceChange{Env: api.Values{"PGPASSWORD": secret("the workspace's own")}, Variables: api.Values{"server": value("127.0.0.1")}})
	u.publish("network", "", network)
	u.publish("client", "", files{"main.tf": `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
variable "host" { type = string }
provider "postgresql" { host = var.host }
output "host" { value = var.host }`, "stackyard.hcl": `
dependency "network" { item = "network" }
input "host" { value = dependency.network.vpc_id }`})
	dev := u.with("dev", "requester")
	server := dev.provision("network", inputs{"vpc": "127.0.0.1"})
	client := dev.placed(api.Order{Item: "client", Dependencies: on(server)})

	dev.succeeds(dev.update(server, inputs{"vpc": "127.0.0.2"}))
	_, err := dev.tryOrder(api.Order{Item: "client", Dependencies: on(server)}, "")
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "decides where a provider connects to")
	for _, by := range []*user{dev, u} {
		_, err = by.tryStart(client, api.NewRun{Action: api.ActionUpdate})
		contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "an admin must name this dependency")
	}
	dev.succeeds(dev.start(client, api.NewRun{Action: api.ActionRefresh}))
	equal(t, "the host of a refresh", u.output(client, "host"), "127.0.0.1")
	u.succeedsIfApproved(u.start(client, api.NewRun{Action: api.ActionUpdate, Dependencies: on(server)}))
	equal(t, "the host that an admin has named", u.output(client, "host"), "127.0.0.2")
}

func TestPlainTerraformReadsOutputsAsARemoteState(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	viewer := u.with("viewer", "viewer@net")
	lacks(t, viewer.text("/v1/stacks/"+core+"/remote-state"), "shared-key", "never-crosses", "terraform_data")
	for _, engine := range []string{"terraform", "tofu"} {
		command := exec.Command(engine, "plan", "-no-color")
		command.Dir = writeModule(t, fmt.Sprintf(`
data "terraform_remote_state" "core" {
  backend = "http"
  config  = { address = "%s/v1/stacks/%s/remote-state", username = "token", password = %q }
}
resource "terraform_data" "each" { for_each = data.terraform_remote_state.core.outputs.subnets }
output "vpc" { value = data.terraform_remote_state.core.outputs.vpc_id }`, u.url, core, viewer.token))
		command.Env = append(command.Environ(), "CHECKPOINT_DISABLE=1")
		out, err := command.CombinedOutput()
		contains(t, string(out), `vpc = "vpc-1"`, `terraform_data.each["db"]`)
		must(t, err)
	}
}

func TestAStackWithADependencyIsExportedAndAdopted(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	shop := u.placed(api.Order{Item: "app", Dependencies: on(core)})
	folder := t.TempDir()
	u.cli(0, "stack", "export", shop, folder+"/stack.tar.gz")
	command := exec.Command("sh", "-c", "tar -xzf stack.tar.gz && terraform init -input=false && terraform plan -detailed-exitcode")
	command.Dir = folder
	command.Env = append(command.Environ(), "CHECKPOINT_DISABLE=1")
	out, err := command.CombinedOutput()
	contains(t, string(out), "No changes")
	must(t, err)

	u.cli(0, "stack", "abandon", shop)
	contains(t, u.cli(0, "order", "app", "-w", "main", "--dependency", "network="+core, "--adopt-state", folder+"/terraform.tfstate"), "no resource changed")
}

func TestThePortalOffersADependencysRealOptionsAndDrawsBothEnds(t *testing.T) {
	t.Parallel()
	u, core := withNetwork(t)
	b := newBrowser(u.process)
	b.signIn(u.with("dev", "requester@main"))
	b.open("/catalog/app/order")
	b.fill("#name", "shop")
	b.choose(`[name="dependencies.network"]`, core)
	eventually(t, "the subnets are offered", func() bool { return b.eval(`String(!!document.querySelector('select[name="in.subnet"]'))`) == "true" })
	b.click("#more summary")
	b.choose(`[name="in.subnet"]`, "db")
	b.press("Order into main")
	b.sees("#status", "Succeeded")
	b.press("Go to the stack")
	b.sees("#uses", "core", "network in net")
	b.sees("#outputs", "vpc-1/db")
	shop := b.path()

	run := u.succeeds(u.update(core, inputs{"vpc": "vpc-2"}))
	admin := u.signedIn()
	contains(t, admin.visit("GET /runs/"+run.ID, "").body, "main / shop")
	contains(t, admin.visit("GET /stacks/"+core, "").body, "Used by", "app in main")
	b.open(shop)
	b.press("Take the new values")
	b.sees("#outputs", "vpc-2/db")
}

func TestSecretOfADependencyReachesNoPlainVariableAndHoldsItsStackInPlace(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.workspace(api.NewWorkspace{Name: "other"})
	u.publish("vault", "", files{"main.tf": "output \"key\" {\n value = \"hush\"\n sensitive = true\n}"})
	const manifest = "dependency \"v\" { item = \"vault\" }\ninput \"key\" { value = dependency.v.key }"
	u.publish("plain", "", files{"main.tf": `variable "key" {}`, "stackyard.hcl": manifest})
	u.publish("careful", "", files{"main.tf": `variable "key" { sensitive = true }`, "stackyard.hcl": manifest})
	u.placed(api.Order{Item: "vault", Name: "keys"})
	_, err := u.tryOrder(api.Order{Item: "plain", Dependencies: api.Dependencies{"v": "keys"}}, "")
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "sensitive = true")
	u.placed(api.Order{Item: "careful", Dependencies: api.Dependencies{"v": "keys"}})
	u.cli(0, "stack", "share", "keys", "--with", "main,other")
	contains(t, u.cli(1, "stack", "move", "keys", "other", "--yes"), "could no longer read it")
}
