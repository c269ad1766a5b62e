package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func (p *process) probe() *user {
	probe := p.as("")
	probe.process = &process{site: p.site, url: p.awaitLog(`serving metrics.*?(http://[\d.:]+)`)[1]}
	return probe
}

func TestMetricsLogsAndReadinessTellWhatHappened(t *testing.T) {
	t.Parallel()
	s := newSite(t, "STACKYARD_METRICS_LISTEN=127.0.0.1:0")
	u, worker := s.serve("--workers=0").tenant("acme"), s.worker("--log-format=json")
	u.publish("gated", "", testdata("gated"))
	traced := u.as(u.token, "X-Request-Id", "from-the-proxy")
	run := newGate(traced).holdInApply()
	u.cancel(run, true)
	u.reaches(run, api.RunStatusInterrupted)
	u.cli(0, "webhook", "create", "chat", newReceiver(t).URL, "--events", "claim.clash")
	u.cli(1, "webhook", "test", "chat")
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	newGate(u).order()

	metrics := u.probe().text("/metrics") + worker.probe().text("/metrics")
	contains(t, metrics, `stackyard_queue_wait_seconds_count{pool="default"} 1`, `stackyard_queued_runs{pool="nobody"} 1`,
		`stackyard_run_phase_seconds_count{phase="plan",pool="default",result="succeeded"} 1`, `stackyard_run_phase_seconds_count{phase="apply",pool="default",result="interrupted"} 1`,
		"stackyard_interrupted_runs 1", "stackyard_interrupted_stacks 1", "stackyard_failed_deliveries 1", "stackyard_unsaved_states 0", `stackyard_http_request_seconds_count{code="202"}`)
	contains(t, metrics, regexp.MustCompile(`stackyard_\w+`).FindAllString(read("../../deploy/alerts.yaml"), -1)...)

	tenant := u.awaitLog(`request=from-the-proxy method=POST path=/v1/stacks tenant=(ten_\w+) actor=token:admin stack=` + run.StackID + " run=" + run.ID)[1]
	contains(t, worker.log(), fmt.Sprintf(`"tenant":%q,"stack":%q,"run":%q,"phase":"apply"`, tenant, run.StackID, run.ID))
	for line := range strings.Lines(worker.log()) {
		equal(t, line+" is JSON", json.Valid([]byte(line)), true)
	}

	readiness := func() []int { return []int{u.status("GET /readyz", ""), worker.probe().status("GET /readyz", "")} }
	equal(t, "readiness", readiness(), []int{http.StatusOK, http.StatusOK})
	testenv.Exec(t, s.database, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$`)
	testenv.Exec(t, s.database, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	for _, probe := range []*user{u, worker.probe()} {
		eventually(t, "a read-only database makes it unready", func() bool {
			status, why := probe.send(http.MethodGet, "/readyz", "")
			return status == http.StatusServiceUnavailable && strings.Contains(why, "read-only")
		})
	}
	contains(t, metrics, "stackyard_database_up 1")
	contains(t, u.probe().text("/metrics"), "stackyard_database_up 0")
}

func TestDoctorNamesEachFaultWithItsRemedy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	write(t, s.database+"\n", s.out, "url")
	write(t, "\ufeff"+s.keys+"\r\n"+seal.NewKey()+"\r\n", s.out, "keys")
	run := func(code int, command string, env ...string) string {
		stdout, stderr := stackyard(t, append([]string{
			"PATH=" + os.Getenv("PATH"), "STACKYARD_DATA_DIR=" + t.TempDir(), "STACKYARD_PROVIDER_MIRROR=" + testenv.Mirror(t),
			"STACKYARD_DATABASE_URL_FILE=" + filepath.Join(s.out, "url"), "STACKYARD_KEYS_FILE=" + filepath.Join(s.out, "keys"),
		}, env...), code, strings.Fields(command)...)
		return stdout + stderr
	}
	contains(t, run(0, "doctor"), "warn  schema", "stackyard migrate", "ok    engines   tofu", "ok    engines   terraform", "providers for tofu", "ok    disk")
	contains(t, run(1, "doctor --workers=0", "PGOPTIONS=-c role=pg_read_all_data"), "may not create tables")
	contains(t, run(0, "migrate"), regexp.MustCompile(`schema (\d+)`).FindStringSubmatch(run(0, "version"))[1])
	s.serve("--workers=0")
	contains(t, run(0, "doctor --workers=0"), "ok    schema", "ok    keys")
	crashed := t.TempDir()
	must(t, os.Mkdir(filepath.Join(crashed, "spool"), 0o700))
	write(t, "sealed", crashed, "spool", "ten_a.stk_a.run_a.1.2")
	contains(t, run(0, "doctor --data-dir="+crashed), "1 states are not in Postgres")
	contains(t, run(1, "doctor --keys="+seal.NewKey(), "STACKYARD_MIN_FREE_DISK=999999999", "STACKYARD_PROVIDER_MIRROR=/none", "STACKYARD_SANDBOX=off", "STACKYARD_TLS_CERT=/none", "STACKYARD_TLS_KEY=/none"),
		"FAIL  keys      wrong key", "FAIL  disk", "Make room", "FAIL  mirror", "FAIL  listener", "warn  sandbox   the sandbox is off")
	broken := run(1, "doctor --database-url="+strings.Replace(s.database, sitesPostgres.Password, "hush-hush", 1), "PATH=/none")
	contains(t, broken, "FAIL  database", "FAIL  engines", "Install OpenTofu")
	lacks(t, broken, "hush-hush")
	contains(t, run(1, "doctor", "STACKYARD_KEYS=hush-hush"), "STACKYARD_KEYS and STACKYARD_KEYS_FILE are both set")
	contains(t, run(1, "serve --keep-logs=never"), "or forever")
	contains(t, run(1, "doctor --public-url=stackyard.example"), "must be a URL")
	contains(t, run(1, "doctor --operator-token=x"), "at least 16")
	testenv.Exec(t, s.database, "UPDATE schema_migrations SET version = version - 1")
	again := run(1, "migrate")
	contains(t, again, "already exists", "see Upgrading")
	lacks(t, again, "CREATE TABLE")
	contains(t, run(1, "migrate"), "cut short: see Upgrading")
	contains(t, run(1, "doctor --workers=0"), "FAIL  schema")
}
