//go:build !linux

package localpg

import "syscall"

// stopWithParent does nothing here: only Linux tells a process of its parent's death.
func stopWithParent(*syscall.SysProcAttr) {}
