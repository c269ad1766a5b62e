package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/testenv"
)

// withDatabases publishes the database example into a workspace that points at the tests' Postgres.
func withDatabases(t *testing.T, engine api.Engine) (u *user, prefix string) {
	t.Helper()
	u = ready(t)
	u.publish("database", engine, example("postgres-database"))
	u.changeWorkspace(databaseServer())
	return u, "db_" + strings.ToLower(rand.Text()[:8])
}

func databaseServer() api.WorkspaceChange {
	return api.WorkspaceChange{
		Variables: api.Values{"host": value("127.0.0.1"), "port": value(testenv.Postgres.Port), "sslmode": value("disable")},
		Env:       api.Values{"PGUSER": value(localpg.User), "PGPASSWORD": secret(testenv.Postgres.Password)},
	}
}

func connects(t *testing.T, url string) bool {
	conn, err := pgx.Connect(t.Context(), url)
	return err == nil && conn.Close(t.Context()) == nil
}

func TestChangingOneDatabaseLeavesTheOthersAlone(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, prefix := withDatabases(t, engine)
		var runs []api.Run
		for i := range 3 {
			runs = append(runs, u.order("database", inputs{"name": fmt.Sprint(prefix, i)}))
		}
		var ids, urls, states []string
		for _, run := range runs {
			id := u.succeeds(run).StackID
			ids, urls, states = append(ids, id), append(urls, u.output(id, "url")), append(states, u.state(id))
			testenv.Exec(t, u.output(id, "url"), "CREATE TABLE mine AS SELECT '"+id+"' AS stack")
		}
		wrongPassword := strings.Replace(urls[0], u.output(ids[0], "password"), u.output(ids[1], "password"), 1)
		equal(t, "a database takes another's password", connects(t, wrongPassword), false)
		othersUntouched := func() {
			t.Helper()
			for _, i := range []int{0, 2} {
				equal(t, "state", u.state(ids[i]), states[i])
				equal(t, "data", testenv.Query[string](t, urls[i], "SELECT stack FROM mine"), ids[i])
			}
		}

		run := u.succeeds(u.update(ids[1], inputs{"connection_limit": 7}))
		equal(t, "changes", run.Changes, api.Changes{Change: 1})
		equal(t, "limit", testenv.Query[int](t, urls[1], "SELECT rolconnlimit FROM pg_roles WHERE rolname = current_user"), 7)
		othersUntouched()

		u.succeeds(u.destroy(ids[1]))
		equal(t, "status", u.stack(ids[1]).Status, api.StackStatusDestroyed)
		equal(t, "databases left", inPostgres[[]string](t,
			"SELECT array_agg(datname::text ORDER BY datname) FROM pg_database WHERE starts_with(datname, $1)", prefix), []string{prefix + "0", prefix + "2"})
		othersUntouched()
		u.awaitClean()
	})
}

func TestSecondEnvironmentDoesNotReplaceTheFirst(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u, name := withDatabases(t, engine)
		first := u.provision("database", inputs{"name": name, "env": "int"})
		second := u.succeeds(u.order("database", inputs{"name": name, "env": "test"}))
		equal(t, "second order's changes", second.Changes, api.Changes{Add: 4})
		for id, env := range map[string]string{first: "int", second.StackID: "test"} {
			equal(t, "status", u.stack(id).Status, api.StackStatusReady)
			equal(t, "database", testenv.Query[string](t, u.output(id, "url"), "SELECT current_database()::text"), name+"_"+env)
		}
	})
}

// atOnce calls do twenty times concurrently.
func atOnce[T any](do func(i int) (T, error)) ([]T, []error) {
	results, errs := make([]T, 20), make([]error, 20)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i], errs[i] = do(i) })
	}
	all.Wait()
	return results, errs
}

