package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/stackyard/stackyard/internal/localpg"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/testenv"
)

const operatorToken = "operator-token-for-tests"

// A site is one installation: a database, its keys, and a folder that runs may write to.
type site struct {
	t        testing.TB
	database string
	keys     string
	out      string
	env      []string
	through  []string // a program that starts each process
	release  string   // the binary of an earlier release, to run in place of today's
}

func newSite(t testing.TB, env ...string) *site { return newSiteOn(t, sitesPostgres, env...) }

func newSiteOn(t testing.TB, postgres *localpg.Server, env ...string) *site {
	t.Helper()
	return &site{t: t, database: testenv.NewDatabase(t, postgres), keys: seal.NewKey(), out: t.TempDir(), env: env}
}

// newPostgres starts a server that a test may stop.
func newPostgres(t testing.TB, settings ...string) *localpg.Server {
	t.Helper()
	postgres := &localpg.Server{Dir: t.TempDir(), Password: rand.Text(), Settings: settings}
	must(t, postgres.Start(t.Context()))
	t.Cleanup(postgres.Stop)
	return postgres
}

// ready returns a tenant of a new site that has one process, with workers.
func ready(t testing.TB, env ...string) *user {
	t.Helper()
	must(t, makeTemplate())
	name := "test_" + strings.ToLower(rand.Text())
	testenv.Exec(t, sitesPostgres.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE migrated")
	testenv.Exec(t, sitesPostgres.URL(name), "UPDATE installation SET location = database_location()") // or the copy would pass for a restore
	s := &site{t: t, database: sitesPostgres.URL(name), keys: seal.NewKey(), out: t.TempDir(), env: env}
	return s.serve().tenant("acme")
}

// makeTemplate makes the database "migrated", which is quicker to copy than to make again.
var makeTemplate = sync.OnceValue(func() error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, sitesPostgres.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "CREATE DATABASE migrated"); err != nil {
		return err
	}
	db, err := store.Open(ctx, sitesPostgres.URL("migrated"), "test", 8, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Migrate(ctx)
})

// A process is a running stackyard.
type process struct {
	*site

	command *exec.Cmd
	dataDir string
	logFile string
	url     string
	exited  chan struct{}
}

// launch starts a process and does not wait for it.
func (s *site) launch(dataDir string, args ...string) *process {
	s.t.Helper()
	p := &process{site: s, dataDir: dataDir, logFile: filepath.Join(s.t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	must(s.t, err)
	defer log.Close()
	temp, err := os.MkdirTemp("", "sy") // short, for providers' sockets
	must(s.t, err)
	line := slices.Concat(s.through, []string{cmp.Or(s.release, binary)}, args)
	p.command = exec.Command(line[0], line[1:]...)
	p.command.Stdout, p.command.Stderr = log, log
	p.command.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "TMPDIR=" + temp, "HOME=" + s.out,
		"STACKYARD_DATABASE_URL=" + s.database, "STACKYARD_KEYS=" + s.keys, "STACKYARD_OPERATOR_TOKEN=" + operatorToken,
		"STACKYARD_LISTEN=127.0.0.1:0", "STACKYARD_DATA_DIR=" + dataDir, "STACKYARD_WORKERS=2", "STACKYARD_MIN_FREE_DISK=1",
		"STACKYARD_PROVIDER_MIRROR=" + testenv.Mirror(s.t), "STACKYARD_SANDBOX_WRITABLE=" + s.out,
	}, s.env...)
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // should the tests themselves crash
	must(s.t, p.command.Start())
	go func() { _ = p.command.Wait(); close(p.exited) }()
	s.t.Cleanup(func() {
		p.killTree()
		os.RemoveAll(temp)
		if _, report, found := strings.Cut(p.log(), "WARNING: DATA RACE"); found { // under GOFLAGS=-race
			s.t.Errorf("data race: %.4000s", report)
		}
		if s.t.Failed() {
			s.t.Logf("log of %v:\n%.6000s", args, p.log())
		}
	})
	return p
}

func (s *site) serve(flags ...string) *process {
	s.t.Helper()
	return s.launch(s.t.TempDir(), append([]string{"serve"}, flags...)...).serving()
}

func (s *site) worker(flags ...string) *process { return s.workerIn(s.t.TempDir(), flags...) }

func (s *site) workerIn(dataDir string, flags ...string) *process {
	s.t.Helper()
	p := s.launch(dataDir, append([]string{"worker"}, flags...)...)
	p.awaitLog(`worker started`)
	return p
}

func (p *process) serving() *process {
	p.t.Helper()
	p.url = p.awaitLog(`msg=serving url=(\S+)`)[1]
	return p
}

func (p *process) log() string { return read(p.logFile) }

func (p *process) awaitLog(pattern string) (match []string) {
	p.t.Helper()
	eventually(p.t, "the log has "+pattern, func() bool {
		gone := p.hasExited()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.log()); match == nil && gone {
			p.t.Fatalf("the process exited before its log had %s", pattern)
		}
		return match != nil
	})
	return match
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal syscall.Signal) { must(p.t, p.command.Process.Signal(signal)) }

// exitCode waits for the process to exit.
func (p *process) exitCode() int {
	p.t.Helper()
	eventually(p.t, "the process has exited", p.hasExited)
	return p.command.ProcessState.ExitCode()
}

// kill kills the process alone.
func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// killTree kills the process and all its descendants as a power cut would: none sees another die.
func (p *process) killTree() {
	if p.hasExited() {
		return
	}
	tree := []int{p.command.Process.Pid}
	for i := 0; i < len(tree); i++ {
		_ = syscall.Kill(tree[i], syscall.SIGSTOP)
		tree = append(tree, childrenOf(tree[i])...)
	}
	for _, pid := range tree {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	<-p.exited
}

// runners returns the launchers, engines, providers and provisioners of this process's runs.
func (p *process) runners() []int {
	runs := "=" + filepath.Join(p.dataDir, "runs") + "/"
	return processes(func(proc string) bool { return strings.Contains(read(proc, "environ"), runs) })
}

// awaitClean waits until nothing is left of this process's runs.
func (p *process) awaitClean() {
	p.t.Helper()
	eventually(p.t, "no process, run folder or spooled state is left", func() bool {
		return len(p.runners())+len(entries(p.dataDir, "runs"))+len(entries(p.dataDir, "spool")) == 0
	})
}

func childrenOf(parent int) []int {
	return processes(func(proc string) bool {
		return strings.Contains(read(proc, "status"), "\nPPid:\t"+strconv.Itoa(parent)+"\n")
	})
}

func processes(match func(proc string) bool) (pids []int) {
	for _, name := range entries("/proc") {
		if pid, err := strconv.Atoi(name); err == nil && match("/proc/"+name) {
			pids = append(pids, pid)
		}
	}
	return pids
}
