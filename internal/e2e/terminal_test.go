package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/stackyard/stackyard/api"
)

// converse runs the command line on a terminal, types each answer once its question has come, and returns all that was shown.
func converse(t *testing.T, env, args []string, dialogue ...[2]string) string {
	t.Helper()
	command := exec.Command(binary, args...)
	command.Env = append([]string{"TERM=xterm"}, env...)
	terminal, err := pty.Start(command)
	must(t, err)
	defer terminal.Close()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	must(t, err)
	defer screen.Close()
	closed := make(chan struct{})
	go func() { _, _ = io.Copy(screen, terminal); close(closed) }() // it ends in an error when the command does
	seen := 0
	for _, turn := range dialogue {
		eventually(t, "it asks "+turn[0], func() bool { return strings.Contains(read(screen.Name())[seen:], turn[0]) })
		seen = len(read(screen.Name()))
		_, err := io.WriteString(terminal, turn[1]+"\n")
		must(t, err)
	}
	err = command.Wait()
	<-closed
	equal(t, "end of:\n"+read(screen.Name()), err, nil)
	return read(screen.Name())
}

func TestOrderOnATerminalAsksForWhatIsMissing(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("vm", "", files{"main.tf": `
variable "dir" { type = string }
variable "name" { type = string }
variable "cpus" {
  type        = number
  description = "How many cores."
}
variable "size" { default = "small" }`})
	order := []string{"order", "vm", "-w", "main"}
	contains(t, u.cli(1, order...), "is required")
	shown := converse(t, u.cliEnv(), order, [2]string{"name: ", "007"}, [2]string{"cpus: ", "two"}, [2]string{"cpus: ", "2"})
	contains(t, shown, "How many cores.", "cpus must be a number", "\x1b[32m")
	lacks(t, shown, "dir: ", "size: ")
	equal(t, "inputs", string(raw(u.stacks()[0].Inputs)), `{"cpus":2,"name":"007"}`)

	shown = converse(t, append(u.cliEnv(), "NO_COLOR=1"), []string{"stack", "destroy", u.stacks()[0].Name}, [2]string{"[y/N]", "y"})
	lacks(t, shown, "\x1b[32m")
	equal(t, "live stacks", len(u.live("vm")), 0)
}

func TestContextsKeepEachTokenWithItsServer(t *testing.T) {
	t.Parallel()
	u := ready(t)
	other, env := u.tenant("other"), []string{"HOME=" + t.TempDir()}
	other.workspace(api.NewWorkspace{Name: "theirs"})
	run := func(code int, args ...string) string {
		t.Helper()
		stdout, stderr := stackyard(t, env, code, args...)
		return stdout + stderr
	}
	run(1, "login", u.url, "--token", "wrong")
	contains(t, run(1, "workspace", "list"), "stackyard login")
	run(0, "login", u.url, "--name", "acme", "--token", u.token)
	converse(t, env, []string{"login", u.url, "--name", "other"}, [2]string{"Token: ", other.token})
	contains(t, run(0, "workspace", "list"), "theirs")
	lacks(t, run(0, "workspace", "list", "--context", "acme"), "theirs")
	contains(t, run(1, "workspace", "list", "--url", u.url+"/elsewhere"), "no token")
	lacks(t, run(0, "context", "list", "--json"), u.token)

	contains(t, run(1, "context", "use", "acne"), "acme, other")
	run(0, "context", "use", "acme")
	lacks(t, run(0, "workspace", "list"), "theirs")
	run(0, "context", "delete", "acme")
	contains(t, run(1, "workspace", "list"), "no token")
}

func TestStacksGoByTheirNamesUnlessThatIsAmbiguous(t *testing.T) {
	u := withTyped(t)
	u.workspace(api.NewWorkspace{Name: "second", Pool: "nobody"})
	for _, pair := range [][2]string{{"main", "web"}, {"second", "web"}, {"main", "db"}} {
		u.cli(0, "order", "vm", "-w", pair[0], "--name", pair[1], "--set", "name=a", "--no-wait")
	}
	stacks := u.stacks()
	contains(t, u.cli(0, "stack", "show", "db"), stacks[0].ID)
	contains(t, u.cli(0, "stack", "show", "second/web"), stacks[1].ID)
	contains(t, u.cli(1, "stack", "destroy", "web"), "main/web", "second/web")
	for _, name := range []string{"nothing", "", "second/", "nowhere/web"} {
		contains(t, u.cli(1, "stack", "destroy", name), "no live stack")
	}
	contains(t, u.cli(0, "__complete", "stack", "show", ""), "db\n", "second/web\n")
	contains(t, u.cli(0, "__complete", "order", ""), "vm\n")
	contains(t, u.cli(0, "__complete", "order", "vm", "-w", ""), "main\nsecond\n")
}
