package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestRetentionLeavesWhatALiveStackNeeds(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	u.changeWorkspace(api.WorkspaceChange{Variables: api.Values{"text": value("from the workspace")}})
	first := u.succeeds(u.order("file", inputs{"name": "a"}))
	id := first.StackID
	applied := u.succeeds(u.update(id, inputs{"note": "b"}))
	preview := u.succeeds(u.start(id, api.NewRun{Action: api.ActionUpdate, Preview: true}))
	check := u.succeeds(u.start(id, api.NewRun{Action: api.ActionDrift}))
	events, export := len(u.feed()), u.text("/v1/stacks/"+id+"/export")
	kept := func() (found []string) {
		for _, run := range []api.Run{first, applied, preview, check} {
			found = append(found, fmt.Sprint(u.runLog(run) != "", " ", u.status("GET /v1/runs/"+run.ID+"/plan", "")))
		}
		return append(found, fmt.Sprint(len(get[api.StateVersionList](u, "/v1/stacks/"+id+"/states").Items), " states"))
	}
	prune := func(flags ...string) { u.site.serve(append(flags, "--workers=0")...).awaitLog("msg=pruned") }
	eventually(t, "all is a second old", func() bool { return time.Since(*check.FinishedAt) > time.Second })

	prune("--keep-plans=1s")
	equal(t, "logs and plans, while the logs are kept", kept(), []string{"true 200", "true 200", "true 200", "true 200", "2 states"})
	prune("--keep-logs=1s", "--keep-plans=1s", "--keep-events=1s", "--keep-states=1s")
	equal(t, "logs and plans", kept(), []string{"false 404", "false 200", "false 404", "true 200", "1 states"})
	contains(t, u.cli(0, "run", "log", first.ID), "too old to keep")
	equal(t, "events", len(u.feed()), 0)
	equal(t, "the preview, which is younger than runs are kept", u.run(preview.ID).ID, preview.ID)
	equal(t, "the export", u.text("/v1/stacks/"+id+"/export"), export)

	equal(t, "changes in an update with nothing new", u.succeeds(u.update(id, nil)).Changes, api.Changes{})
	equal(t, "the next event's id", u.feed()[0].ID, int64(events+1))
	u.succeeds(u.destroy(id))
	equal(t, "the file", read(u.out, "a.txt"), "")
}

func TestDeletedTenantLeavesNoRowAndTouchesNoOther(t *testing.T) {
	u := withServers(t)
	operator, other := u.as(operatorToken), u.tenant("other")
	other.publish("network", "", example("network-plan"))
	bystander := other.provision("network", inputs{"env": "a"})
	state, portal := other.state(bystander), u.signedIn()
	id := u.provision("server", inputs{"hostname": "web", "folder": "front"})
	tenantID := testenv.Query[string](t, u.database, "SELECT id FROM tenants WHERE name = 'acme'")

	contains(t, operator.cli(1, "tenant", "delete", "acme"), "live stacks (2)")
	u.succeeds(u.destroy(id))
	operator.cli(0, "pool", "bind", "vault", "--tenants", "acme")
	contains(t, operator.cli(1, "tenant", "delete", "acme"), "vault would work for all")
	operator.cli(0, "pool", "bind", "vault", "--tenants", "acme,other")
	operator.cli(0, "tenant", "delete", "acme")
	equal(t, "its token and its session", fmt.Sprint(u.status("GET /v1/stacks", ""), portal.isIn()), fmt.Sprint(http.StatusUnauthorized, false))
	lacks(t, operator.cli(0, "tenant", "list"), "acme", tenantID)
	equal(t, "stacks of a new tenant of that name", len(u.tenant("acme").stacks()), 0)
	eventually(t, "its last row is gone", func() bool {
		return testenv.Query[int](t, u.database, "SELECT count(*) FROM tenants WHERE id = $1", tenantID) == 0
	})
	equal(t, "the other's state", other.state(bystander), state)
	contains(t, other.text("/v1/audit"), bystander)
}

func TestRetentionKeepsTheStateThatAnInterruptedRunStartedFrom(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	id := u.provision("file", inputs{"name": "a"})
	second := u.succeeds(u.update(id, inputs{"note": "b"}))
	u.succeeds(u.update(id, inputs{"note": "c"}))
	testenv.Exec(t, u.database, "UPDATE runs SET status = 'interrupted' WHERE id = $1", second.ID)
	testenv.Exec(t, u.database, "UPDATE states SET created_at = now() - interval '2 days'")
	u.site.serve("--workers=0", "--keep-states=1d").awaitLog("msg=pruned")
	equal(t, "states", testenv.Query[[]int](t, u.database, "SELECT array_agg(number ORDER BY number) FROM states"), []int{1, 3})
}

func TestRetentionRemovesRunsThatAppliedNothingAndKeepsWhatAnAuditNeeds(t *testing.T) {
	u := withServers(t)
	u.publish("file", "", testdata("file"))
	order := u.succeeds(u.order("file", inputs{"name": "a"}))
	id := order.StackID
	check := func() api.Run { return u.succeeds(u.start(id, api.NewRun{Action: api.ActionDrift})) }
	oldCheck := check()
	rejected := u.rename(id, "b")
	u.cli(0, "run", "reject", rejected.ID)
	superseded := u.rename(id, "c")
	update := u.succeeds(u.update(id, inputs{"note": "a"}))
	u.succeeds(u.previewOrder("server", "", inputs{"hostname": "web", "folder": "front"}))
	lastCheck := check()
	trail := func() string {
		return regexp.MustCompile(`,"run_status":"\w+"`).ReplaceAllString(u.text("/v1/audit"), "")
	} // that is the run's
	audit := trail()
	eventually(t, "all is a second old", func() bool { return time.Since(*lastCheck.FinishedAt) > time.Second })

	u.site.serve("--workers=0", "--keep-logs=1s", "--keep-plans=1s", "--keep-runs=1s").awaitLog("msg=pruned")
	equal(t, "runs", testenv.Query[[]string](t, u.database, "SELECT array_agg(id ORDER BY id) FROM runs"), []string{order.ID, rejected.ID, update.ID, lastCheck.ID})
	equal(t, "stacks", testenv.Query[[]string](t, u.database, "SELECT array_agg(id) FROM stacks"), []string{id})
	equal(t, "status of a run that is gone", u.status("GET /v1/runs/"+oldCheck.ID, ""), http.StatusNotFound)
	equal(t, "the audit trail", trail(), audit)
	contains(t, audit, superseded.ID)
}
