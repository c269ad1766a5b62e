//go:build screenshots

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/stackyard/stackyard/api"
)

var (
	axe      = flag.String("axe", "", "axe-core's script")
	pictures = flag.String("pictures", "", "the folder for the pictures")
)

func (b *browser) capture(name string, how chromedp.Action[[]byte]) {
	picture, err := chromedp.Run(b.ctx, how)
	must(b.t, err)
	write(b.t, string(picture), *pictures, name+".png")
}

func (b *browser) resize(width, height int64, scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	must(b.t, err)
	b.do(chromedp.EmulateViewport(width, height))
}

// shoot pictures the page, and has it checked, on a desktop in the light and on a phone in the dark.
func (b *browser) shoot(name string) {
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[chromedp.Void](read(*axe)))
	must(b.t, err)
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "dark", 375}, {"desktop", "light", 1280}} {
		b.resize(screen.width, 700, screen.scheme)
		found := b.eval(`axe.run({preload: false}).then(r => "found:" + r.violations.map(v => v.impact + " " + v.id + " at " + v.nodes[0].target).join("; "))`)
		if found != "found:" {
			b.t.Errorf("%s on a %s: axe-core %s", name, screen.name, found)
		}
		if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s is wider than a %s", name, screen.name)
		}
		b.capture(name+"-"+screen.name, chromedp.FullScreenshot(100))
	}
}

// tour takes names and paths in turn.
func (b *browser) tour(prefix string, stops ...string) {
	for i := 0; i < len(stops); i += 2 {
		b.open(stops[i+1])
		b.shoot(prefix + stops[i])
	}
}

func TestScreenshots(t *testing.T) {
	must(t, os.RemoveAll(*pictures))
	must(t, os.MkdirAll(*pictures, 0o755))
	u, database := withDatabases(t, "")
	b := newBrowser(u.process)
	b.tour("", "sign-in", "/sign-in")
	lists := []string{
		"catalog", "/", "workspaces", "/workspaces", "stacks", "/stacks", "approvals", "/approvals", "rollouts", "/admin/rollouts",
		"roles", "/admin/grants", "sources", "/admin/sources", "issuer", "/admin/issuer", "tokens", "/admin/tokens", "audit", "/admin/audit", "health", "/admin/health",
		"runs", "/runs", "me", "/me", "policies", "/admin/policies", "sets", "/admin/variable-sets", "notices", "/admin/notices", "servicenow", "/admin/servicenow",
	}
	created, err := u.as(operatorToken).api.CreateTenantWithResponse(t.Context(), api.NewTenant{Name: "new"})
	must(t, err)
	newcomer := u.as(created.JSON201.Token)
	b.signIn(newcomer)
	b.tour("empty-", lists...)
	newcomer.publish("network", "", example("network-plan"))
	b.tour("empty-", "order", "/catalog/network/order")
	newcomer.workspace(api.NewWorkspace{Name: "main", Variables: api.Values{}})
	b.tour("empty-", "workspace", "/workspaces/main", "settings", "/workspaces/main/settings", "missing", "/stacks/none")
	b.wasRefused(http.StatusNotFound)

	for _, name := range []string{"network-plan", "static-site", "tls-certificate"} {
		u.publish(name, "", example(name))
	}
	for _, name := range []string{"cluster", "folder", "server", "gated"} {
		u.publish(name, "", testdata(name))
	}
	var many strings.Builder
	for i := range 200 {
		fmt.Fprintf(&many, "variable \"setting_%d\" {\n description = \"What setting %[1]d does.\"\n default = %[1]d\n}\n", i)
	}
	u.publish("large", "", files{"main.tf": many.String() + `variable "name" { type = string }`})
	order := func(item, name, lifetime string, in inputs) api.Run {
		stack, err := u.tryOrder(api.Order{Item: item, Name: name, Lifetime: lifetime, Inputs: in.encode()}, "")
		must(t, err)
		return stack.Run
	}
	shop := u.succeeds(order("database", "shop", "30d", inputs{"name": database}))
	network := u.succeeds(order("network-plan", "network-prod", "", inputs{"env": "prod"}))
	replacing := u.settles(u.update(network.StackID, inputs{"subnets": []string{"web", "db", "cache"}}))
	bulk := u.bulk("server", "hostname,folder\nweb-1,front\nweb-2,front\napi-1,back\n")
	clusterInputs := inputs{"name": "c", "api_key": "hush-hush", "networks": []inputs{{"name": "web", "new_bits": 2}}, "tags": inputs{"team": "shop"}}
	cluster := u.succeeds(order("cluster", "payments-cluster-with-a-rather-long-name", "", clusterInputs))
	must(t, os.Remove(u.output(cluster.StackID, "path")))
	drift := u.succeeds(u.start(cluster.StackID, api.NewRun{Action: api.ActionDrift}))
	u.publishSecond("database", example("postgres-database"))
	rollout := regexp.MustCompile(`rol_\w+`).FindString(u.cli(0, "rollout", "preview", "database"))
	u.cli(0, "webhook", "create", "chat", newReceiver(t).URL)
	u.cli(1, "webhook", "test", "chat")
	u.with("ci", "requester@main")
	u.cli(0, "grant", "create", "group:developers", "revealer", "-w", "main", "--own-stacks")

	b.signIn(u)
	applying := newGate(u).holdInApply()
	b.tour("", "run-applying", "/runs/"+applying.ID, "empty-stack", "/stacks/"+applying.StackID)
	u.cancel(applying, true)
	u.reaches(applying, api.RunStatusInterrupted)
	b.tour("", lists...)
	b.tour("", "item", "/catalog/database", "readme", "/catalog/cluster", "order", "/catalog/database/order", "bulk", "/catalog/server/bulk", "bulk-order", "/bulk-orders/"+bulk.ID,
		"workspace", "/workspaces/main", "settings", "/workspaces/main/settings", "stack", "/stacks/"+shop.StackID, "stack-component", "/stacks/"+bulk.Rows[0].StackID,
		"update", "/stacks/"+cluster.StackID+"/update", "destroy", "/stacks/"+shop.StackID+"/destroy", "run-succeeded", "/runs/"+shop.ID, "run-drift", "/runs/"+drift.ID,
		"run-interrupted", "/runs/"+applying.ID, "stack-settings", "/stacks/"+shop.StackID+"/settings", "claims", "/stacks/"+shop.StackID+"/claims",
		"publish", "/admin/publish", "rollout", "/admin/rollouts/"+rollout, "reference", "/reference", "run-approval", "/runs/"+replacing.ID)
	b.resize(1280, 860, "light")
	b.capture("readme", chromedp.CaptureScreenshot())

	b.open("/catalog/large/order")
	b.click("#more summary")
	b.fill("[data-filter]", "setting_19")
	b.shoot("order-large")
	b.open("/catalog/cluster/order")
	b.click(field("in.networks.0.name"))
	b.fill(field("in.networks.0.new_bits"), "four")
	b.press("Order into main")
	b.wasRefused(http.StatusUnprocessableEntity)
	b.click("#more summary")
	b.shoot("order-refused")
	b.open("/catalog/server/bulk")
	write(t, "hostname,folder,cpus\nweb-1,front,2\nweb-2,front,\nweb-3,front,\n", u.out, "rows.csv")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{u.out + "/rows.csv"}))
	b.press("Preview")
	b.shoot("bulk-preview")
}
