//go:build !linux

package launch

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const clock = unix.CLOCK_MONOTONIC

// CanConfine reports whether this kernel has Landlock.
func CanConfine() bool { return false }

// GuardsSockets reports whether a confined engine is kept from the unix sockets of other processes.
func GuardsSockets() bool { return false }

var errNeedsLinux = errors.New("the sandbox needs Linux")

func (*Sandbox) prepare() error { return errNeedsLinux }

func (*Sandbox) enter(string, *os.File) error { return errNeedsLinux }

func answerProbe(string) error { return errNeedsLinux }

func guardSockets(*os.File, *Sandbox) (refused func() []string) {
	return func() []string { return nil }
}

// outliveParent leaves the worker's process group, and so the reach of Ctrl-C.
func outliveParent() error { return unix.Setpgid(0, 0) }

// AdoptOrphans does nothing on this system.
func AdoptOrphans() error { return nil }

func keeperAttributes(Means) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// killDescendants reaches only those that stayed in the keeper's process group.
func killDescendants(keeper int) { _ = unix.Kill(-keeper, unix.SIGKILL) }

// ChildAttributes are for a child that gets a terminal's signals only from its parent.
func ChildAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
