package usage

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/testenv"
)

// startTree starts a shell script, and returns once it has printed a line.
func startTree(t *testing.T, script string) int {
	top := exec.Command("sh", "-c", script)
	top.Dir = t.TempDir()
	top.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := top.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, top.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-top.Process.Pid, syscall.SIGKILL)
		_ = top.Wait()
	})
	_, err = bufio.NewReader(out).ReadString('\n')
	testenv.Must(t, err)
	return top.Process.Pid
}

func TestTreeCountsAllItsProcessesAndTheirDeletedFiles(t *testing.T) {
	const mb = 1 << 20
	top := startTree(t, `head -c 8M /dev/urandom > a; exec 7< a; rm a
		for i in 1 2; do (dd if=/dev/zero bs=20M count=1 | sleep 600) & done; echo; wait`)
	var tree Tree
	testenv.Eventually(t, "both have their memory", func() bool {
		tree = Below(top)
		return tree.Memory > 40*mb && len(tree.Processes) == 6
	})
	testenv.Equal(t, "under 50 MB", tree.Memory < 50*mb, true)
	testenv.Equal(t, "megabytes deleted", tree.Deleted/mb, 8)

	tree.Demote()
	for _, p := range tree.Processes {
		attributes, err := unix.SchedGetAttr(p.PID, 0)
		testenv.Must(t, err)
		testenv.Equal(t, "policy", attributes.Policy, unix.SCHED_IDLE)
	}
}

func TestFolderSizeFollowsNoLink(t *testing.T) {
	const mb = 1 << 20
	dir := t.TempDir()
	outside := filepath.Join(t.TempDir(), "large")
	testenv.Must(t, errors.Join(
		os.WriteFile(outside, bytes.Repeat([]byte{1}, 4*mb), 0o600),
		os.Symlink(outside, filepath.Join(dir, "link")),
		os.Mkdir(filepath.Join(dir, "hidden"), 0o700),
		os.WriteFile(filepath.Join(dir, "hidden", "a"), bytes.Repeat([]byte{1}, 2*mb), 0o600),
		os.Chmod(filepath.Join(dir, "hidden"), 0o200),
	))
	testenv.Equal(t, "megabytes", FolderSize(dir)/mb, 2)
}