func TestCopiesOfAnOrderMakeOneStackAndOneApply(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("file", engine, testdata("file"))
		order := api.Order{Item: "file", Name: "once", Inputs: inputs{"name": "once"}.encode()}
		stacks, errs := atOnce(func(int) (api.Stack, error) { return u.tryOrder(order, "key-1") })
		for i, stack := range stacks {
			must(t, errs[i])
			equal(t, "stack", stack.ID, stacks[0].ID)
		}
		run := u.succeeds(stacks[0].Run)
		equal(t, "stacks", len(u.stacks()), 1)
		equal(t, "applies", read(u.out, "applies.log"), "once\n")
		equal(t, "events", u.events(run.ID), []string{"run.queued", "run.planning", "run.applying", "run.succeeded"})

		// The key holds even when the order would no longer pass.
		u.changeWorkspace(api.WorkspaceChange{UnsetVariables: []string{"dir"}})
		again, err := u.tryOrder(order, "key-1")
		must(t, err)
		equal(t, "stack", again.ID, run.StackID)

		_, err = u.with("another", "admin").tryOrder(order, "key-1")
		refused(t, err, http.StatusConflict, "idempotency_key_reused")
		order.Inputs["name"] = raw("twice")
		_, err = u.tryOrder(order, "key-1")
		refused(t, err, http.StatusConflict, "idempotency_key_reused")
	})
}

func TestConcurrentOrdersAllSucceed(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t, "STACKYARD_WORKERS=4")
		u.publish("file", engine, testdata("file"))
		stacks, errs := atOnce(func(i int) (api.Stack, error) {
			return u.tryOrder(api.Order{Item: "file", Inputs: inputs{"name": i, "text": fmt.Sprint("text ", i)}.encode()}, "")
		})
		for i, stack := range stacks {
			must(t, errs[i])
			u.succeeds(stack.Run)
			equal(t, "file", read(u.output(stack.ID, "path")), fmt.Sprint("text ", i))
		}
		equal(t, "applies", strings.Count(read(u.out, "applies.log"), "\n"), 20)
		u.awaitClean()
	})
}

func TestInputsComeBackAsTheyWereSent(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		u := ready(t)
		u.publish("echo", engine, files{"a.auto.tfvars": `v = "from the module"`, "main.tf": `
			variable "v" { type = any }
			variable "preset" { default = "preset" }
			resource "terraform_data" "v" { input = var.v }
			output "v" { value = terraform_data.v.output }
			output "preset" { value = jsonencode(var.preset) }`})
		const sent = `{"big":9007199254740993,"code":"007","deep":{"a.b":[{"z":null}]},"template":"${1+1} %{ if true }","tenth":0.1,"text":"é漢🙂\n\"\\"}`
		id := u.provision("echo", inputs{"v": json.RawMessage(sent), "preset": nil})
		equal(t, "output", u.output(id, "v"), sent)
		equal(t, "input", string(u.stack(id).Inputs["v"]), sent)
		equal(t, "null over a default", u.output(id, "preset"), "null")

		before := u.state(id)
		equal(t, "changes of a repair", u.succeeds(u.update(id, nil)).Changes, api.Changes{})
		equal(t, "state", u.state(id), before)
	})
}

