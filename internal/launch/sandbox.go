package launch

import (
	"encoding/binary"
	"math"
	"os"
)

// A Sandbox lists what an engine may reach besides the system's programs and libraries.
type Sandbox struct {
	Readable []string `json:"readable"`
	Writable []string `json:"writable"`
	Limits   Limits   `json:"limits"`
	Means    Means    `json:"means"`

	// SharedMemory is a folder of the run's own that it sees as /dev/shm. That needs namespaces.
	SharedMemory string `json:"shared_memory"`

	Hidden    []string    `json:"hidden"`    // unix sockets, which older Landlock does not guard; needs namespaces
	Forbidden []Forbidden `json:"forbidden"` // needs seccomp

	control string // the folder
}

// Limits bound a run. 0 is no limit.
type Limits struct {
	Processes uint64 `json:"processes"` // and threads
	FileSize  uint64 `json:"file_size"` // in bytes
	Memory    uint64 `json:"memory"`    // in bytes
}

// Means are what the kernel offers beside Landlock. A container's runtime may withhold either.
type Means struct {
	// Namespaces hide all other processes from a run, end its own with the keeper, and make all but its folders read-only.
	Namespaces bool `json:"namespaces"`

	// Seccomp hands a run's sockets to the launcher, which keeps them from forbidden addresses.
	Seccomp bool `json:"seccomp"`
}

// Forbidden are addresses that a run may not reach.
type Forbidden struct {
	Address []byte `json:"address"` // 4 or 16 bytes
	Bits    int    `json:"bits"`    // of the address that count
	Port    uint16 `json:"port"`    // 0 for all but that of DNS, which some clouds serve at their metadata address
	What    string `json:"what"`    // is there, as in "the service's database"
}

const dnsPort = 53

func (f Forbidden) covers(address []byte, port uint16) bool {
	isPort := port == f.Port || f.Port == 0 && port != dnsPort
	if !isPort || len(address) != len(f.Address) {
		return false
	}
	for bit := 0; bit < f.Bits; bit += 32 {
		mask, value := f.word(bit)
		if binary.BigEndian.Uint32(address[bit/8:])&mask != value {
			return false
		}
	}
	return true
}

// word returns which of the address's 32 bits from this one on count, and what those are.
func (f Forbidden) word(bit int) (mask, value uint32) {
	mask = math.MaxUint32 << max(0, bit+32-f.Bits)
	return mask, binary.BigEndian.Uint32(f.Address[bit/8:]) & mask
}

// The probes.
const (
	probeNamespaces = "namespaces"
	probeSeccomp    = "seccomp"
)

// FindMeans tries each means in a process of its own.
func FindMeans() Means {
	return Means{
		Namespaces: probe(probeNamespaces, Means{Namespaces: true}),
		Seccomp:    probe(probeSeccomp, Means{}),
	}
}

func probe(name string, with Means) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	process, err := os.StartProcess(self, []string{self}, &os.ProcAttr{
		Env:   []string{probeVar + "=" + name},
		Files: []*os.File{nil, nil, nil},
		Sys:   keeperAttributes(with),
	})
	if err != nil {
		return false
	}
	end, err := process.Wait()
	return err == nil && end.Success()
}
