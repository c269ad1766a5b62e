package e2e

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stackyard/stackyard/api"
)

const markup = `<img src=x onerror="alert(1)">`

// field returns the selector of the control with a name; a * in it stands for a row that the browser has added.
func field(name string) string {
	if before, after, ok := strings.Cut(name, "*"); ok {
		return fmt.Sprintf(`[name^="%sn"][name$="%s"]`, before, after)
	}
	return fmt.Sprintf(`[name="%s"]`, name)
}

// lacksMarkup fails if any of the page's elements came from a user's text.
func (b *browser) lacksMarkup() {
	b.t.Helper()
	equal(b.t, "elements from users' text on "+b.path(), b.eval(`document.querySelectorAll("main :is(img, b, script, [href^=javascript])").length`), "0")
}

func TestPortalTakesAStackFromOrderToDestroy(t *testing.T) {
	t.Parallel()
	issuer, admin := newIssuer(t), ready(t, allowLoopback)
	admin.publish("cluster", "", testdata("cluster"))
	write(t, issuer.ClientSecret, admin.out, "secret")
	admin.cli(0, "oidc", "set", issuer.Issuer(), "--audience", issuer.ClientID, "--user-claim", "email", "--client-secret-file", filepath.Join(admin.out, "secret"))
	admin.cli(0, "grant", "create", "group:engineering", "requester", "-w", "main")
	admin.cli(0, "grant", "create", "group:engineering", "revealer", "-w", "main", "--own-stacks")
	b := newBrowser(admin.process)

	b.open("/catalog/cluster")
	b.fill("#tenant", "acme")
	b.press("Continue")
	b.sees("header", "jane.doe@example.com")
	b.sees("main", "Cluster <b>one</b>", "Machines that work together.")
	b.lacksMarkup()

	b.open(b.eval(`document.querySelector("a.primary").getAttribute("href")`))
	b.sees("main", "<img src=x onerror=alert(1)>")
	b.fill("#name", markup)
	b.fill(field("in.name"), markup)
	b.fill(field("in.api_key"), "hush-hush-hush")
	b.fill(field("in.networks.0.name"), "web")
	b.fill(field("in.networks.0.new_bits"), "9")
	b.click(`[data-add="in.networks"]`)
	b.fill(field("in.networks.*.name"), "db")
	b.fill(field("in.networks.*.new_bits"), "four")
	b.click(field("in.networks.*.public"))
	b.click(`[data-add^="in.networks.n"]`)
	b.do(chromedp.KeyEvent("5432"))
	b.click("#more summary")
	b.click(`[data-add="in.tags"]`)
	b.do(chromedp.KeyEvent("team\tshop"))
	b.click(field("in.backup"))
	b.press("Order into main")
	b.wasRefused(http.StatusUnprocessableEntity)
	b.sees(`[id^="in.networks.n"][id$=".new_bits-about"]`, "must be a number")
	equal(t, "what was typed", b.value(field("in.networks.*.new_bits")), "four")
	b.fill(field("in.networks.*.new_bits"), "4")
	b.press("Order into main")
	b.wasRefused(http.StatusUnprocessableEntity)
	b.sees(`[id="in.networks-about"]`, "at most 8 new bits")
	b.fill(field("in.networks.0.new_bits"), "8")

	write(t, "", admin.out, "hold")
	b.pressTimes("Order into main", 2)
	b.eval("window.same = true")
	b.sees("#log", "(local-exec): "+markup)
	b.sees("#plan details:nth-of-type(1)", "local_file.inputs", "Finished")
	b.sees("#plan details:nth-of-type(2)", "terraform_data.cluster", "Running")
	must(t, os.Remove(filepath.Join(admin.out, "hold")))
	b.sees("#status", "Succeeded")
	equal(t, "the page was never loaded again", b.eval("window.same"), "true")
	equal(t, "stacks after a double click", len(admin.stacks()), 1)
	first, file := admin.stacks()[0], fmt.Sprintf("%x.json", md5.Sum([]byte(markup)))
	const ordered = `{"backup":false,"networks":[{"name":"web","new_bits":8,"ports":[22],"public":true},{"name":"db","new_bits":4,"ports":[22,5432],"public":false}],"tags":{"team":"shop"},"zones":["a"]}`
	equal(t, "what the module got", read(admin.out, file), ordered)

	b.sees("#outputs", markup)
	lacks(t, b.eval("document.documentElement.outerHTML"), "hush-hush")
	b.click("#reveal")
	b.sees("#outputs", "https://admin:hush-hush-hush@cluster.example")
	contains(t, admin.text("/v1/audit?action=stack.reveal"), "jane.doe@example.com")
	b.click(`[aria-label="Copy url"]`)
	b.sees("#toast", "Copied")
	b.lacksMarkup()

	b.open("/workspaces/main")
	b.press("Order a stack")
	b.press("Order")
	for name, text := range map[string]string{"in.name": "second", "in.api_key": "another-key", "in.networks.0.name": "a", "in.networks.0.new_bits": "1"} {
		b.fill(field(name), text)
	}
	b.press("Order into main")
	b.sees("#status", "Succeeded")
	b.open("/workspaces/main")
	b.sees("table", markup, admin.stacks()[0].Name)
	b.lacksMarkup()
	equal(t, "the first stack after the second order", read(admin.out, file), ordered)

	must(t, os.Remove(filepath.Join(admin.out, file)))
	b.press("<img")
	b.lacksMarkup()
	b.press("Check for drift")
	b.sees("#drift", "local_file.inputs", "deleted")
	b.press("Repair it")
	b.sees("#status", "Succeeded")
	equal(t, "the file after the repair", read(admin.out, file), ordered)

	b.open("/stacks/" + first.ID + "/update")
	b.press("Update")
	b.sees("main", "no resource changed")
	b.open("/stacks/" + first.ID + "/update")
	b.click("#more summary")
	b.choose(field("in.size"), "large")
	b.press("Update")
	b.sees("main", "An approver of main must decide")
	waiting := b.path()
	b.press("Sign out")
	b.fill("#token", admin.with("ops", "admin").token)
	b.press("Sign in")
	b.open("/approvals")
	b.sees("article", "replace 1")
	b.press("Review the plan")
	equal(t, "the run in the inbox", b.path(), waiting)
	b.sees("#losses", "terraform_data.cluster", "forces replacement", `"small"`, `"large"`)
	b.lacksMarkup()
	b.press("Approve, and lose 1 resource")
	b.sees("#status", "Succeeded")
	equal(t, "who approved", admin.run(path.Base(waiting)).ApprovedBy, "token:ops")
	equal(t, "the inputs that the update did not touch", read(admin.out, file)+admin.output(first.ID, "url"), ordered+"https://admin:hush-hush-hush@cluster.example")

	b.press("Go to the stack")
	b.press("Destroy")
	b.fill("#name", "second")
	b.press("Destroy")
	b.wasRefused(http.StatusUnprocessableEntity)
	equal(t, "status after the wrong name", admin.stack(first.ID).Status, api.StackStatusReady)
	b.fill("#name", markup)
	b.press("Destroy")
	b.sees("#status", "Succeeded")
	equal(t, "the file after the destroy", read(admin.out, file), "")
	equal(t, "the other stack's status", admin.stacks()[0].Status, api.StackStatusReady)
}