func TestFaultyOrdersNameTheirCauseAndLeaveNothing(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	events := len(u.feed())
	for _, c := range []struct {
		body   string
		status int
		want   []string
	}{
		{`{"workspace": "nowhere", "item": "nothing"}`, 404, []string{`no workspace named \"nowhere\"`, `no item named \"nothing\"`}},
		{`{"workspace": "main", "item": "file", "version": "9"}`, 404, []string{`no version \"9\"`}},
		{`{"workspace": "main", "item": "file"}`, 422, []string{`"path":"inputs.name"`, "is required"}},
		{
			`{"workspace": "main", "item": "file", "inputs": {"nmae": "a", "text": ["b"]}}`, 422,
			[]string{`inputs.nmae`, `did you mean \"name\"`, "inputs.name: is required", "inputs.text: must be a string, not a list"},
		},
		{`{"workspace": "main", "item": "file", "input": {}}`, 422, []string{`"path":"input"`, `did you mean \"inputs\"`}},
		{`{"workspace": 7}`, 422, []string{`"path":"workspace"`, `"path":"item"`}},
		{`{"workspace": "main", "item": "file", "inputs": {"name": "a"}, "external_ref": "a\u0000b"}`, 422, []string{"external_ref"}},
		{`{"workspace": "ma\u0000in", "item": "fi\u0000le"}`, 404, []string{"no workspace", "no item"}},
		{`{"workspace": "main", "item": "file", "version": "\u0000"}`, 404, []string{"no version"}},
		{`{"workspace": "main", "item": "file", "inputs": {"name": 1e999999999}}`, 422, []string{"inputs.name", "beyond 1e308"}},
		{`{"workspace": `, 400, []string{"not JSON"}},
		{``, 422, []string{"body: is required"}},
		{`{"inputs": ` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`, 413, []string{"64 levels"}},
		{`{"name": "` + strings.Repeat("x", 5<<20) + `"}`, 413, []string{"4 MB"}},
	} {
		status, answer := u.send(http.MethodPost, "/v1/stacks", c.body)
		equal(t, fmt.Sprintf("status for %.90s (%s)", c.body, answer), status, c.status)
		contains(t, answer, c.want...)
	}
	equal(t, "stacks", len(u.stacks()), 0)
	equal(t, "events", len(u.feed()), events)
	equal(t, "run jobs", testenv.Query[int](t, u.database, "SELECT count(*) FROM river_job WHERE kind = 'run'"), 0)
}

func TestOrderIsNotRecordedIfItsJobCannotBe(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	testenv.Exec(t, u.database, "ALTER TABLE river_job ADD CHECK (kind <> 'run')")
	_, err := u.tryOrder(api.Order{Item: "file", Inputs: inputs{"name": "a"}.encode()}, "key")
	refused(t, err, http.StatusInternalServerError, "internal")
	equal(t, "rows", testenv.Query[int](t, u.database, `SELECT (SELECT count(*) FROM stacks) + (SELECT count(*) FROM runs)
		+ (SELECT count(*) FROM idempotency_keys) + (SELECT count(*) FROM events WHERE run_id <> '')`), 0)
}

func TestListsFilterAndPage(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("network", "", example("network-plan"))
	u.publish("other", "", example("network-plan"))
	u.workspace(api.NewWorkspace{Name: "idle", Pool: "nobody"})
	var idle []string
	for i := range 5 {
		stack, err := u.tryOrder(api.Order{Workspace: "idle", Item: "network", ExternalRef: fmt.Sprint("RITM", i), Inputs: inputs{"env": "a"}.encode()}, "")
		must(t, err)
		idle = append(idle, stack.ID)
	}
	slices.Reverse(idle)
	live := u.provision("other", inputs{"env": "b"})

	list := func(query string) (ids []string) {
		for path := "/v1/stacks?limit=2&" + query; ; {
			page := get[api.StackList](u, path)
			for _, stack := range page.Items {
				ids = append(ids, stack.ID)
			}
			if page.NextCursor == "" {
				return ids
			}
			path = "/v1/stacks?limit=2&" + query + "&cursor=" + page.NextCursor
		}
	}
	equal(t, "by workspace", list("workspace=idle"), idle)
	equal(t, "by item", list("item=other"), []string{live})
	equal(t, "by status", list("status=ready"), []string{live})
	equal(t, "by reference", list("external_ref=RITM4"), idle[:1])
	equal(t, "by two", list("workspace=main&item=network"), nil)

	_, err := u.tryOrder(api.Order{Item: "other", Name: u.stack(live).Name, Inputs: inputs{"env": "c"}.encode()}, "")
	refused(t, err, http.StatusConflict, "name_taken")
}
