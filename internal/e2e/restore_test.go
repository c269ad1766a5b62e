package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// postgresProgram runs one of the programs that lie beside initdb.
func postgresProgram(t *testing.T, name string, args ...string) {
	t.Helper()
	initdb, err := exec.LookPath("initdb")
	must(t, err)
	initdb, err = filepath.EvalSymlinks(initdb)
	must(t, err)
	if output, err := exec.Command(filepath.Join(filepath.Dir(initdb), name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// restoredCopy returns a site whose database is a dump of this one's, restored as the manual says.
func (s *site) restoredCopy(t *testing.T) *site {
	restored, dump := *s, filepath.Join(t.TempDir(), "dump")
	restored.database = testenv.NewDatabase(t, sitesPostgres)
	postgresProgram(t, "pg_dump", "--format=custom", "--file", dump, s.database)
	postgresProgram(t, "pg_restore", "--no-owner", "--exit-on-error", "--dbname", restored.database, dump)
	return &restored
}

func (p *process) stop() {
	p.signal(syscall.SIGTERM)
	p.exitCode()
}

// maintain runs a command that works on the site's database itself.
func (s *site) maintain(code int, args ...string) string {
	s.t.Helper()
	stdout, stderr := stackyard(s.t, []string{"STACKYARD_DATABASE_URL=" + s.database, "STACKYARD_KEYS=" + s.keys}, code, args...)
	return stdout + stderr
}

func TestBackupRestoredElsewhereGivesEmptyPlans(t *testing.T) {
	t.Parallel()
	u, database := withDatabases(t, api.EngineTofu)
	u.publish("file", api.EngineTerraform, testdata("file"))
	u.publish("folder", "", testdata("folder"))
	u.publish("server", "", testdata("server"))
	runs := []api.Run{u.order("database", inputs{"name": database}), u.order("file", inputs{"name": "a"}), u.order("server", inputs{"hostname": "web", "folder": "front"})}
	for _, run := range runs {
		u.succeeds(run)
	}
	password, state := u.output(runs[0].StackID, "password"), u.state(runs[1].StackID)
	restored := u.restoredCopy(t)
	u.stop()

	u = restored.serve().as(u.token)
	equal(t, "what was stored", u.output(runs[0].StackID, "password")+u.state(runs[1].StackID), password+state)
	equal(t, "stacks", len(u.stacks()), 4)
	for _, stack := range u.stacks() {
		plan := u.plan(u.succeeds(u.start(stack.ID, api.NewRun{Action: api.ActionUpdate, Preview: true})))
		equal(t, "changes to "+stack.Name, len(plan.Resources)+len(plan.Drift), 0)
	}
}

func TestRestoredServiceStartsNothingUntilItIsResumed(t *testing.T) {
	u, extended := withFile(t)
	contains(t, u.maintain(1, "restore", "resume"), "not paused")
	expired := u.provision("file", inputs{"name": "expired"})
	approved := u.rename(u.provision("file", inputs{"name": "b"}), "c")
	u.with("leaver", "admin")
	session := u.signedIn()
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	u.approve(approved)
	restored := u.restoredCopy(t)
	u.stop()
	testenv.Exec(t, restored.database, "UPDATE stacks SET expires_at = now(), expiry_due_at = now(), drift_due_at = now() WHERE id IN ($1, $2)", extended, expired)

	u = restored.serve("--metrics-listen=127.0.0.1:0").as(u.token)
	u.changeWorkspace(api.WorkspaceChange{Pool: "default", DriftInterval: "1s"})
	order := u.order("file", inputs{"name": "new"})
	u.cli(0, "stack", "update", extended, "--preview")
	u.cli(0, "stack", "drift", extended)
	contains(t, u.run(order.ID).WaitingReason, "restored from a backup")
	contains(t, u.log()+u.maintain(0, "doctor", "--workers=0")+u.probe().text("/metrics"), "stackyard restore check", "warn  restore", "stackyard_paused 1")
	session.process = u.process
	equal(t, "a session of the backup is valid", session.isIn(), false)
	contains(t, u.maintain(0, "restore", "check"), extended, "its time is up", approved.ID, "revoked since", "leaver")
	equal(t, "runs of an expired stack", len(get[api.RunList](u, "/v1/stacks/"+expired+"/runs").Items), 1)
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log", "b.txt", "expired.txt"})

	u.changeWorkspace(api.WorkspaceChange{DriftInterval: "never"})
	u.cli(0, "stack", "extend", extended, "--by", "1d")
	contains(t, u.maintain(0, "restore", "resume"), "cancelled: 1")
	contains(t, u.reaches(approved, api.RunStatusCancelled).Message, "may have been applied since")
	u.succeeds(order)
	eventually(t, "the other stack has expired", func() bool { return u.stack(expired).Status == api.StackStatusDestroyed })
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log", "b.txt", "new.txt"})
}

func TestSnapshotOfPostgresIsNoticedByWhatADataFolderRemembers(t *testing.T) {
	t.Parallel()
	postgres := newPostgres(t)
	s := newSiteOn(t, postgres)
	dataDir := t.TempDir()
	isPaused := func() bool {
		p := s.launch(dataDir, "serve").serving()
		defer p.stop()
		equal(t, "status", p.as("").status("GET /readyz", ""), http.StatusOK)
		return strings.Contains(p.log(), "restored from a backup")
	}
	copyFiles := func(from, to string) {
		postgres.Stop()
		command := exec.Command("sh", "-c", `rm -rf "$2" && cp -a "$1" "$2"`, "-", from, to)
		command.Dir = postgres.Dir
		must(t, command.Run())
		must(t, postgres.Start(t.Context()))
	}
	equal(t, "paused at first", isPaused(), false)
	copyFiles("data", "snapshot")
	for range 2 {
		equal(t, "paused after a restart", isPaused(), false)
	}
	copyFiles("snapshot", "data")
	equal(t, "paused after the restore", isPaused(), true)
	s.maintain(0, "restore", "resume")
	equal(t, "paused after resuming", isPaused(), false)
}
