package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestKeysRotateOnlineAndResume(t *testing.T) {
	t.Parallel()
	// Every sealed column gets a value: of a finished run, an interrupted one, a parked one and one under way.
	g, worker := withWorker(t, api.EngineTerraform)
	s, old := g.site, g.keys
	interrupted := g.holdInApply()
	worker.strike("terraform", syscall.SIGKILL)
	g.reaches(interrupted, api.RunStatusInterrupted)
	g.publish("file", "", testdata("file"))
	g.changeWorkspace(api.WorkspaceChange{DynamicCredentials: api.DynamicCredentials{"own": {Kind: api.CredentialKindGeneric, Env: "TOKEN_FILE"}}})
	order := api.Order{Item: "file", Inputs: inputs{"name": "a"}.encode()}
	stack, err := g.tryOrder(order, "key")
	must(t, err)
	g.succeeds(stack.Run)
	parked := g.reaches(g.update(stack.ID, inputs{"name": "b"}), api.RunStatusAwaitingApproval)
	state, log, leftovers := g.state(stack.ID), g.runLog(stack.Run), g.run(interrupted.ID).Unconfirmed

	refusesToStart := func(keys string) {
		t.Helper()
		p := s.launch(t.TempDir(), "serve", "--keys", keys)
		equal(t, "exit code", p.exitCode(), 1)
		contains(t, p.log(), "wrong key", "STACKYARD_KEYS")
		lacks(t, p.log(), old)
	}
	fresh, _ := stackyard(t, nil, 0, "keys", "generate")
	fresh = strings.TrimSpace(fresh)
	refusesToStart(fresh)

	s.keys = fresh + "," + old
	env := []string{"STACKYARD_DATABASE_URL=" + s.database, "STACKYARD_KEYS=" + s.keys}
	_, complaint := stackyard(t, env, 1, "keys", "rotate")
	contains(t, complaint, "still encrypts with another key")
	s.serve("--keys", old).kill() // the refusal has changed nothing
	worker.kill()
	g.kill()
	both := s.serve()
	live := newGate(both.as(g.token))
	underWay := live.holdInApply()

	// The first rotation is killed while it waits for a row, part-way through.
	conn, err := pgx.Connect(t.Context(), s.database)
	must(t, err)
	_, err = conn.Exec(t.Context(), "BEGIN; SELECT FROM states FOR UPDATE")
	must(t, err)
	rotation := exec.Command(binary, "keys", "rotate")
	rotation.Env = env
	must(t, rotation.Start())
	eventually(t, "the rotation waits", func() bool {
		return testenv.Query[bool](t, s.database, "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid')")
	})
	must(t, rotation.Process.Kill())
	_ = rotation.Wait() // it was killed
	must(t, conn.Close(t.Context()))
	refusesToStart(fresh)
	equal(t, "state in mid-rotation", live.state(stack.ID), state)

	resumed, _ := stackyard(t, env, 0, "keys", "rotate")
	contains(t, resumed, "states.outputs", "logs.lines", "steps.batch")
	lacks(t, resumed, "workspaces.settings")
	live.open()
	live.succeeds(underWay)
	both.kill()

	refusesToStart(old)
	u := s.serve("--keys", fresh).as(g.token)
	equal(t, "state", u.state(stack.ID), state)
	equal(t, "log", u.runLog(stack.Run), log)
	equal(t, "leftovers", u.run(interrupted.ID).Unconfirmed, leftovers)
	again, err := u.tryOrder(order, "key")
	must(t, err)
	equal(t, "stack for the same key", again.ID, stack.ID)
	u.succeeds(u.approve(parked))
	equal(t, "output", u.output(stack.ID, "path"), s.out+"/b.txt")
}
