package launch

import (
	"errors"

	"golang.org/x/sys/unix"
)

// impose lowers the process's limits for good. Its children inherit them.
func (l Limits) impose() error {
	errs := []error{unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})} // a core file would hold secrets
	// Not RLIMIT_AS for memory: Go programs reserve far more addresses than they use.
	for resource, limit := range map[int]uint64{unix.RLIMIT_NPROC: l.Processes, unix.RLIMIT_FSIZE: l.FileSize, unix.RLIMIT_DATA: l.Memory} {
		var current unix.Rlimit
		if errs = append(errs, unix.Getrlimit(resource, &current)); limit > 0 {
			errs = append(errs, unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit, current.Cur), Max: min(limit, current.Max)}))
		}
	}
	return errors.Join(errs...)
}

// dropPrivileges takes all capabilities from the calling thread, and any way to gain some.
// With them, a run under root could raise its limits, or make a device file and read the disk.
func dropPrivileges() error {
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
