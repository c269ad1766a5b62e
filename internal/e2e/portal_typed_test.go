package e2e

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

var sized = files{
	"main.tf": `
variable "name" { type = string }
variable "size" {
  type = string
  validation {
    condition     = var.size != ""
    error_message = "Give a size."
  }
}
resource "terraform_data" "this" {
  triggers_replace = var.size
  provisioner "local-exec" { command = "test ${var.size} != broken" }
  lifecycle {
    precondition {
      condition     = var.size != "unplanned"
      error_message = "That size cannot be planned."
    }
  }
}
resource "terraform_data" "stays" {}
output "password" {
  value     = "hush-${var.name}"
  sensitive = true
}`,
}

// inPortal returns an admin, signed in, of a tenant with the item "sized" and the workspaces main and staging.
func inPortal(t *testing.T) (*user, *browser) {
	t.Parallel()
	u := ready(t, deliveryEnv...)
	u.publish("sized", "", sized)
	u.workspace(api.NewWorkspace{Name: "staging"})
	b := newBrowser(u.process)
	b.signIn(u)
	return u, b
}

func TestPortalKeepsAnOrderThroughPreviewBackAndANewSignIn(t *testing.T) {
	u, b := inPortal(t)
	b.open("/")
	b.fill("[name=search]", "siz")
	contains(t, b.eval("location.search"), "search=siz")
	b.open("/catalog/sized/order")
	b.slowDown()
	b.fill(field("in.name"), "shop")
	b.choose("#workspace", "staging")
	b.click(field("in.size"))
	for _, key := range "large" { // while the form is drawn anew
		b.do(chromedp.KeyEvent(string(key)))
		time.Sleep(300 * time.Millisecond)
	}
	b.sees(".send", "Order into staging")
	b.holds("in.size", "large")
	contains(t, b.eval(`[location.search, document.querySelector(".trail a:last-child").search]`), "workspace=staging,", "workspace=staging")

	b.press("Preview")
	b.sees("#request", "shop", "large")
	b.sees("main", "Order this")
	b.press("Change the inputs")
	b.holds("in.size", "large")
	b.holds("workspace", "staging")
	b.fill(field("in.size"), "huge")
	b.open("/stacks")
	b.eval("history.back()")
	b.holds("in.size", "huge")

	testenv.Exec(t, u.database, "UPDATE sessions SET expires_at = now()")
	b.press("Preview")
	b.sees("main", "session has ended")
	b.fill("#token", u.token)
	b.press("Sign in")
	b.holds("in.size", "huge")
	u.publishSecond("sized", sized)
	u.cli(0, "catalog", "retire", "sized", "1.0.0")
	b.isRefused("Preview", http.StatusConflict, "retired")
	b.holds("in.size", "huge")
	b.press("Preview")
	b.sees("main", "Order this")
	b.pressTimes("Order this", 2)
	b.sees("#status", "Succeeded")
	live := u.live("sized")
	equal(t, "stacks", len(live), 1)
	equal(t, "what was ordered", live[0].Workspace+string(live[0].Inputs["size"]), `staging"huge"`)
}

