package engine

import (
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stackyard/stackyard/internal/launch"
	"github.com/stackyard/stackyard/internal/usage"
)

// Limits bound runs. 0 is no limit.
type Limits struct {
	launch.Limits // of each run

	Disk        uint64 // in bytes, of each run
	TotalMemory uint64 // of this process and all its runs together
	MinFreeDisk uint64 // in the data folder
}

// A Fence is what runs may not connect to.
type Fence struct {
	Addresses []launch.Forbidden
	Sockets   []string
}

// Forbid adds a range of addresses. Port 0 is every port but that of DNS.
func (f *Fence) Forbid(addresses netip.Prefix, port uint16, what string) {
	f.Addresses = append(f.Addresses, launch.Forbidden{Address: addresses.Addr().AsSlice(), Bits: addresses.Bits(), Port: port, What: what})
}

// sandbox returns nil if the sandbox is off.
func (f *Folder) sandbox(c command) *launch.Sandbox {
	config := f.host.config
	sandbox := f.host.sandbox(f.abs(), f.label.Temp)
	if sandbox == nil {
		return nil
	}
	sandbox.Writable = append(sandbox.Writable, config.Writable...)
	sandbox.SharedMemory = filepath.Join(f.label.Temp, sharedMemoryDir)
	for _, p := range f.providers { // and no other, which may be another tenant's private one
		sandbox.Readable = append(sandbox.Readable, f.host.stored(p))
	}
	if c.route != nil {
		f.host.allowFetching(sandbox, c.route)
	}
	if c.hasProxy {
		sandbox.Readable = append(sandbox.Readable, f.host.launcher, filepath.Join(f.path, proxyFile))
	}
	return sandbox
}

// sandbox returns what all sandboxes have in common, or nil if the sandbox is off.
func (h *Host) sandbox(writable ...string) *launch.Sandbox {
	config := h.config
	if !config.Sandbox {
		return nil
	}
	sandbox := &launch.Sandbox{
		Readable: slices.Concat(config.Readable, toolSettings()),
		Writable: writable,
		Limits:   config.Limits.Limits,
		Means:    h.means,
	}
	if config.Fence != nil {
		fence := config.Fence()
		sandbox.Forbidden = fence.Addresses
		sandbox.Hidden = fence.Sockets
	}
	return sandbox
}

func (h *Host) allowFetching(sandbox *launch.Sandbox, route *Route) {
	sandbox.Readable = append(sandbox.Readable, h.launcher) // which git may start as ssh
	if h.config.Mirror != "" {
		sandbox.Readable = append(sandbox.Readable, withLinks(h.config.Mirror)...)
	}
	fence := Fence{Addresses: slices.Clone(sandbox.Forbidden)}
	for _, addresses := range route.Forbidden {
		fence.Forbid(addresses, 0, "loopback and link-local addresses, unless the operator has allowed them with --allow-addresses")
	}
	sandbox.Forbidden = fence.Addresses
}

// toolSettings returns the parts of /etc that interpreters do not start without, and that hold no secret.
var toolSettings = sync.OnceValue(func() (paths []string) {
	for _, pattern := range []string{"python3*", "perl", "java*", "terminfo", "magic*", "*-release", "debian_version", "timezone"} {
		found, _ := filepath.Glob("/etc/" + pattern) // the patterns are valid
		paths = append(paths, found...)
	}
	return paths
})

// withLinks returns dir and the links within it, whose targets the sandbox would not otherwise include.
func withLinks(dir string) []string {
	paths := []string{dir}
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			paths = append(paths, path)
		}
		return nil // the engine reports what it cannot read
	})
	return paths
}

// A Guard is one thing that the sandbox does where the kernel allows it. Guards are part of the API.
type Guard string

// The guards.
const (
	GuardFiles     Guard = "files"
	GuardFileModes Guard = "file_modes"
	GuardProcesses Guard = "processes"
	GuardSockets   Guard = "unix_sockets"
	GuardResources Guard = "resources"
	GuardDatabase  Guard = "database"
	GuardMetadata  Guard = "metadata"
)

// A Gap is a guard that a machine lacks.
type Gap struct {
	Guard  Guard
	Risk   string // what a run can do
	Remedy string
}

// Guards returns what the sandbox can do on this machine, and what it cannot.
func (h *Host) Guards() (kept []Guard, gaps []Gap) {
	const (
		namespaces = "Allow this user to make user namespaces: in a container, by its seccomp and AppArmor profiles."
		seccomp    = "Use Linux 5.14 or later, and allow the system call seccomp."
	)
	for _, guard := range []struct {
		Gap

		isKept bool
	}{
		{Gap{GuardFiles, "read all that this process can", "Turn the sandbox on."}, true},
		{Gap{GuardFileModes, "change the modes and times of this user's files", namespaces}, h.means.Namespaces},
		{Gap{GuardProcesses, "leave a process behind if its launcher and keeper are both killed", namespaces}, h.means.Namespaces},
		{Gap{GuardSockets, "use the unix sockets that this user can", "Use a kernel with Landlock ABI 9."}, launch.GuardsSockets()},
		{Gap{GuardResources, "take memory with many processes", "Use a kernel with CONFIG_PROC_CHILDREN."}, usage.CanMeasure()},
		{Gap{GuardDatabase, "reach the service's database", seccomp}, h.means.Seccomp},
		{Gap{GuardMetadata, "reach a cloud's metadata service", seccomp}, h.means.Seccomp},
	} {
		if h.config.Sandbox && guard.isKept {
			kept = append(kept, guard.Guard)
		} else {
			gaps = append(gaps, guard.Gap)
		}
	}
	return kept, gaps
}
