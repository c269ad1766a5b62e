package launch

import (
	"errors"

	"golang.org/x/sys/unix"
)

// niceness leaves the worker nine tenths of a processor that it shares with a run.
const niceness = 10

// impose lowers the process's limits, and the calling thread's priority, for good. Its children inherit them.
func (l Limits) impose() error {
	// No core file, which would hold secrets, and no way back to a higher priority.
	limits := map[int]uint64{unix.RLIMIT_CORE: 0, unix.RLIMIT_NICE: 0, unix.RLIMIT_RTPRIO: 0}
	// Not RLIMIT_AS for memory: Go programs reserve far more addresses than they use.
	for resource, limit := range map[int]uint64{unix.RLIMIT_NPROC: l.Processes, unix.RLIMIT_FSIZE: l.FileSize, unix.RLIMIT_DATA: l.Memory} {
		if limit > 0 {
			limits[resource] = limit
		}
	}
	for resource, limit := range limits {
		var current unix.Rlimit
		if err := unix.Getrlimit(resource, &current); err != nil {
			return err
		}
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit, current.Cur), Max: min(limit, current.Max)}); err != nil {
			return err
		}
	}
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, niceness) // it fails if the worker is nicer still
	return nil
}

// dropPrivileges takes all capabilities from the calling thread, and any way to gain some.
// With them, a run under root could raise its limits, or make a device file and read the disk.
func dropPrivileges() error {
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