func TestPortalKeepsAChangeThatFailedOrWaits(t *testing.T) {
	u, b := inPortal(t)
	id := u.provision("sized", inputs{"name": "a", "size": "small"})
	b.open("/stacks/" + id + "/update")
	b.fill(field("in.size"), "unplanned")
	b.press("Update")
	b.sees("#status", "Failed")
	b.press("Change the inputs")
	b.holds("in.size", "unplanned")

	b.open("/approvals")
	waiting := u.reaches(u.update(id, inputs{"size": "large"}), api.RunStatusAwaitingApproval)
	b.sees("main", "Review the plan")
	b.open("/stacks/" + id)
	b.press("Apply again")
	b.sees("#question", "A new run discards it")
	b.press("Leave it as it is")
	equal(t, "the waiting run", u.run(waiting.ID).Status, api.RunStatusAwaitingApproval)

	b.open("/stacks/" + id)
	b.click("#reveal")
	b.sees("#outputs", "hush-a")
	b.click("#states summary")
	b.fill("#expires_in", "1")
	time.Sleep(5 * time.Second) // the page asks for news twice
	equal(t, "the secret, the fold and the focus", b.eval(`[outputs.innerText.includes("hush-a"), states.open, document.activeElement.id]`), "true,true,expires_in")
	u.succeeds(u.approve(waiting))
	eventually(t, "the page knows of the approval", func() bool { return b.text("#follow") == "" })

	b.open("/stacks/" + id + "/rollback?number=" + fmt.Sprint(get[api.StateVersionList](u, "/v1/stacks/"+id+"/states").Items[1].Number))
	lacks(t, b.text("main"), "terraform_data.stays")
	b.open("/stacks/" + id + "/rollback?number=99")
	b.wasRefused(http.StatusNotFound)

	b.open("/runs/" + u.reaches(u.update(id, inputs{"size": "huge"}), api.RunStatusAwaitingApproval).ID)
	b.press("Cancel the run")
	b.sees("#status", "Cancelled")
	b.press("Change the inputs")
	b.holds("in.size", "huge")
}

func TestPortalSavesTheSettingsThatItSaysItHasSaved(t *testing.T) {
	u, b := inPortal(t)
	main := func() api.Workspace { return get[api.Workspace](u, "/v1/workspaces/main") }
	u.cli(0, "workspace", "update", "main", "--max-stacks", "5", "--default-lifetime", "7d")
	u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"zone": {Value: raw("a"), Enforced: true}, "key": secret("hush")}})
	b.open("/workspaces/main/settings")
	stale := u.as(u.token, "If-Match", fmt.Sprintf(`"%d"`, main().Revision))
	u.cli(0, "workspace", "update", "main", "--frozen")
	equal(t, "a stale change through the API", stale.status("PATCH /v1/workspaces/main", "{}"), http.StatusPreconditionFailed)
	b.eval(`max_stacks.value = default_lifetime.value = ""`)
	b.isRefused("Save the rules", http.StatusPreconditionFailed, "changed")
	b.press("Save the rules")
	equal(t, "the rules", fmt.Sprint(main().Frozen, main().MaxStacks, " ", main().DefaultLifetime), "true 0 never")

	b.fill("#name", "zone")
	b.press("Set")
	equal(t, "a variable that is no longer enforced", main().Variables["zone"], value("a"))
	b.fill("#name", "key")
	b.isRefused("Set", http.StatusUnprocessableEntity, "is blank")
	b.click("#sensitive")
	equal(t, "how a secret is typed", b.eval(`getComputedStyle(document.querySelector("#value")).webkitTextSecurity`), "disc")

	b.open("/admin/grants")
	b.fill("#subject", "user: ann")
	b.press("Give it")
	b.sees("table", "user:ann")
	b.open("/admin/tokens")
	b.slowDown()
	b.fill("#name", "ci")
	b.eval(`expires_in.value = "", expires_in.required = false`)
	b.isRefused("Make it", http.StatusUnprocessableEntity, "never")
	b.fill("#expires_in", "1d")
	b.pressTimes("Make it", 2)
	equal(t, "the secret that is shown", u.as(b.text(".copyable code")).status("GET /v1/stacks", ""), http.StatusOK)
	b.sees("table", "viewer")
	u.cli(0, "workspace", "update", "main", "--unset-var", "zone")
	b.open("/admin/audit")
	b.sees("tbody tr:first-child", `variables.zone: "a" → (none)`)
}

