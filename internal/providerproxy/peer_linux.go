package providerproxy

import (
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

func isInThisSandbox(conn *net.UnixConn) bool { return sharesSandbox(callerOf(conn)) }

// sharesSandbox asks the kernel for a harmless fact about a process, which takes the right to trace it.
// Every version of Landlock gives that right within a sandbox alone.
func sharesSandbox(pid int32) bool {
	if pid == 0 { // it is of another namespace
		return false
	}
	var head, size uintptr
	_, _, errno := unix.Syscall(unix.SYS_GET_ROBUST_LIST, uintptr(pid), uintptr(unsafe.Pointer(&head)), uintptr(unsafe.Pointer(&size)))
	return errno == 0
}

// callerOf returns 0 for a process that it cannot name.
func callerOf(conn *net.UnixConn) (pid int32) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) { // it fails for a closed connection
		caller, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			pid = caller.Pid
		}
	})
	return pid
}
