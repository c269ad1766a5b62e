package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The launcher and the keeper share a socket, the line. A byte from the launcher asks for an interrupt, which as a signal
// would be lost on a namespace's first process while that starts. The line's end tells the keeper that the launcher is dead.
const lineFD = 3

// The keeper's exit codes for an engine that a signal has ended: an interrupt that it did not catch, or any other.
const (
	exitInterrupted = 130
	exitKilled      = 137
)

// A keeperProcess is the launcher's handle on its keeper.
type keeperProcess struct {
	*os.Process

	line *os.File
}

func startKeeper(controlPath string, sandbox *Sandbox, stdout, stderr *os.File) (*keeperProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := newLine()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	var means Means
	if sandbox != nil {
		means = sandbox.Means
	}
	process, err := os.StartProcess(self, append([]string{self}, os.Args[1:]...), &os.ProcAttr{
		Env:   append(os.Environ(), keeperVar+"="+controlPath),
		Files: []*os.File{os.Stdin, stdout, stderr, theirs},
		Sys:   keeperAttributes(means),
	})
	if err != nil {
		return nil, err
	}
	return &keeperProcess{Process: process, line: ours}, nil
}

func newLine() (ours, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line"), nil
}

func (k *keeperProcess) interruptEngine() {
	_, _ = k.line.Write([]byte{0}) // the keeper may have just ended
}

// keep is the keeper's life: it starts the engine, and returns its exit code.
func keep(controlPath string) (int, error) {
	// An interrupt for the whole process group reaches the engine by itself.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	unix.CloseOnExec(lineFD)
	line := os.NewFile(lineFD, "line")
	spec, env, err := readOrders(controlPath)
	if err != nil {
		return 0, err
	}
	if err := AdoptOrphans(); err != nil {
		return 0, err
	}
	if spec.Sandbox != nil {
		spec.Sandbox.control = controlPath
		if err := spec.Sandbox.prepare(); err != nil {
			return 0, fmt.Errorf("prepare the sandbox: %w", err)
		}
	}

	var engine engineProcess
	started := make(chan struct{})
	go func() {
		runtime.LockOSThread() // for good, so that the confined thread ends with this goroutine
		engine, err = startEngine(spec, env, line)
		close(started)
	}()
	<-started
	if errors.Is(err, errNoCompanion) {
		return exitNoCompanion, nil
	}
	if err != nil {
		return 0, err
	}
	go obey(line, engine.Process)
	code, err := awaitEngine(engine.Pid)
	if engine.companion != nil {
		engine.companion.dismiss()
	}
	if os.Getpid() != 1 { // or else the kernel does it
		killDescendants(engine.Pid)
	}
	return code, err
}

func readOrders(controlPath string) (spec Spec, env []string, err error) {
	dir, err := os.OpenRoot(controlPath)
	if err != nil {
		return spec, nil, err
	}
	defer dir.Close()
	spec, err = read[Spec](dir, specFile)
	if err != nil {
		return spec, nil, err
	}
	env, err = read[[]string](dir, envFile)
	// What is left of this process's environment is what terraform-exec sets.
	os.Unsetenv(controlVar)
	os.Unsetenv(keeperVar)
	// That has an empty TF_LOG and its like, and an engine takes the first of two values.
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasSuffix(entry, "=") })
	return spec, append(inherited, env...), err
}

// An engineProcess is the keeper's handle on what it has started.
type engineProcess struct {
	*os.Process

	companion *companion // may be nil
}

func startEngine(spec Spec, env []string, line *os.File) (engine engineProcess, err error) {
	nothing, err := os.Open(os.DevNull) // opened here, where its mount is read-only
	if err != nil {
		return engine, err
	}
	defer nothing.Close()
	if spec.Sandbox != nil {
		if err := spec.Sandbox.enter(spec.Engine, line); err != nil {
			return engine, fmt.Errorf("enter the sandbox: %w", err)
		}
	}
	attributes := os.ProcAttr{Dir: spec.Dir, Env: env, Files: []*os.File{nothing, os.Stdout, os.Stderr}}
	if spec.Companion != "" {
		var forEngine string
		engine.companion, forEngine, err = startCompanion(spec.Companion, attributes)
		if err != nil {
			return engine, err
		}
		attributes.Env = append(attributes.Env, forEngine)
	}
	engine.Process, err = os.StartProcess(spec.Engine, append([]string{spec.Engine}, os.Args[1:]...), &attributes)
	return engine, err
}

// obey passes the launcher's interrupts on, and kills the engine when the launcher is gone.
func obey(line *os.File, engine *os.Process) {
	for {
		if _, err := line.Read(make([]byte, 1)); err != nil {
			_ = engine.Kill() // it may have just ended
			return
		}
		_ = engine.Signal(os.Interrupt) // as above
	}
}

// awaitEngine also reaps the orphans that end meanwhile.
func awaitEngine(engine int) (int, error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case pid == engine && status.Signaled() && status.Signal() == unix.SIGINT:
			return exitInterrupted, nil
		case pid == engine && status.Signaled():
			return exitKilled, nil
		case pid == engine && status.ExitStatus() == exitNoCompanion: // which must mean that no engine has run
			return exitNoCompanion + 1, nil
		case pid == engine:
			return status.ExitStatus(), nil
		}
	}
}
