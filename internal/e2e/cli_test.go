package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// stackyard runs the command line, checks its exit code, and returns its standard output and error.
func stackyard(t testing.TB, env []string, code int, args ...string) (string, string) {
	t.Helper()
	return runProgram(t, binary, env, code, args...)
}

func runProgram(t testing.TB, program string, env []string, code int, args ...string) (string, string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Env, command.Stdout, command.Stderr = env, &stdout, &stderr
	_ = command.Run()
	equal(t, "exit code of "+strings.Join(args, " ")+"\n"+stdout.String()+stderr.String(), command.ProcessState.ExitCode(), code)
	return stdout.String(), stderr.String()
}

// cli is stackyard for this user, with both outputs as one.
func (u *user) cli(code int, args ...string) string {
	u.t.Helper()
	stdout, stderr := stackyard(u.t, u.cliEnv(), code, args...)
	return stdout + stderr
}

func (u *user) cliEnv() []string {
	return []string{"STACKYARD_URL=" + u.url, "STACKYARD_TOKEN=" + u.token, "FROM_SHELL=shell-secret"}
}

func TestCommandLineDoesTheMainJob(t *testing.T) {
	t.Parallel()
	u := ready(t)
	contains(t, u.cli(0, "catalog", "publish", "testdata/file"), "file 1.0.0 is ready")
	contains(t, u.cli(0, "catalog", "publish", "testdata/file"), "file 1.0.0 is ready")
	contains(t, u.cli(0, "catalog", "list"), "file", "1.0.0")
	contains(t, u.cli(0, "catalog", "show", "file"), "(required)", `"hello"`)
	created := u.cli(0, "workspace", "create", "team", "--var", "dir="+u.out, "--secret-env", "FROM_SHELL")
	contains(t, created, "FROM_SHELL", "(sensitive)")
	lacks(t, created+u.cli(0, "workspace", "show", "team"), "shell-secret")

	stdout, progress := stackyard(t, u.cliEnv(), 0, "order", "file", "--workspace", "team", "--set", "name=007", "--set", "text=a=1, [b]", "--json")
	var stack api.Stack
	must(t, json.Unmarshal([]byte(stdout), &stack))
	equal(t, "status", stack.Status, api.StackStatusReady)
	equal(t, "file", read(u.out, "007.txt"), "a=1, [b]")
	contains(t, progress, "… local_file.this: Creating", "✓ local_file.this: Creation complete")
	lacks(t, progress, "\x1b")

	contains(t, u.cli(0, "stack", "list", "--workspace", "team"), stack.ID, "ready")
	contains(t, u.cli(0, "stack", "show", stack.ID), `"007"`)
	contains(t, u.cli(0, "stack", "outputs", stack.ID), "007.txt")
	contains(t, u.cli(0, "run", "logs", stack.Run.ID), "Apply complete!")
	contains(t, u.cli(0, "stack", "update", stack.ID, "--set", "note=changed"), "1 changed")

	waiting := u.cli(3, "stack", "update", stack.ID, "--set", "name=008")
	contains(t, waiting, "(forces replacement)", "order a new stack instead")
	approve := strings.Fields(regexp.MustCompile(`run approve .*`).FindString(waiting))
	contains(t, u.cli(0, "run", "show", approve[2]), "awaiting_approval", "1 to replace")
	contains(t, u.cli(0, approve...), "1 replaced")
	equal(t, "state", u.cli(0, "stack", "state", stack.ID), u.state(stack.ID))
	contains(t, u.cli(0, "stack", "destroy", stack.ID), "2 destroyed")
	equal(t, "files", entries(u.out), []string{"applies.log"})
	contains(t, u.cli(0, "stack", "runs", stack.ID), "create", "update", "destroy")
	contains(t, u.cli(0, "events"), "workspace.created", "run.awaiting_approval")
}

func TestCommandLineFailsWhenTheRunOrRequestDoes(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("file", "", testdata("file"))
	contains(t, u.cli(1, "order", "file", "-w", "main", "--set", "name=a", "--set", "dir="+t.TempDir()), "read-only file system")
	contains(t, u.cli(1, "order", "file", "-w", "main", "--set", "nam=a"), `did you mean "name"`, "inputs.name: is required")
	contains(t, u.cli(1, "order", "fil", "-w", "main", "--json"), `"code": "not_found"`)
	contains(t, u.cli(1, "stack", "lsit"), "unknown command")
	contains(t, u.as("wrong").cli(1, "stack", "list"), "token is not valid")
}

func TestDevStartsADemoKeepsItAndLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	s := &site{t: t, out: t.TempDir()}
	dataDir, home := t.TempDir(), []string{"HOME=" + s.out}
	session := func(use func()) {
		dev := s.launch(dataDir, "dev")
		contains(t, dev.awaitLog(`(?s).*In another terminal.*order.*`)[0], "URL:", "Token:  sty_")
		use()
		postgres, _, _ := strings.Cut(read(dataDir, "postgres/data/postmaster.pid"), "\n")
		contains(t, read("/proc", postgres, "cmdline"), "postgres")
		dev.signal(syscall.SIGINT)
		equal(t, "exit code", dev.exitCode(), 0)
		equal(t, "Postgres's process", read("/proc", postgres, "cmdline"), "")
		dev.awaitClean()
	}

	var before, database string
	session(func() {
		before, _ = stackyard(t, home, 0, "stack", "list", "--status", "ready")
		contains(t, before, "network-int", "network-test")
		ordered, _ := stackyard(t, home, 0, "order", "postgres-database", "--workspace", "demo", "--set", "name=shop")
		database = regexp.MustCompile(`stk_\w+`).FindString(ordered)
	})
	session(func() {
		after, _ := stackyard(t, home, 0, "stack", "list", "--item", "network-plan")
		equal(t, "stacks", after, before)
		outputs, _ := stackyard(t, home, 0, "stack", "outputs", database, "--reveal")
		url := regexp.MustCompile(`postgres://[^"]+`).FindString(outputs)
		equal(t, "database", testenv.Query[string](t, url, "SELECT current_database()::text"), "shop")
	})
}

func TestDevNeedsNoProviders(t *testing.T) {
	t.Parallel()
	s := &site{t: t, out: t.TempDir()}
	dev := s.launch(t.TempDir(), "dev", "--provider-mirror", t.TempDir())
	contains(t, dev.awaitLog(`(?s).*In another terminal`)[0], "Left out static-site", "in the workspace demo is ready")
	dev.signal(syscall.SIGINT)
	equal(t, "exit code", dev.exitCode(), 0)
}

func TestServerSaysWhatIsWrongWithItsSettings(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"STACKYARD_KEYS=":                        "set STACKYARD_DATABASE_URL and STACKYARD_KEYS",
		"STACKYARD_KEYS=c2hvcnQ=":                "key 1 is not 32 bytes",
		"STACKYARD_WORKERS=many":                 "STACKYARD_WORKERS=many",
		"STACKYARD_TOFU=/no/such/tofu":           "/no/such/tofu",
		"STACKYARD_DATABASE_URL=://me:hunter2@x": "database URL is not valid",
	} {
		p := newSite(t, setting).launch(t.TempDir(), "serve")
		equal(t, "exit code with "+setting, p.exitCode(), 1)
		contains(t, p.log(), want)
		lacks(t, p.log(), "hunter2")
	}
}
