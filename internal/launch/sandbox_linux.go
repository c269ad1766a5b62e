package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// system is what every engine may read. Under /etc it names single entries, because the service's keys live there too.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/dev/urandom", "/dev/random", "/dev/zero", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu",
	"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
	"/etc/passwd", "/etc/group", "/etc/localtime", "/etc/os-release", "/etc/ld.so.cache", "/etc/mime.types", "/etc/gitconfig",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/crypto-policies",
	"/etc/ssh/ssh_config", "/etc/ssh/ssh_config.d", "/etc/ssh/ssh_known_hosts",
}

// CanConfine reports whether this kernel has Landlock.
func CanConfine() bool { return landlockABI() > 0 }

// GuardsSockets reports whether a confined engine is kept from the unix sockets of other processes.
func GuardsSockets() bool { return landlockABI() >= 9 }

func landlockABI() int {
	abi, _ := llsyscall.LandlockGetABIVersion() // an error means none
	return abi
}

// prepare does what holds for all of the keeper's threads, and comes before it opens anything for the engine.
func (s *Sandbox) prepare() error {
	// Should the machine run out of memory, the kernel kills a run's process, and not the worker.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // a container may forbid it
	if s.Means.Namespaces {
		if err := s.isolateFiles(); err != nil {
			return fmt.Errorf("isolate the files: %w", err)
		}
	}
	// The keeper's other threads stay outside the sandbox, so the run must not trace it or look into it.
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// enter confines the calling thread, and whatever that starts. The launcher is sent what it needs to make their sockets.
func (s *Sandbox) enter(engine string, launcher *os.File) error {
	if err := errors.Join(s.Limits.impose(), dropPrivileges()); err != nil {
		return err
	}
	if err := s.restrictFiles(engine); err != nil {
		return err
	}
	if !s.Means.Seccomp {
		return nil
	}
	listener, err := restrictCalls(s.Means)
	if err != nil {
		return fmt.Errorf("restrict system calls: %w", err)
	}
	defer unix.Close(listener)
	return unix.Sendmsg(int(launcher.Fd()), []byte{0}, unix.UnixRights(listener), nil, 0)
}

func (s *Sandbox) restrictFiles(engine string) error {
	var rules []landlock.Rule
	for _, path := range slices.Concat(system, s.Readable, []string{engine}) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RODirs(path))
		} else if err == nil {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	writable := landlock.RWDirs(s.Writable...).IgnoreIfMissing()
	if landlockABI() >= 2 { // asking for this right of ABI 1 would turn Landlock off
		writable = writable.WithRefer()
	}
	rules = append(rules, writable, landlock.RWFiles("/dev/null"))

	config := landlock.V11
	config.HandledAccessNet = 0 // Landlock knows ports but not addresses, which is of no use here
	ruleset, flags, err := config.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	if ruleset < 0 {
		return errors.New("this kernel has no Landlock")
	}
	return llsyscall.LandlockRestrictSelf(ruleset, flags)
}
