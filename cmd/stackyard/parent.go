package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/stackyard/stackyard/internal/cli"
	"github.com/stackyard/stackyard/internal/launch"
)

// childVar marks the process that a parent has started to do its work.
const childVar = "STACKYARD_CHILD"

// isMainProcess reports whether this process's exit makes the kernel or systemd kill all that it has started.
func isMainProcess() bool {
	return os.Getpid() == 1 || os.Getenv("SYSTEMD_EXEC_PID") == strconv.Itoa(os.Getpid())
}

// actAsParent starts this program again as a child, passes signals on to it, and exits as it has: but only when its launchers
// have too. So if the child crashes, the engines are still interrupted, and write their states.
func actAsParent() error {
	runtime.LockOSThread() // the child dies with the thread that starts it
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals()...)
	if err := launch.AdoptOrphans(); err != nil {
		return fmt.Errorf("adopt orphans: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	child, err := os.StartProcess(self, os.Args, &os.ProcAttr{
		Env:   append(os.Environ(), childVar+"=1"),
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   launch.ChildAttributes(),
	})
	if err != nil {
		return fmt.Errorf("start the service's process: %w", err)
	}
	go func() {
		for received := range signals {
			_ = child.Signal(received) // it may have exited
		}
	}()
	return cli.Exit(awaitAll(child.Pid))
}

// awaitAll returns the child's exit code, as a shell would have it, once no descendant is left.
func awaitAll(child int) (code int) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return code
		case pid == child && status.Signaled():
			code = 128 + int(status.Signal())
		case pid == child:
			code = status.ExitStatus()
		}
	}
}
