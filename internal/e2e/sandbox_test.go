package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/launch"
)

// probe runs its input as a script, and leaves what that prints in a file.
var probe = files{"main.tf": `
	variable "dir" {}
	variable "script" {}
	resource "terraform_data" "a" {
	  provisioner "local-exec" { command = "exec > ${var.dir}/seen 2>&1; ${var.script}; true" }
	}`}

// tries runs each command in a module, and returns those that succeeded, and all that was printed.
func (u *user) tries(commands ...string) (succeeded []string, seen string) {
	u.t.Helper()
	var script []string
	for i, command := range commands {
		script = append(script, fmt.Sprintf("(%s) && echo passed-%d.", command, i))
	}
	u.provision("probe", inputs{"script": strings.Join(script, "; ")})
	seen = read(u.out, "seen")
	for i, command := range commands {
		if strings.Contains(seen, fmt.Sprintf("passed-%d.", i)) {
			succeeded = append(succeeded, command)
		}
	}
	return succeeded, seen
}

func TestModuleReachesNothingOfTheWorkerOrOfOtherRuns(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine api.Engine) {
		for _, sandbox := range []string{"off", "on"} { // off shows that each attempt would otherwise work
			u := ready(t, "WORKER_ONLY=canary-environment", "PASSED_ON=allowed", "STACKYARD_SANDBOX_ENV=PASSED_ON", "STACKYARD_SANDBOX="+sandbox)
			private := t.TempDir()
			write(t, "canary-key", private, "keys")
			u.publish("probe", engine, probe)
			u.publish("slow", engine, files{"canary.txt": "canary-run", "main.tf": `resource "time_sleep" "a" { create_duration = "10m" }`})
			neighbour := u.order("slow", nil)
			eventually(t, "the neighbour's provider is at work", func() bool { return strings.Contains(u.runLog(neighbour), "Creating") })
			socket, worker := u.providerSocket(), strconv.Itoa(u.command.Process.Pid)

			attempts := []string{
				"cat /proc/" + worker + "/environ",
				"cat " + private + "/keys",
				"cat " + u.dataDir + "/runs/" + neighbour.StackID + "/work/module/canary.txt",
				"ls " + filepath.Dir(socket),
				"cat ../../control-*/env",
				"touch " + u.dataDir + "/providers/planted",
				"cd " + u.dataDir + "/providers/" + entries(u.dataDir, "providers")[0] + " && touch planted",
				"kill -0 " + worker,
				"curl -s -m 5 --unix-socket " + socket + " http://provider/; [ $? != 7 ]", // 7 is "could not connect"
			}
			succeeded, seen := u.tries(append(attempts, "env", "touch $HOME/a $TMPDIR/a a")...)
			contains(t, seen, "PASSED_ON=allowed", "HOME="+u.dataDir)
			lacks(t, seen, "not found")
			if sandbox == "off" {
				equal(t, "attempts that work unconfined", succeeded[:len(succeeded)-2], attempts)
				lacks(t, seen, "TF_DISABLE_PLUGIN_TLS=1")
			} else {
				// On a kernel that does not guard sockets, plugin TLS stays on and keeps a caller out.
				want := []string{attempts[len(attempts)-1], "env", "touch $HOME/a $TMPDIR/a a"}
				if launch.GuardsSockets() {
					want = want[1:]
				}
				equal(t, "attempts that work confined", succeeded, want)
				equal(t, "plugin TLS dropped", strings.Contains(seen, "TF_DISABLE_PLUGIN_TLS=1"), launch.GuardsSockets())
				lacks(t, seen, "canary-", "STACKYARD_", u.keys)
			}
			u.cancel(neighbour, true)
			u.settles(neighbour)
		}
	})
}

// providerSocket returns the socket of the one provider that this process's runs have started.
func (p *process) providerSocket() (socket string) {
	eventually(p.t, "a provider listens", func() bool {
		for _, pid := range p.runners() {
			for variable := range strings.SplitSeq(read("/proc", strconv.Itoa(pid), "environ"), "\x00") {
				if dir, ok := strings.CutPrefix(variable, "TMPDIR="); ok {
					if sockets, _ := filepath.Glob(dir + "/plugin*"); len(sockets) == 1 {
						socket = sockets[0]
					}
				}
			}
		}
		return socket != ""
	})
	return socket
}

func TestPublishingIsConfinedToo(t *testing.T) {
	t.Parallel()
	u := ready(t)
	private := t.TempDir()
	write(t, `output "a" { value = "canary" }`, private, "main.tf")
	u.publish("near", "", files{"main.tf": `module "m" { source = "./child" }`, "child/main.tf": read(private, "main.tf")})
	contains(t, u.cli(1, "catalog", "publish", writeModule(t, `module "m" { source = "`+private+`" }`)), "Unreadable module")
}

