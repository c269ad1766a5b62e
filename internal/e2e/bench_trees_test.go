package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/testenv"
)

// withParts publishes "parts", a blueprint with a given number of components that each have one resource.
func (u *user) withParts() *user {
	u.publish("part", api.EngineTofu, files{"main.tf": `resource "terraform_data" "a" {}`})
	u.publish("parts", api.EngineTofu, files{"stackyard.hcl": `
input "count" { type = number }
component "part" {
  item     = "part"
  version  = "1.0.0"
  for_each = [for i in range(input.count) : tostring(i)]
}`})
	return u
}

// awaitQuietly waits for a run to succeed, and asks so seldom that asking costs next to nothing.
func (u *user) awaitQuietly(run api.Run) {
	for !u.run(run.ID).Done {
		time.Sleep(time.Second)
	}
	u.succeeds(run)
}

// postgresSeconds returns the CPU time of a Postgres server and of all its processes, ended ones too.
func postgresSeconds(b *testing.B, server *localpg.Server) (seconds float64) {
	postmaster, _, _ := strings.Cut(read(server.Dir, "data", "postmaster.pid"), "\n")
	for _, pid := range entries("/proc") {
		_, rest, _ := strings.Cut(read("/proc", pid, "stat"), ") ")
		fields := strings.Fields(rest)
		if len(fields) == 0 || pid != postmaster && fields[1] != postmaster {
			continue
		}
		for _, ticks := range fields[11:15] {
			n, err := strconv.ParseFloat(ticks, 64)
			must(b, err)
			seconds += n / 100
		}
	}
	return seconds
}

func BenchmarkComponents(b *testing.B) {
	postgres := newPostgres(b, "fsync=on")
	u := newSiteOn(b, postgres).serve().tenant("acme").withParts()
	u.awaitQuietly(u.order("parts", inputs{"count": 2}))
	figures := map[string]float64{}
	for _, count := range []int{20, 200} {
		serverBefore := u.cpuSeconds()
		postgresBefore := postgresSeconds(b, postgres)
		u.awaitQuietly(u.order("parts", inputs{"count": count}))
		figures[fmt.Sprint("s-server-", count)] = u.cpuSeconds() - serverBefore
		figures[fmt.Sprint("s-postgres-", count)] = postgresSeconds(b, postgres) - postgresBefore
	}
	figures["server-growth"] = figures["s-server-200"] / figures["s-server-20"]
	figures["postgres-growth"] = figures["s-postgres-200"] / figures["s-postgres-20"]
	report(b, figures)
}

// BenchmarkTreeBehindASheet orders one blueprint while another tenant's 2,000 are being coordinated, with workers free.
func BenchmarkTreeBehindASheet(b *testing.B) {
	u := onDisk(b).withParts()
	neighbour := u.tenant("neighbour").withParts()
	neighbour.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	var alone, behind timings
	order := func() { u.succeeds(u.order("parts", inputs{"count": 1})) }
	for range 3 {
		alone.add(order)
	}
	sheet := "key,count\n"
	for i := range 2000 {
		sheet += fmt.Sprintln(i, ",1")
	}
	status, answer := neighbour.send(http.MethodPost, "/v1/bulk-orders?workspace=main&item=parts&key=key", sheet)
	equal(b, "status of "+answer[:100], status, http.StatusAccepted)
	for range 3 {
		behind.add(order)
	}
	equal(b, "the sheet is still being coordinated", testenv.Query[bool](b, u.database, "SELECT EXISTS (SELECT FROM wakeups)"), true)
	report(b, map[string]float64{"s-alone": alone.median(), "s-behind": behind.median()})
}
