package launch

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clock goes on while the machine is suspended, as the lease does.
const clock = unix.CLOCK_BOOTTIME

// outliveParent undoes terraform-exec's order to be killed with the worker, which is the main thread's own.
func outliveParent() error {
	return errors.Join(unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0), AdoptOrphans())
}

// AdoptOrphans makes orphaned descendants children of this process, so that none gets away.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// killDescendants kills generation after generation: as each dies, its children become this process's.
func killDescendants(int) {
	for {
		reaped, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return
		case reaped == 0:
			for _, child := range children() {
				_ = unix.Kill(child, unix.SIGKILL) // a child's id is not reused before it is reaped
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func children() []int {
	var pids []int
	self := []byte(strconv.Itoa(os.Getpid()))
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The format is "pid (name) state parent …", and the name can hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && bytes.Equal(fields[1], self) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// ChildAttributes are for a child that dies with its parent, and gets a terminal's signals only from that.
func ChildAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