func TestPortalAsksBeforeOneClickDoesTooMuch(t *testing.T) {
	u, b := inPortal(t)
	id := u.provision("sized", inputs{"name": "a", "size": "small"})
	b.open("/stacks/" + id)
	b.fill("#expires_in", "1s\n")
	b.sees("#question", "destroyed")
	equal(t, "expiry", u.stack(id).ExpiresAt, nil)
	equal(t, "setting it", u.status("PATCH /v1/stacks/"+id, `{"expires_at": "`+time.Now().AddDate(0, 1, 0).Format(time.RFC3339)+`"}`), http.StatusOK)
	before := *u.stack(id).ExpiresAt
	b.open("/stacks/" + id)
	b.slowDown()
	b.pressTimes("Extend", 2)
	equal(t, "days added", u.stack(id).ExpiresAt.Sub(before).Hours()/24, 7)

	u.publish("gated", "", testdata("gated"))
	g := newGate(u)
	applying := g.holdInApply()
	b.open("/runs/" + applying.ID)
	b.press("Cancel the run")
	b.sees("#question", "Are you sure?")
	g.open()
	u.succeeds(applying)
}

func TestPortalSaysWhatIsSoOfSheetsAndRollouts(t *testing.T) {
	u, b := inPortal(t)
	send := func(sheet string) {
		b.open("/catalog/sized/bulk")
		b.upload("#file", sheet)
	}
	u.cli(0, "workspace", "update", "main", "--max-stacks", "1", "--approval", "never")
	send("name,size\na,small\nb,broken\n")
	b.press("Preview")
	b.wasRefused(http.StatusConflict)
	u.cli(0, "workspace", "update", "main", "--max-stacks", "0")
	b.press("Preview") // with the same file
	b.sees("table", "small", "broken")
	b.press("Order 2 stacks")
	b.sees("table", "Succeeded", "Failed")
	send("name,size\na,small\nb,broken\n")
	b.press("Preview")
	b.sees("main", "Failed", "Update 1 stack")

	b.open("/catalog/sized/order")
	for name, text := range map[string]string{"name": "sized-a", "in.name": "a", "in.size": "a"} {
		b.fill(field(name), text)
	}
	b.isRefused("Preview", http.StatusConflict, "name")

	u.publishSecond("sized", files{"main.tf": sized["main.tf"] + `
resource "terraform_data" "new" {
  provisioner "local-exec" { command = "test -e ` + u.out + `/mended" }
}`})
	u.succeeds(u.destroy(u.stackNamed("sized-b").ID))
	u.cli(0, "workspace", "update", "main", "--approval", "always")
	b.open("/admin/rollouts")
	b.press("Preview")
	b.press("Start the upgrade")
	b.sees("tbody", "Awaiting approval")
	b.press("Review them together")
	b.press("Approve the ticked plans")
	b.sees("tbody", "Failed")
	b.sees("main", "Try the failed stacks again")
	equal(t, "a green note", b.text(".note.good"), "")
	write(t, "", u.out, "mended")
	u.cli(0, "workspace", "update", "main", "--approval", "never")
	b.click("#include_destructive") // the failed resource is tainted
	b.press("Start the upgrade")
	b.sees("tbody", "Succeeded")
}

func (u *user) stackNamed(name string) api.Stack {
	return get[api.StackList](u, "/v1/stacks?live=true&name="+name).Items[0]
}

