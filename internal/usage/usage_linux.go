package usage

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

// Demote gives the tree's processes, and those that they start, a processor only when nothing else wants it.
func (t Tree) Demote() {
	own, _ := unix.Getsid(0)
	for _, p := range t.Processes {
		for _, thread := range p.Threads {
			_ = unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0) // it may have ended
		}
		// Outside a cgroup, the kernel gives each session the same share, whatever its processes' priority.
		session, err := unix.Getsid(p.PID)
		if err != nil || session == own {
			continue
		}
		if group, _ := os.ReadFile(proc(p.PID, "autogroup")); !bytes.HasSuffix(group, []byte("nice 19\n")) {
			_ = os.WriteFile(proc(p.PID, "autogroup"), []byte("19"), 0) // it takes ten of these a second, so the next look goes on
		}
	}
}

// Allocate gives an empty file disk space, without writing to it.
func Allocate(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }

// IsInMemory reports whether a folder is on a tmpfs, as a container's /tmp often is.
func IsInMemory(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && fs.Type == unix.TMPFS_MAGIC
}
