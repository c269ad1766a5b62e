package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/testenv"
)

var tokenText = regexp.MustCompile(`sty_\w+`)

func TestRequesterManagesOwnStacksAlone(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.publish("file", "", testdata("file"))
	ann, bob := admin.with("ann", "requester@main"), admin.with("bob", "requester@main")
	anns, bobs := ann.provision("file", inputs{"name": "ann"}), bob.provision("file", inputs{"name": "bob"})
	equal(t, "owner", bob.stack(anns).Owner, "token:ann")

	_, err := bob.tryStart(anns, api.NewRun{Action: api.ActionDestroy})
	contains(t, refused(t, err, http.StatusForbidden, "forbidden"), "token:bob may not change this stack")
	run := ann.reaches(ann.update(anns, inputs{"name": "new"}), api.RunStatusAwaitingApproval)
	equal(t, "approving her own", ann.status("POST /v1/runs/"+run.ID+"/approve", string(raw(api.Approval{PlanDigest: run.PlanDigest}))), http.StatusForbidden)
	equal(t, "cancelling another's", bob.status("POST /v1/runs/"+run.ID+"/cancel", ""), http.StatusForbidden)
	equal(t, "forcing", ann.status("POST /v1/runs/"+run.ID+"/cancel?force=true", ""), http.StatusForbidden)
	ann.cancel(run, false)

	grant := regexp.MustCompile(`gnt_\w+`).FindString(admin.cli(0, "grant", "create", "token:ann", "revealer", "-w", "main", "--own-stacks"))
	contains(t, admin.cli(0, "grant", "list"), grant, "revealer (own stacks)")
	reveal := func(id string) int { return ann.status("GET /v1/stacks/"+id+"/outputs?reveal=true", "") }
	equal(t, "revealing hers and his", []int{reveal(anns), reveal(bobs)}, []int{http.StatusOK, http.StatusForbidden})
	admin.cli(0, "grant", "delete", grant)
	equal(t, "revealing without the grant", reveal(anns), http.StatusForbidden)

	ann.succeeds(ann.destroy(anns))
	equal(t, "files", entries(admin.out), []string{"applies.log", "bob.txt"})
}

func TestTokensExpireAndAreRevoked(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	ci := admin.as(tokenText.FindString(admin.cli(0, "token", "create", "ci", "--role", "viewer", "--expires-in", "1d")))
	listed := func() api.Token { return get[api.TokenList](admin, "/v1/tokens").Items[1] }
	equal(t, "last use", listed().LastUsedAt, nil)
	ci.stacks()
	equal(t, "used, and expiring", listed().LastUsedAt != nil && time.Until(*listed().ExpiresAt) > 0, true)
	response, err := http.Get(strings.Replace(ci.url, "//", "//anyone:"+ci.token+"@", 1) + "/v1/stacks")
	must(t, err)
	response.Body.Close()
	equal(t, "status with Basic", response.StatusCode, http.StatusOK)
	contains(t, admin.cli(1, "token", "create", "ci"), "already a token")

	testenv.Exec(t, admin.database, "UPDATE tokens SET expires_at = now() - interval '1 second' WHERE name = 'ci'")
	contains(t, ci.cli(1, "stack", "list"), "has expired")
	admin.cli(0, "token", "revoke", "ci")
	contains(t, ci.cli(1, "stack", "list"), "was revoked")
	equal(t, "a new token of that name", admin.with("ci").status("GET /v1/stacks", ""), http.StatusForbidden)
	contains(t, admin.cli(1, "grant", "create", "token:future", "admin"), `no token named "future"`)

	contains(t, admin.cli(1, "token", "revoke", "admin"), "no admin")
	contains(t, admin.cli(1, "grant", "delete", get[api.GrantList](admin, "/v1/grants").Items[0].ID), "no admin")
	successor := admin.with("successor", "admin")
	admin.cli(0, "token", "revoke", "admin")
	lacks(t, successor.cli(0, "token", "list"), "sty_")

	equal(t, "an expiry past year 9999", successor.status("POST /v1/tokens", `{"name": "a", "expires_at": "9999-12-31T23:59:59-23:00"}`), http.StatusUnprocessableEntity)
	equal(t, "an empty workspace", successor.status("POST /v1/grants", `{"subject": "user:a", "role": "admin", "workspace": ""}`), http.StatusUnprocessableEntity)
	contains(t, successor.cli(1, "token", "create", "a", "--role", "admin@"), "name is empty")
	contains(t, successor.cli(1, "grant", "create", "user:a", "admin", "-w", ""), "name is empty")

	testenv.Exec(t, admin.database, "UPDATE tokens SET expires_at = now() - interval '1 second'")
	recovered, _ := stackyard(t, []string{"STACKYARD_DATABASE_URL=" + admin.database, "STACKYARD_KEYS=" + admin.keys}, 0, "recover", "acme")
	contains(t, admin.as(strings.TrimSpace(recovered)).cli(0, "audit", "--actor", "operator"), "token:recovery_")
}

