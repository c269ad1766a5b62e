package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
)

func sheetOf(prefix string, rows int) string {
	sheet := []string{"env"}
	for i := range rows {
		sheet = append(sheet, fmt.Sprint(prefix, i))
	}
	return strings.Join(sheet, "\n")
}

func (u *user) sendSheet(query, sheet string) {
	status, answer := u.send(http.MethodPost, "/v1/bulk-orders?workspace=main&item=item"+query, sheet)
	equal(u.t, "status of "+answer[:min(len(answer), 200)], status, http.StatusAccepted)
}

// withIdleItem publishes an item whose orders no worker takes.
func (u *user) withIdleItem() *user {
	u.publish("item", "", files{"main.tf": `variable "env" {}`})
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	return u
}

// slowestDuring returns the longest time that try takes, over and over while load lasts.
func slowestDuring(load, try func()) float64 {
	var running sync.WaitGroup
	var isOver atomic.Bool
	running.Go(func() {
		defer isOver.Store(true)
		load()
	})
	var all timings
	for !isOver.Load() {
		all.add(try)
		time.Sleep(100 * time.Millisecond)
	}
	running.Wait()
	return slices.Max(all)
}

func BenchmarkBesideSheets(b *testing.B) {
	u := onDisk(b).withIdleItem()
	neighbour := u.tenant("neighbour").withIdleItem()
	list := slowestDuring(func() {
		spread(14, 14, func(i int) { neighbour.sendSheet("", sheetOf(fmt.Sprint(i, "x"), 5000)) })
	}, func() { u.stacks() })

	u.cli(0, "workspace", "update", "main", "--max-stacks", "9000")
	order := slowestDuring(func() { u.sendSheet("", sheetOf("a", 5000)) }, func() { u.order("item", inputs{"env": "a"}) })
	report(b, map[string]float64{"s-other-tenants-list": list, "s-colleagues-order": order, "MB": u.megabytes("VmHWM")})
}

// BenchmarkSheetAgain has Postgres gather no statistics, as in a table's first minute.
func BenchmarkSheetAgain(b *testing.B) {
	figures := map[string]float64{}
	for _, rows := range []int{500, 5000} {
		u := newSiteOn(b, newPostgres(b, "autovacuum=off")).serve().tenant("acme").withIdleItem()
		sheet := sheetOf("a", rows)
		var took timings
		for _, query := range []string{"&dry_run=true", "", ""} {
			took.add(func() { u.sendSheet(query, sheet) })
		}
		figures[fmt.Sprint("s-first-", rows)] = took[1]
		figures[fmt.Sprint("s-again-", rows)] = took[2]
	}
	report(b, figures)
}

func BenchmarkLargeForm(b *testing.B) {
	u := onDisk(b)
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	g := u.signedIn()
	figures := map[string]float64{}
	for _, count := range []int{50, 500} {
		item := fmt.Sprint("item-", count)
		var module string
		form := url.Values{"workspace": {"main"}}
		for i := range count {
			module += fmt.Sprintf("variable \"v_%d\" { type = string }\n", i)
			form.Set(fmt.Sprint("in.v_", i), "a")
		}
		u.publish(item, "", files{"main.tf": module})
		const rounds = 100
		before := u.cpuSeconds()
		for i := range rounds {
			form.Set("key", fmt.Sprint(item, i))
			equal(b, "status of the form", g.visit("GET /catalog/"+item+"/order", "").status, http.StatusOK)
			equal(b, "status of the order", g.visit("POST /catalog/"+item+"/order", form.Encode()).status, http.StatusSeeOther)
		}
		figures[fmt.Sprint("ms-", count)] = 1000 * (u.cpuSeconds() - before) / rounds
	}
	figures["growth"] = figures["ms-500"] / figures["ms-50"]
	report(b, figures)
}

// BenchmarkLargeUploads publishes and orders four modules at once. Each has 450 MB, of which 80 do not compress.
func BenchmarkLargeUploads(b *testing.B) {
	noise := make([]byte, 80<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	archive, err := api.Pack(fstest.MapFS{
		"main.tf": {Data: []byte(`resource "terraform_data" "a" {}`)},
		"noise":   {Data: noise},
		"zeros":   {Data: make([]byte, 370<<20)},
	})
	must(b, err)
	u := onDisk(b, "STACKYARD_WORKERS=4")
	spread(4, 4, func(i int) {
		tenant := u.tenant(fmt.Sprint("tenant-", i))
		version, err := cli.Publish(b.Context(), tenant.api, cli.Publication{Item: "large", Version: "1", Archive: archive})
		must(b, err)
		equal(b, "status: "+version.Error, version.Status, api.VersionStatusReady)
		tenant.provision("large", nil)
	})
	report(b, map[string]float64{"MB": u.megabytes("VmHWM")})
}
