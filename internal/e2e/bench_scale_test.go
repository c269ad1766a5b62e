package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

// seededID sorts before every real id.
func seededID(n int) string { return fmt.Sprintf("stk_00%022d", n) }

// seed adds stacks straight to the database, each with ten runs and as many events, a state, two resources and a claim.
// A tenth are in "main", a fifth are destroyed, and one in a hundred has failed, has drifted or awaits approval.
func (u *user) seed(from, to int) {
	ctx := u.t.Context()
	conn, err := pgx.Connect(ctx, u.database)
	must(u.t, err)
	defer conn.Close(ctx)
	keys, err := seal.ParseKeys(u.keys)
	must(u.t, err)
	tenant := testenv.Query[string](u.t, u.database, "SELECT id FROM tenants")
	_, err = conn.Exec(ctx, "SET session_replication_role = replica; CREATE TEMP TABLE seeds (n int, id text, inputs bytea, outputs bytea, run_inputs bytea[], run_options bytea[])")
	must(u.t, err)
	values := seal.Values{"path": {JSON: raw("/srv/a")}}
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"seeds"}, []string{"n", "id", "inputs", "outputs", "run_inputs", "run_options"}, pgx.CopyFromSlice(to-from, func(i int) ([]any, error) {
		id := seededID(from + i)
		var runInputs, runOptions [][]byte
		for n := range 10 {
			run := fmt.Sprint("run", id[3:], n)
			runInputs = append(runInputs, keys.SealJSON(seal.At("runs.inputs", tenant, run), values))
			runOptions = append(runOptions, keys.SealJSON(seal.At("runs.options", tenant, run), struct{}{}))
		}
		return []any{from + i, id, keys.SealJSON(seal.At("stacks.inputs", tenant, id), values), keys.SealJSON(seal.At("states.outputs", tenant, id, "1"), values), runInputs, runOptions}, nil
	}))
	must(u.t, err)
	_, err = conn.Exec(ctx, `
		CREATE TEMP TABLE placed AS SELECT s.*, w.tenant_id, w.id AS workspace_id, 'run_' || substr(s.id, 5) AS run FROM seeds s
		JOIN workspaces w ON w.name = CASE WHEN n % 10 = 0 THEN 'main' ELSE 'team-' || n / 10 % 90 END ORDER BY n;
		INSERT INTO stacks (tenant_id, id, workspace_id, name, item, version, external_ref, owner, ordered_by, status, inputs, lineage, engine_name,
			state_number, run_id, preview, adopting, component, parent_id, shared_key, retained, drift)
		SELECT tenant_id, id, workspace_id, 'name-' || n, 'item-' || n / 10 % 7, '1.0.0', 'RITM' || n, 'user:' || n % 997, 'token:admin',
			CASE WHEN n % 100 = 10 THEN 'failed' WHEN n / 10 % 5 = 4 THEN 'destroyed' ELSE 'ready' END::stack_status, inputs, '', '',
			1, run || 9, false, false, false, '', '', false, CASE WHEN n % 100 = 20 THEN 'drifted' ELSE 'clean' END::drift_status FROM placed;
		UPDATE stacks s SET labels = jsonb_build_object('team', (n % 300)::text), expires_at = CASE WHEN n % 100 = 50 THEN timestamptz '2029-01-01' END
		FROM placed p WHERE s.tenant_id = p.tenant_id AND s.id = p.id;
		INSERT INTO runs (tenant_id, id, stack_id, workspace_id, root_id, path, coordinates, action, preview, aside, scheduled, status, message, version,
			inputs, options, stack_was, requested_by, requested_for, preapproved_by, changes, finished_at)
		SELECT tenant_id, run || i, id, workspace_id, '', '', false, 'update', false, false, false,
			CASE WHEN waits THEN 'awaiting_approval' ELSE 'succeeded' END::run_status, 'The stack is ready: 1 changed.', '1.0.0',
			run_inputs[i + 1], run_options[i + 1], 'ready', 'token:admin', '', '', '{"change": 1}', CASE WHEN NOT waits THEN now() END
		FROM placed, LATERAL (SELECT i, i = 9 AND n % 100 = 30 AS waits FROM generate_series(0, 9) i) each;
		INSERT INTO events (tenant_id, position, type, actor, on_behalf_of, stack_id, run_id, data)
		SELECT tenant_id, 1000 + n * 10 + i, 'run.succeeded', 'stackyard', '', id, run || i, '{"action": "update"}' FROM placed, generate_series(0, 9) i;
		INSERT INTO feeds SELECT tenant_id, max(position) FROM events GROUP BY 1 ON CONFLICT (tenant_id) DO UPDATE SET last_position = excluded.last_position;
		INSERT INTO states (tenant_id, stack_id, number, run_id, serial, late, file, outputs) SELECT tenant_id, id, 1, run || 9, 1, false, '', outputs FROM placed;
		INSERT INTO resources SELECT tenant_id, id, i, 'local_file.a' || i, 'local_file', md5(id || i), '/srv/' || n FROM placed, generate_series(1, 2) i;
		INSERT INTO claims (tenant_id, stack_id, id, key, place, object, address, imported, doubted_by) SELECT tenant_id, id, md5(id), md5(id), '{}', '', '', false, '' FROM placed;
		INSERT INTO audit (tenant_id, actor, on_behalf_of, action, object, details) SELECT tenant_id, 'token:admin', '', 'stack.create', id, '{}' FROM placed`)
	must(u.t, err)
	testenv.Exec(u.t, u.database, "VACUUM ANALYZE")
	testenv.Exec(u.t, u.database, "CHECKPOINT")
}