func TestAuditSaysWhoDidWhatForWhom(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.publish("file", "", testdata("file"))
	admin.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	printed, _ := stackyard(t, admin.cliEnv(), 0, "token", "create", "desk", "--role", "requester", "--role", "approver", "--acts-on-behalf")
	token := strings.TrimSpace(printed)
	equal(t, "a subject in place of a name", admin.as(token, "On-Behalf-Of", "user:ann").status("GET /v1/stacks", ""), http.StatusUnprocessableEntity)
	admin.as(token).cli(0, "stack", "list", "--on-behalf-of", "user:ann")
	forAnn, forBob := admin.as(token, "On-Behalf-Of", "ann"), admin.as(token, "On-Behalf-Of", "bob")
	contains(t, admin.cli(1, "stack", "list", "--on-behalf-of", "ann"), "may not act on anyone's behalf")

	run := admin.succeeds(forBob.approve(admin.reaches(forAnn.order("file", inputs{"name": "a"}), api.RunStatusAwaitingApproval)))
	equal(t, "who", []string{run.RequestedBy, run.RequestedFor, run.ApprovedBy, run.ApprovedFor, admin.stack(run.StackID).Owner},
		[]string{"token:desk", "user:ann", "token:desk", "user:bob", "user:ann"})
	contains(t, admin.cli(0, "events"), "token:desk for user:ann")
	contains(t, admin.cli(0, "audit", "--for", "ann"), "token:desk for user:ann")
	midway := get[api.AuditList](admin, "/v1/audit?limit=1").Items[0].CreatedAt.Add(time.Microsecond).UTC().Format(time.RFC3339Nano)
	admin.state(run.StackID)
	admin.output(run.StackID, "path")
	admin.text("/v1/stacks/" + run.StackID + "/export")
	admin.cancel(forBob.reaches(forBob.destroy(run.StackID), api.RunStatusAwaitingApproval), false)

	trail := func(filter string) (entries []string) {
		for _, e := range get[api.AuditList](admin, "/v1/audit?"+filter).Items {
			entries = append([]string{strings.TrimSpace(e.Action + " " + e.Actor + " " + e.OnBehalfOf)}, entries...)
		}
		return entries
	}
	ofStack := []string{
		"stack.create token:desk user:ann", "run.approve token:desk user:bob", "stack.read_state token:admin", "stack.reveal token:admin",
		"stack.export token:admin", "stack.destroy token:desk user:bob", "run.cancel token:admin",
	}
	equal(t, "by object", trail("object="+run.StackID), ofStack)
	equal(t, "since", trail("since="+midway), ofStack[2:])
	equal(t, "until, by actor", trail("actor=token:desk&until="+midway), ofStack[:2])
	equal(t, "by person", trail("on_behalf_of=user:ann"), ofStack[:1])
	equal(t, "by action", trail("action=token.create"), []string{"token.create operator", "token.create token:admin"})
	contains(t, admin.cli(0, "audit", "--since", "2000-01-01"), "tenant.create", "workspace.update", "approval=always", "version.publish", "plan_digest="+run.PlanDigest)

	conn, err := pgx.Connect(t.Context(), admin.database)
	must(t, err)
	defer conn.Close(t.Context())
	for _, statement := range []string{"UPDATE audit SET actor = ''", "DELETE FROM audit", "TRUNCATE audit"} {
		if _, err := conn.Exec(t.Context(), statement); err == nil {
			t.Errorf("%s passed", statement)
		}
	}
	testenv.Exec(t, admin.database, "ALTER TABLE audit ADD CHECK (false) NOT VALID")
	for _, path := range []string{"/state", "/export", "/outputs?reveal=true"} {
		equal(t, path+" with no audit", admin.status("GET /v1/stacks/"+run.StackID+path, ""), http.StatusInternalServerError)
	}
}

