package main

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// defaultWorkers allows two runs for each CPU, since a run mostly waits for its cloud, and one for each gigabyte, which a large provider takes.
func defaultWorkers() int32 {
	return int32(max(1, min(2*uint64(runtime.GOMAXPROCS(0)), machineMemory()>>30)))
}

// machineMemory returns the limit of this process's container or systemd unit, or else all that the machine has.
var machineMemory = sync.OnceValue(func() uint64 {
	all, _ := memlimit.FromSystem() // 0 if it is not known
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		return min(limit, cmp.Or(all, limit))
	}
	return all
})

// connections keeps the pool small, which is faster. A run uses one for moments at a time, for its log, its state and its lease.
func connections(workers int32) int32 {
	return min(32, max(8, 3*int32(runtime.GOMAXPROCS(0)))+workers/4)
}
