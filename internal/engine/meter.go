package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/usage"
)

const (
	meterEvery = 100 * time.Millisecond

	// A run with more than these gets the processors only when nothing else wants them.
	crowdOfProcesses = 32
	crowdOfThreads   = 256

	// lastChance is how long an engine that is itself past a limit has to write its state.
	lastChance = time.Second
)

// A meter holds the commands that are under way to their limits. It needs no cgroup, which most services are not given:
// and in a container's own, the kernel would kill all runs for the greed of one.
type meter struct {
	host *Host

	mu       sync.Mutex
	readings map[*Folder]*reading
	isAwake  bool
}

// A reading is what one command was last found to use.
type reading struct {
	folder *Folder
	run    usage.Tree

	keepersChildren int // the engine, and perhaps the proxy

	folderSize uint64
	inMemory   uint64 // of that, on a tmpfs
	nextWalk   time.Time
	wasFull    bool // the disk, at the last look
	strikes    int  // looks in a row that found too much memory

	stoppedAt   time.Time
	stoppedDisk uint64
}

// watch meters a folder's command until stop is called.
func (m *meter) watch(f *Folder, hasProxy bool) (stop func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readings == nil {
		m.readings = map[*Folder]*reading{}
	}
	m.readings[f] = &reading{folder: f, keepersChildren: 1}
	if hasProxy {
		m.readings[f].keepersChildren++
	}
	if !m.isAwake {
		m.isAwake = true
		go m.run()
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.readings, f)
	}
}

func (m *meter) run() {
	for range time.Tick(meterEvery) {
		readings := m.current()
		if len(readings) == 0 {
			return
		}
		free, err := m.host.FreeDisk()
		if err != nil {
			free = math.MaxUint64 // the worker reports it, and takes no more runs
		}
		for _, r := range readings {
			r.keepRoom(free)
		}
		if m.host.config.Sandbox {
			m.enforce(readings, free)
		}
	}
}

func (m *meter) current() []*reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isAwake = len(m.readings) > 0
	return slices.Collect(maps.Values(m.readings))
}

func (m *meter) enforce(readings []*reading, freeDisk uint64) {
	limits := m.host.config.Limits
	memory := usage.OwnMemory()
	for _, r := range readings {
		r.measure(freeDisk < limits.MinFreeDisk)
		memory += r.run.Memory
	}
	mostMemory := slices.MaxFunc(readings, func(a, b *reading) int { return cmp.Compare(a.run.Memory, b.run.Memory) })
	mostDisk := slices.MaxFunc(readings, func(a, b *reading) int { return cmp.Compare(a.disk(), b.disk()) })
	for _, r := range readings {
		if len(r.run.Processes) > crowdOfProcesses || r.run.Threads > crowdOfThreads {
			r.run.Demote()
		}
		overMemory := limits.judgeMemory(r.run.Memory, memory, r == mostMemory)
		overDisk := limits.judgeDisk(r.disk(), freeDisk, r == mostDisk)
		// A process that is starting another counts twice for a moment.
		r.strikes++
		if overMemory == "" {
			r.strikes = 0
		}
		switch {
		case r.strikes > 1:
			m.stop(r, overMemory)
		case passes(uint64(r.run.Threads), limits.Processes):
			m.stop(r, fmt.Sprintf("it had more than the %d processes and threads that a run may have", limits.Processes))
		case overDisk != "" && r.disk() > r.stoppedDisk:
			m.stop(r, overDisk)
		}
	}
}

func passes(used, limit uint64) bool { return limit > 0 && used > limit }

// judgeMemory says why a run must stop, or returns "".
func (l Limits) judgeMemory(own, all uint64, hasMost bool) string {
	switch {
	case passes(own, l.Memory):
		return l.overMemory()
	case passes(all, l.TotalMemory) && hasMost && own > 0:
		return fmt.Sprintf("its worker has %d MB of memory for all its runs, and this one had taken the most, %d MB", l.TotalMemory>>20, own>>20)
	default:
		return ""
	}
}

func (l Limits) overMemory() string {
	return fmt.Sprintf("it needed more than the %d MB of memory that a run may use", l.Memory>>20)
}

// judgeDisk is like judgeMemory. A run that is small beside the room that the worker keeps free is not the one that has filled the disk.
func (l Limits) judgeDisk(own, free uint64, hasMost bool) string {
	const small = 32 << 20
	switch {
	case passes(own, l.Disk):
		return fmt.Sprintf("it wrote more than the %d MB that a run may have on disk", l.Disk>>20)
	case free < l.MinFreeDisk && hasMost && own > max(l.MinFreeDisk, small):
		return fmt.Sprintf("its worker's disk was nearly full, and this run had written the most, %d MB", own>>20)
	default:
		return ""
	}
}

// measure walks a large folder less often, so that the walk takes a twentieth of the time, unless that is urgent.
func (r *reading) measure(isUrgent bool) {
	r.run = usage.Below(r.folder.control.Launcher())
	if start := time.Now(); isUrgent || start.After(r.nextWalk) {
		r.walk()
		r.nextWalk = start.Add(20 * time.Since(start))
	}
	r.run.Memory += r.inMemory
}

func (r *reading) walk() {
	r.folderSize = 0
	r.inMemory = 0
	for _, dir := range []string{r.folder.abs(), r.folder.label.Temp} {
		size := usage.FolderSize(dir)
		r.folderSize += size
		if usage.IsInMemory(dir) {
			r.inMemory += size
		}
	}
}

func (r *reading) disk() uint64 { return r.folderSize + r.run.Deleted }

// stop kills all but the keeper, the proxy and the engine, and interrupts the engine, so that it writes its state. If that is not enough, it is killed too.
func (m *meter) stop(r *reading, why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readings[r.folder] != r { // the command has ended meanwhile
		return
	}
	grace := m.host.config.StopGrace
	if r.stoppedAt.IsZero() {
		r.folder.exceeded = why
		r.stoppedAt = time.Now()
		r.stoppedDisk = r.disk() + maxState // what it may still write
	} else if time.Since(r.stoppedAt) > lastChance {
		grace = 0
	}
	r.folder.interrupt(grace)
	r.run.KillAllBut(1, r.keepersChildren)
}