func TestItemIsLimitedToItsWorkspaces(t *testing.T) {
	t.Parallel()
	admin := ready(t)
	admin.workspace(api.NewWorkspace{Name: "team"})
	admin.publish("file", "", testdata("file"))
	ann := admin.with("ann", "requester@main")
	id := ann.provision("file", inputs{"name": "a"})

	admin.cli(0, "catalog", "limit", "file", "--workspaces", "team")
	_, err := admin.tryOrder(api.Order{Item: "file", Inputs: inputs{"name": "b"}.encode()}, "")
	contains(t, refused(t, err, http.StatusForbidden, "forbidden"), "not offered in this workspace")
	admin.succeeds(admin.orderInto("team", "file", inputs{"name": "b"}))
	contains(t, ann.cli(0, "catalog", "list"), "No items")
	contains(t, ann.cli(0, "stack", "update", id, "--set", "note=1.0"), `"1.0"`)
	admin.cli(0, "catalog", "limit", "file", "--workspaces", "")
	contains(t, ann.cli(0, "catalog", "list"), "file")

	// A workspace's publisher supplies code to that workspace alone.
	publisher := admin.with("pat", "publisher@team")
	_, err = publisher.tryPublish(cli.Publication{Item: "file", Version: "2"}, example("network-plan"))
	refused(t, err, http.StatusForbidden, "forbidden")
	publisher.publish("network", "", example("network-plan"))
	equal(t, "workspaces", get[api.Item](admin, "/v1/catalog/network").Workspaces, []string{"team"})
}

func TestBoundPoolWorksForItsTenantsAlone(t *testing.T) {
	t.Parallel()
	owner := ready(t)
	other, operator := owner.tenant("other"), owner.as(operatorToken)
	other.publish("network", "", example("network-plan"))
	other.changeWorkspace(api.WorkspaceChange{Pool: "vault"})
	intruder := other.order("network", inputs{"env": "a"})

	operator.cli(0, "pool", "bind", "vault", "--tenants", "acme")
	operator.cli(0, "pool", "bind", "default", "--tenants", "other")
	contains(t, operator.cli(0, "pool", "list"), "vault", "acme")
	vault := owner.worker("--pool=vault")
	owner.changeWorkspace(api.WorkspaceChange{Pool: "vault"})
	owner.publish("file", "", testdata("file"))
	owner.provision("file", inputs{"name": "a"})
	equal(t, "providers on the default pool's worker", entries(owner.dataDir, "providers"), nil)
	equal(t, "providers on the tenant's own", len(entries(vault.dataDir, "providers")), 2)

	contains(t, other.run(intruder.ID).WaitingReason, "for other tenants")
	contains(t, other.cli(1, "workspace", "create", "new", "--pool", "vault"), "for other tenants")
	lacks(t, other.cli(0, "workers"), "vault")
	contains(t, owner.tenant("third").cli(1, "catalog", "publish", "testdata/file"), "reserved for other tenants")

	operator.cli(0, "pool", "bind", "vault", "--tenants", "")
	other.succeeds(intruder)
}