func writeModule(t *testing.T, text string) string {
	dir := t.TempDir()
	write(t, text, dir, "main.tf")
	return dir
}

func TestRunHasLimitsAndNoPrivileges(t *testing.T) {
	t.Parallel()
	u := ready(t, "STACKYARD_SANDBOX_MAX_FILE=2", "STACKYARD_SANDBOX_MAX_MEMORY=600", "STACKYARD_SANDBOX_MAX_PROCESSES=9999")
	u.publish("probe", "", probe)
	within := []string{"head -c 1M /dev/zero > file", "dd if=/dev/zero of=/dev/null bs=100M count=1", "cat /proc/$PPID/status /proc/$PPID/limits | tr -s '\t ' ' '"}
	succeeded, seen := u.tries(append(within,
		"head -c 3M /dev/zero > file", "dd if=/dev/zero of=/dev/null bs=700M count=1", "ulimit -f unlimited", "mknod null c 1 3")...)
	equal(t, "what works", succeeded, within)
	contains(t, seen, "NoNewPrivs: 1", "CapEff: 0000000000000000", "Max processes 9999 9999", "Max core file size 0 0")
}

func TestWorkspaceEnvironmentReachesTheEngineAlone(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	g.changeWorkspace(api.WorkspaceChange{Env: api.Values{"GOTRACEBACK": value("canary")}})
	g.holdInApply()
	has := map[string]bool{}
	for _, pid := range worker.runners() {
		has[strings.TrimSpace(read("/proc", strconv.Itoa(pid), "comm"))] = strings.Contains(read("/proc", strconv.Itoa(pid), "environ"), "canary")
	}
	launcher, found := has["stackyard"]
	equal(t, "launcher found, launcher has it, engine has it", []bool{found, launcher, has["terraform"]}, []bool{true, false, true})

	reserved := api.Values{}
	for _, name := range []string{"LD_PRELOAD", "TF_CLI_ARGS_plan", "TF_CLI_CONFIG_FILE", "TF_DATA_DIR", "TF_ENCRYPTION", "PATH", "HOME", "STACKYARD_LAUNCH"} {
		reserved[name] = value("x")
	}
	_, err := g.api.UpdateWorkspaceWithResponse(t.Context(), "main", api.WorkspaceChange{Env: reserved})
	words := refused(t, err, http.StatusUnprocessableEntity, "invalid")
	for name := range reserved {
		contains(t, words, "env."+name+": is reserved")
	}
	_, err = g.api.UpdateWorkspaceWithResponse(t.Context(), "main", api.WorkspaceChange{Env: api.Values{"TF_VAR_a": value("x"), "LIST": value([]int{1})}})
	contains(t, refused(t, err, http.StatusUnprocessableEntity, "invalid"), "as a workspace variable", "env.LIST.value: must be a string")
}

func TestLinkInARunFolderDoesNotLeadTheWorkerOutside(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("probe", api.EngineTofu, probe)
	id := u.provision("probe", inputs{"script": "true"})
	// A state that the worker would take, if it followed the link.
	private := t.TempDir()
	bait := strings.NewReplacer(`"serial":`, `"canary": 1, "serial": 99, "was":`).Replace(u.state(id))
	write(t, bait, private, "bait")

	u.publish("probe", api.EngineTofu, files{"main.tf": `
		resource "terraform_data" "b" {
		  provisioner "local-exec" { command = "ln -s ` + private + ` $HOME/a; ln -s ` + private + ` $TMPDIR/a; ln -sf ` + private + `/bait terraform.tfstate; sleep 0.5" }
		}`})
	run := u.approve(u.reaches(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "1.0.1", Unset: []string{"script"}}), api.RunStatusAwaitingApproval))
	u.reaches(run, api.RunStatusInterrupted)
	lacks(t, u.state(id), "canary")
	u.awaitClean()
	equal(t, "the file outside, after the folder's removal", read(private, "bait"), bait)
}

// hideLandlock runs a program as on a kernel that has no Landlock. TestMain calls it in a process of its own.
func hideLandlock(args []string) error {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return unix.Exec(args[0], args, os.Environ())
}

func TestWithoutLandlockWorkersNeedTheOperatorsWord(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.through = []string{os.Args[0], "hide-landlock"}
	refusing := s.launch(t.TempDir(), "worker")
	equal(t, "exit code", refusing.exitCode(), 1)
	contains(t, refusing.log(), "no Landlock", "--sandbox=off")
	s.serve("--workers=0")
	s.worker("--sandbox=off").awaitLog("the sandbox is off")

	dev := s.launch(t.TempDir(), "dev", "--provider-mirror", t.TempDir())
	contains(t, dev.awaitLog(`(?s).*In another terminal`)[0], "modules run unconfined", "in the workspace demo is ready")
	dev.signal(unix.SIGINT)
	equal(t, "exit code", dev.exitCode(), 0)
}
