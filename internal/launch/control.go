package launch

import (
	"errors"
	"math"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Control is the worker's end of a control folder. It serves one launch after another.
type Control struct {
	dir  *os.Root
	lock *os.File

	mu    sync.Mutex
	lease deadlines
	stop  deadlines
}

// NewControl takes charge of an empty folder. Nothing can be launched before the first Renew.
func NewControl(dir *os.Root) (*Control, error) {
	err := errors.Join(dir.WriteFile(lockFile, nil, 0o600), overwrite(dir, deadlinesFile, deadlines{}), overwrite(dir, reportFile, Report{}))
	if err != nil {
		return nil, err
	}
	lock, err := holdLock(dir, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	return &Control{dir: dir, lock: lock, stop: deadlines{math.MaxInt64, math.MaxInt64}}, nil
}

// Adopt takes charge of a control folder whose worker and launcher are both gone. It fails if either lives.
func Adopt(dir *os.Root) (*Control, error) {
	lock, err := holdLock(dir, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return nil, err
	}
	return &Control{dir: dir, lock: lock}, nil
}

// holdLock never creates the file: a folder that its live owner is removing must not pass for an orphan.
func holdLock(dir *os.Root, how int) (*os.File, error) {
	lock, err := dir.OpenFile(lockFile, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), how); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

// Close gives the folder up.
func (c *Control) Close() error { return errors.Join(c.lock.Close(), c.dir.Close()) }

// Env returns the environment that makes this binary the launcher of the control folder at path.
func Env(path string) map[string]string { return map[string]string{controlVar: path} }

// Set says what the next launches start. The launcher never reads env, so nothing in it acts outside the sandbox.
func (c *Control) Set(spec Spec, env []string) error {
	return errors.Join(overwrite(c.dir, specFile, spec), overwrite(c.dir, envFile, env))
}

// Renew puts off the times at which the engine is interrupted and killed.
func (c *Control) Renew(interruptAt, killAt time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Reading the clock first errs on the early side if this process is frozen in between.
	t := now()
	c.lease = deadlines{Interrupt: t + time.Until(interruptAt), Kill: t + time.Until(killAt)}
	return c.publish()
}

// Stop interrupts the engine, once, and kills it after grace. No Renew undoes that.
func (c *Control) Stop(grace time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop = deadlines{Kill: min(c.stop.Kill, now()+grace)}
	return c.publish()
}

func (c *Control) publish() error {
	return overwrite(c.dir, deadlinesFile, deadlines{min(c.lease.Interrupt, c.stop.Interrupt), min(c.lease.Kill, c.stop.Kill)})
}

// Launcher returns the process id of the launcher that is at work, or 0.
func (c *Control) Launcher() int {
	report, _ := read[Report](c.dir, reportFile) // one that is being written names none
	if report.Ended {
		return 0
	}
	return report.Launcher
}

// Finish returns the report of the launcher that has just exited. It is empty if that has started no engine.
// If that launcher was itself killed, Finish kills what it left behind.
func (c *Control) Finish() (Report, error) {
	report, err := read[Report](c.dir, reportFile)
	if err != nil {
		return Report{}, err
	}
	if report.Launcher > 1 && !report.Ended {
		report.Killed = true
		_ = unix.Kill(-report.Launcher, unix.SIGKILL) // its process group, which may be empty
	}
	return report, overwrite(c.dir, reportFile, Report{})
}
