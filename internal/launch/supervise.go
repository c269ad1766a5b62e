package launch

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// patience is how long the launcher may take to notice a new deadline, or the worker's death.
const patience = 25 * time.Millisecond

// A launcher runs one engine command.
type launcher struct {
	dir       *os.Root
	worker    int
	deadlines deadlines
	report    Report
	signals   chan os.Signal
	deserted  chan struct{} // closed once nobody may be reading the output
	desert    func()
}

func supervise(path string) (int, error) {
	l := launcher{worker: os.Getppid(), signals: make(chan os.Signal, 1), deserted: make(chan struct{})}
	l.desert = sync.OnceFunc(func() { close(l.deserted) })
	if err := outliveParent(); err != nil {
		return 0, err
	}
	// Caught rather than ignored, because the engine would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	signal.Notify(l.signals, syscall.SIGINT, syscall.SIGTERM)

	var err error
	if l.dir, err = os.OpenRoot(path); err != nil {
		return 0, err
	}
	spec, err := read[Spec](l.dir, specFile)
	if err != nil {
		return 0, err
	}
	if slices.Equal(os.Args[1:], []string{"version", "-json"}) {
		_, err := fmt.Printf(`{"terraform_version":%q}`, spec.Version)
		return 0, err
	}
	lock, err := holdLock(l.dir, unix.LOCK_SH)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	return l.launch(path, spec.Sandbox)
}

func (l *launcher) launch(path string, sandbox *Sandbox) (int, error) {
	if interrupt, _ := l.due(); interrupt {
		return 1, overwrite(l.dir, reportFile, Report{Ended: true, Interrupted: true})
	}
	l.report.Launcher = os.Getpid()
	if err := overwrite(l.dir, reportFile, l.report); err != nil {
		return 0, err
	}
	var relays sync.WaitGroup
	stdout, err := l.relay(&relays, &lineLimit{to: os.Stdout, limit: maxLine})
	if err != nil {
		return 0, err
	}
	stderr, err := l.relay(&relays, &totalLimit{to: os.Stderr, room: maxStderr})
	if err != nil {
		return 0, err
	}
	keeper, err := startKeeper(path, sandbox, stdout, stderr)
	if err != nil {
		return 0, err
	}
	stdout.Close()
	stderr.Close()
	refused := guardSockets(keeper.line, sandbox)

	var end *os.ProcessState
	l.watch(func() { end, err = keeper.Wait() }, keeper)
	if err != nil {
		return 0, err
	}
	killDescendants(keeper.Pid)
	l.report.Ended = true
	l.report.ExitCode = end.ExitCode()
	l.report.HadNoCompanion = end.ExitCode() == exitNoCompanion
	l.report.Refused = refused()
	l.report.DiedOfInterrupt = end.ExitCode() == exitInterrupted
	if !end.Exited() || end.ExitCode() == exitKilled || l.report.DiedOfInterrupt {
		l.report.Killed = true
		l.report.ExitCode = 1
	}
	err = overwrite(l.dir, reportFile, l.report)
	l.watch(relays.Wait, nil)
	return l.report.ExitCode, err
}

// watch runs wait, and meanwhile keeps the deadlines for the keeper's engine, if there still is one.
func (l *launcher) watch(wait func(), keeper *keeperProcess) {
	done := make(chan struct{})
	go func() {
		wait()
		close(done)
	}()
	for tick := time.Tick(patience); ; {
		var signalled bool
		select {
		case <-done:
			return
		case <-l.signals:
			signalled = true
		case <-tick:
		}
		interrupt, kill := l.due()
		switch {
		case keeper == nil && kill:
			return
		case keeper == nil:
		case kill:
			l.report.Interrupted = true
			_ = keeper.Kill() // it may have just ended
		case (interrupt || signalled) && !l.report.Interrupted:
			l.report.Interrupted = true
			keeper.interruptEngine() // once: at a second, the engine gives up its state
		}
	}
}

// due reports which deadlines have passed. A worker's death counts as the first.
func (l *launcher) due() (interrupt, kill bool) {
	if latest, err := read[deadlines](l.dir, deadlinesFile); err == nil {
		l.deadlines = latest // if the file is gone or torn, the last ones hold
	}
	t := now()
	interrupt = os.Getppid() != l.worker || t >= l.deadlines.Interrupt
	if interrupt {
		l.desert()
	}
	return interrupt, t >= l.deadlines.Kill
}