func TestPortalLetsAnAdminPublishOrderInBulkAndUpgrade(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	b := newBrowser(admin.process)
	b.signIn(admin)
	b.press("Publish the first item")
	archive, err := api.Pack(example("network-plan"))
	must(t, err)
	b.fill("#item", "network")
	b.upload("#archive", string(archive))
	b.click("main > form > button")
	b.sees(".byline", "Available")

	b.press("Order from a sheet")
	b.upload("#file", "\ufeffEnv;subnets\r\nint;a\r\nint;b\r\n")
	b.press("Preview")
	b.wasRefused(http.StatusUnprocessableEntity)
	b.sees("#problem", "same key as row 2")
	b.upload("#file", "\ufeffEnv;subnets\r\nint;a\r\ntest;b\r\n")
	b.press("Preview")
	equal(t, "stacks after the preview", len(admin.stacks()), 0)
	b.press("Order 2 stacks into main")
	b.sees("tbody tr:first-child", "Succeeded")
	b.sees("tbody tr:last-child", "Succeeded")

	admin.publishSecond("network", example("network-plan"))
	b.open("/admin/rollouts")
	b.press("Preview")
	b.press("Start the upgrade")
	b.sees(".note", "Done")
	equal(t, "version", admin.stacks()[0].Version, "2.0.0")

	b.open("/workspaces/main/settings")
	b.fill("#name", "cidr")
	b.fill("#value", "10.9.0.0/16")
	b.press("Set")
	b.choose("#approval", "always")
	b.press("Save the rules")
	w := get[api.Workspace](admin, "/v1/workspaces/main")
	equal(t, "the workspace", string(w.Approval)+string(w.Variables["cidr"].Value), `always"10.9.0.0/16"`)

	b.open("/admin/tokens")
	b.fill("#name", "ci")
	b.choose("#role", "requester")
	b.press("Make it")
	ci := admin.as(b.text(".copyable code"))
	equal(t, "the new token's stacks", len(ci.stacks()), 2)

	admin.workspace(api.NewWorkspace{Name: "other"})
	b.open("/catalog/network/order")
	b.fill(field("in.env"), "typed")
	b.choose("#workspace", "other")
	b.sees(".send", "Order into other")
	equal(t, "what was typed before the workspace was chosen", b.value(field("in.env")), "typed")

	// A page of another origin posts a form here, with the browser's session.
	forger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><link rel=icon href="data:,"><form method=post action="%s/workspaces"><button name=name value=forged>Win</button></form>`, admin.url)
	}))
	defer forger.Close()
	b.do(chromedp.Navigate(forger.URL))
	b.press("Win")
	b.wasRefused(http.StatusForbidden)
	equal(t, "the forged workspace", admin.status("GET /v1/workspaces/forged", ""), http.StatusNotFound)
}