// reads are what is timed. STACK, RUN and NUMBER are drawn anew for each request, and REAL is a run with a plan and a log.
var reads = []string{
	"/v1/stacks/STACK", "/v1/stacks/STACK/runs", "/v1/stacks/STACK/outputs", "/v1/runs/RUN",
	"/v1/stacks", "/v1/stacks?workspace=main&cursor=STACK", "/v1/stacks?workspace=team-7", "/v1/stacks?workspace=main&item=item-3",
	"/v1/stacks?workspace=main&status=failed", "/v1/stacks?drift=drifted", "/v1/stacks?external_ref=RITMNUMBER", "/v1/stacks?name=name-NUMBER",
	"/v1/stacks?awaiting_approval=true", "/v1/resources?type=local_file&workspace=main", "/v1/events?cursor=NUMBER0",
	"/v1/stacks?search=me-NUMBER", "/v1/stacks?search=name", "/v1/stacks?owner=user:7", "/v1/stacks?label=team=7", "/v1/stacks?expires_before=2030-01-01T00:00:00Z", "/v1/runs?status=failed",
	"/", "/workspaces/main", "/workspaces/main?status=interrupted", "/stacks", "/stacks/STACK", "/runs/REAL", "/approvals", "/admin/audit?action=token.create",
}

func (u *user) timeReads(stacks int, realRun string) (p99 []float64) {
	portal, random := u.signedIn(), rand.New(rand.NewPCG(1, 1))
	for _, path := range reads {
		var took timings
		for range 400 {
			n := random.IntN(stacks)
			request := "GET " + strings.NewReplacer("STACK", seededID(n), "RUN", "run"+seededID(n)[3:]+"5", "NUMBER", fmt.Sprint(n), "REAL", realRun).Replace(path)
			took.add(func() {
				equal(u.t, request, portal.visit(request, "", "Authorization", "Bearer "+u.token).status, http.StatusOK)
			})
		}
		p99 = append(p99, 1000*took.percentile(99))
	}
	return p99
}

// BenchmarkScale times reads at 10,000 and at 100,000 stacks, and then orders into a workspace of 10,000 and an empty one in turn.
func BenchmarkScale(b *testing.B) {
	u := onDisk(b)
	for i := range 90 {
		u.workspace(api.NewWorkspace{Name: fmt.Sprint("team-", i)})
	}
	u.workspace(api.NewWorkspace{Name: "empty"})
	for i := range 7 {
		u.publish(fmt.Sprint("item-", i), "", files{"main.tf": petModule})
	}
	u.orderAll("main", "item-0", 1)
	realRun := u.stacks()[0].Run.ID
	u.feed()
	u.seed(0, 10_000)
	small := u.timeReads(10_000, realRun)
	u.seed(10_000, 100_000)
	large := u.timeReads(100_000, realRun)

	figures, table := map[string]float64{}, tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "p99 in ms\t10,000 stacks\t100,000\tratio")
	for i, path := range reads {
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\n", path, small[i], large[i], large[i]/small[i])
		figures["ms-worst-p99"], figures["worst-ratio"] = max(figures["ms-worst-p99"], large[i]), max(figures["worst-ratio"], large[i]/small[i])
	}
	must(b, table.Flush())

	inTurn := func(rounds int, order func(workspace string)) float64 {
		var full, empty timings
		for range rounds {
			full.add(func() { order("main") })
			empty.add(func() { order("empty") })
		}
		return full.median() / empty.median()
	}
	figures["full/empty-until-ready"] = inTurn(15, func(workspace string) { u.orderAll(workspace, "item-0", 1) })
	testenv.Exec(b, u.database, "UPDATE workspaces SET pool = 'nobody'")
	figures["full/empty-until-accepted"] = inTurn(300, func(workspace string) { u.orderInto(workspace, "item-0", inputs{"path": "a"}) })
	report(b, figures)
}
