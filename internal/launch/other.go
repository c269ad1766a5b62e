//go:build !linux

package launch

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

const clock = unix.CLOCK_MONOTONIC

// CanConfine reports whether this kernel has Landlock.
func CanConfine() bool { return false }

// GuardsSockets reports whether a confined engine is kept from the unix sockets of other processes.
func GuardsSockets() bool { return false }

func (*Sandbox) enter(string) error { return errors.New("Landlock needs Linux") }

// outliveParent leaves the worker's process group, and so the reach of Ctrl-C.
func outliveParent() error { return unix.Setpgid(0, 0) }

func engineAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// killDescendants reaches only those that stayed in the engine's process group.
func killDescendants(engine int) { _ = unix.Kill(-engine, unix.SIGKILL) }
