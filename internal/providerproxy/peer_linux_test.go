package providerproxy

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/landlock-lsm/go-landlock/landlock"
	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestOnlyProcessesOfTheSameSandboxAreLetIn(t *testing.T) {
	sleeper := func() int32 {
		command := exec.Command("sleep", "60")
		command.Stdin = os.Stdin
		command.Stdout = os.Stdout
		command.Stderr = os.Stderr
		testenv.Must(t, command.Start())
		t.Cleanup(func() {
			_ = command.Process.Kill()
			_ = command.Wait()
		})
		return int32(command.Process.Pid)
	}
	outsider := sleeper()

	runtime.LockOSThread() // for good, so that the confined thread ends with the test
	ruleset, flags, err := landlock.V1.NewRulesetFD(landlock.RODirs("/"))
	testenv.Must(t, err)
	testenv.Must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	testenv.Must(t, llsyscall.LandlockRestrictSelf(ruleset, flags))

	testenv.Equal(t, "a process of this sandbox", sharesSandbox(sleeper()), true)
	testenv.Equal(t, "another process of this user", sharesSandbox(outsider), false)
	testenv.Equal(t, "a process of another namespace", sharesSandbox(0), false)
}