func TestPortalOffersNoButtonThatCanOnlyBeRefused(t *testing.T) {
	u, b := inPortal(t)
	u.publish("folder", "", testdata("folder"))
	u.publish("server", "", testdata("server"))
	u.cli(0, "catalog", "limit", "sized", "--workspaces", "staging")
	b.open("/?workspace=main")
	lacks(t, b.text("main"), "sized")

	server := u.provision("server", inputs{"hostname": "web", "folder": "front"})
	b.open("/stacks/" + u.live("folder")[0].ID)
	b.sees("main", "It cannot be destroyed, because")
	u.cli(0, "workspace", "update", "main", "--approval", "always", "--separate-approver")
	own := u.reaches(u.destroy(server), api.RunStatusAwaitingApproval)
	b.open("/runs/" + own.ID)
	b.sees("#decision .send", "someone else must approve")
	lacks(t, b.text("#decision button"), "Approve")
	b.fill("#comment", "by mistake")
	b.press("Reject")
	b.open("/admin/audit?action=stack.destroy")
	b.sees("tbody", "Rejected")
	u.cli(0, "workspace", "update", "main", "--frozen")
	b.open("/stacks/" + server)
	b.sees("main", "main is frozen", "Export")
	lacks(t, b.text("main"), "Apply again", "Destroy\n")
	b.press("Its claims")
	b.sees("main", "the real objects that this stack owns")

	b.open("/admin/policies")
	b.fill("#name", "never")
	b.fill("#rego", `package main`+"\n"+`warn contains "a word" if true`)
	b.press("Try")
	b.sees("main", "a word")
	b.open("/admin/variable-sets")
	for name, text := range map[string]string{"set": "cloud", "name": "region", "value": "north"} {
		b.fill(field(name), text)
	}
	b.press("Set")
	b.sees("main", "Variables of cloud", "north")
	b.open("/admin/notices")
	b.fill("#name", "chat")
	b.fill("#url", newReceiver(t).URL)
	b.click(`form[action$=webhooks] button.primary`)
	b.sees("main", "chat slack")

	b.signIn(u.with("newcomer"))
	b.wasRefused(http.StatusForbidden)
	b.press("See who you are here")
	b.sees("main", "You have no role yet")
}

func TestPortalShowsAReadmeAsGitHubDoes(t *testing.T) {
	u, b := inPortal(t)
	u.publish("documented", "", files{"main.tf": "", "README.md": `# Title

Tom &amp; Jerry's snake\_case.

> [!WARNING]
> Mind the gap.

See [inputs](#inputs). <script>alert(1)</script>

## Inputs

| Name | Description | Type | Default | Required |
|---|---|---|---|---|
| <a name="input_a"></a> [availability\_zones](#input\_a) | One<br>Two | list(string) | none | no |
`})
	b.open("/")
	b.sees("main", "Tom & Jerry's snake_case.")
	b.do(chromedp.EmulateViewport(375, 700))
	b.open("/catalog/documented")
	b.sees(".readme", "One\nTwo", "Mind the gap.")
	lacks(t, b.text(".readme"), "[!WARNING]", "<br>", "alert")
	equal(t, "links that lead nowhere", b.eval(`[...document.querySelectorAll(".readme a[href^='#']")].filter(a => !document.querySelector(a.hash + ", [name='" + a.hash.slice(1) + "']")).length`), "0")
	equal(t, "lines of a word in a table", b.eval(`document.querySelector(".readme td a[href]").getClientRects().length`), "1")
	equal(t, "the navigation can be read", b.eval(`parseFloat(getComputedStyle(document.querySelector("nav a")).fontSize) >= 12`), "true")
}

func TestPortalCallsNoStackCleanThatDiffersAndNamesThingsForPeople(t *testing.T) {
	u, b := inPortal(t)
	u.publish("file", "", testdata("file"))
	id := u.provision("file", inputs{"name": "a"})
	must(t, os.Remove(u.output(id, "path")))
	u.succeedsIfApproved(u.start(id, api.NewRun{Action: api.ActionRefresh}))
	b.open("/stacks/" + id)
	b.sees(".facts", "Differs")
	lacks(t, b.text(".facts"), "Clean")

	b.open("/admin/tokens")
	b.fill("#name", "ci")
	b.click("#own_stacks")
	b.isRefused("Make it", http.StatusUnprocessableEntity, "Nothing was changed")
	lacks(t, b.text("#problem"), "roles[0]", "own_stacks")

	u.publish("named", "", named(false))
	const long = "a-key-that-begins-like-the-other-one-"
	b.open("/stacks/" + u.provision("named", inputs{"names": map[string]string{long + "1": "x", long + "2": "y"}}))
	equal(t, "different labels of a stack and its two components", b.eval(`new Set([...document.querySelectorAll(".picture text:not(.quiet)")].map(e => e.textContent)).size`), "3")
}
