package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
)

func (u *user) outputs(stackID string) api.Outputs {
	return get[api.Outputs](u, "/v1/stacks/"+stackID+"/outputs")
}

func TestOutputsAfterAFailedApplyAreThoseFromBefore(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, name := withDatabases(t, engine)
		u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
		taken := name + "_taken"
		byHand(t, "CREATE DATABASE "+taken)
		failed := u.reaches(u.order("database", inputs{"name": taken}), api.RunStatusFailed).StackID
		equal(t, "outputs of an order that failed", u.outputs(failed), api.Outputs{Outputs: api.Values{}, Stale: true})
		u.succeeds(u.destroy(failed))

		id := u.provision("database", inputs{"name": name})
		url := u.output(id, "url")
		u.reaches(u.update(id, inputs{"name": taken}), api.RunStatusFailed)
		isFromBefore := func() {
			t.Helper()
			equal(t, "url", u.output(id, "url"), url)
			lacks(t, u.text("/v1/stacks/"+id+"/outputs?reveal=true"), taken)
			equal(t, "stale", []bool{u.outputs(id).Stale, u.stack(id).OutputsStale}, []bool{true, true})
		}
		isFromBefore()
		contains(t, u.cli(0, "stack", "outputs", id), "outputs are from before")
		contains(t, u.signedIn().visit("GET /stacks/"+id, "").body, "outputs are from before")
		u.settles(u.start(id, api.NewRun{Action: api.ActionRefresh}))
		isFromBefore()
		u.cli(0, "stack", "rollback", id, "1")
		equal(t, "stale after a roll-back to a whole apply", u.stack(id).OutputsStale, false)
		u.cli(0, "stack", "rollback", id, "2")
		isFromBefore()

		byHand(t, "DROP DATABASE "+taken)
		u.succeeds(u.update(id, nil))
		contains(t, u.output(id, "url"), taken)
		equal(t, "stale", u.stack(id).OutputsStale, false)
	})
}

func TestSecretInANestedAttributeOrAnotherSpellingIsHidden(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("item", engine, files{"stackyard.hcl": `input "pw" { sensitive = true }`, "main.tf": `
variable "pw" { type = string }
resource "terraform_data" "given" { input = var.pw }
output "given" { value = "url://${var.pw}@h" }

resource "terraform_data" "nested" { input = { login = [{ user = "shop", token = sensitive("CANARY-nested") }] } }
output "nested" { value = terraform_data.nested.output.login[0].token }
output "user" { value = terraform_data.nested.output.login[0].user }`})
		id := u.provision("item", inputs{"pw": "CANARY-cafe\u0301-2"})
		u.succeeds(u.update(id, inputs{"pw": "CANARY-cafe\u0301-3"}))
		lacks(t, u.everything(), "CANARY")
		equal(t, "outputs", u.outputs(id).Outputs, api.Values{"given": {Sensitive: true}, "nested": {Sensitive: true}, "user": value("shop")})
	})
}

func TestGeneratedSecretThatIsAnIDNeverShowsInTheLog(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("gated", engine, files{"main.tf": read("testdata/gated/main.tf"), "token.tf": `
resource "random_string" "token" {
  length  = 20
  special = false
}
output "token" {
  value     = random_string.token.result
  sensitive = true
}`})
		g := newGate(u)
		run := g.holdInApply()
		eventually(t, "the token is made", func() bool { return strings.Contains(u.runLog(run), "random_string.token: Creation complete") })
		_, page := u.send(http.MethodGet, "/v1/runs/"+run.ID+"/log", "")
		live := page + u.cli(0, "run", "log", run.ID, "--json") + u.signedIn().visit("GET /runs/"+run.ID, "").body
		g.open()
		u.succeeds(run)
		lacks(t, live+u.everything(), u.output(run.StackID, "token"))
		contains(t, u.runLog(run), "random_string.token: Created [id=(sensitive)]", "terraform_data.middle: Created [id=")
	})
}
