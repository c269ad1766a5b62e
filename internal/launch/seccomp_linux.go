package launch

import (
	"unsafe"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func failWith(errno unix.Errno) seccomp.Action { return seccomp.ActionErrno | seccomp.Action(errno) }

// unless is a rule for a call in which none of these arguments has its value. Arguments count from 0.
func unless(action seccomp.Action, name string, values map[uint32]uint64) seccomp.SyscallGroup {
	rule := seccomp.NameWithConditions{Name: name}
	for argument, value := range values {
		rule.Conditions = append(rule.Conditions, seccomp.Condition{Argument: argument, Operation: seccomp.NotEqual, Value: value})
	}
	return seccomp.SyscallGroup{Action: action, NamesWithCondtions: []seccomp.NameWithConditions{rule}}
}

func callRules(means Means) []seccomp.SyscallGroup {
	rules := []seccomp.SyscallGroup{
		unless(seccomp.ActionUserNotify, "socket", map[uint32]uint64{0: unix.AF_UNIX}),
		{Action: seccomp.ActionUserNotify, Names: []string{"connect"}},
		// io_uring makes sockets past this filter, and System V's objects take memory that outlives a run.
		{Action: failWith(unix.ENOSYS), Names: []string{"io_uring_setup", "shmget", "shmat", "shmctl", "msgget", "semget"}},
		// It could fill a disk before the worker has looked. The C library writes zeros instead.
		{Action: failWith(unix.EOPNOTSUPP), Names: []string{"fallocate"}},
	}
	if means.Namespaces {
		return rules
	}
	// The run can name the worker, so it may change the limits and priority of the calling process alone.
	const ioprioWhoProcess = 1
	refuse := failWith(unix.EPERM)
	rules = append(rules,
		unless(refuse, "prlimit64", map[uint32]uint64{0: 0, 2: 0}),
		unless(refuse, "setpriority", map[uint32]uint64{0: unix.PRIO_PROCESS}),
		unless(refuse, "setpriority", map[uint32]uint64{1: 0}),
		unless(refuse, "ioprio_set", map[uint32]uint64{0: ioprioWhoProcess}),
		unless(refuse, "ioprio_set", map[uint32]uint64{1: 0}),
	)
	for _, name := range []string{"sched_setscheduler", "sched_setparam", "sched_setattr", "sched_setaffinity"} {
		rules = append(rules, unless(refuse, name, map[uint32]uint64{0: 0}))
	}
	return rules
}

func callFilter(means Means) ([]bpf.Instruction, error) {
	native, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	// The library would allow all calls of another architecture, such as a 32-bit program's.
	const archOffset = 4
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.ID), SkipTrue: 1},
		bpf.RetConstant{Val: uint32(failWith(unix.ENOSYS))},
	}
	// After a condition that fails, the library takes the argument for the call's number. So each rule is assembled alone,
	// and goes on to the next in place of its last instruction, which would allow the call.
	for _, rule := range callRules(means) {
		policy := seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{rule}}
		instructions, err := policy.Assemble()
		if err != nil {
			return nil, err
		}
		program = append(program, instructions[:len(instructions)-1]...)
	}
	return append(program, bpf.RetConstant{Val: uint32(seccomp.ActionAllow)}), nil
}

// restrictCalls filters the calling thread's system calls, and returns the listener on which some of them wait for an answer.
func restrictCalls(means Means) (int, error) {
	instructions, err := callFilter(means)
	if err != nil {
		return 0, err
	}
	program, err := forKernel(instructions)
	if err != nil {
		return 0, err
	}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
		return listener, errno
	}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	listener, errno := install(flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL { // before Linux 5.19, a signal makes the call begin again
		listener, errno = install(flags)
	}
	if errno != 0 {
		return 0, errno
	}
	return int(listener), nil
}

func forKernel(instructions []bpf.Instruction) (*unix.SockFprog, error) {
	raw, err := bpf.Assemble(instructions)
	if err != nil {
		return nil, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}, nil
}

// A call is a system call that waits for the launcher: the kernel's seccomp_notif.
type call struct {
	id     uint64
	pid    uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

func ioctl[T any](listener int, request uint, argument *T) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), uintptr(request), uintptr(unsafe.Pointer(argument)))
	if errno != 0 {
		return errno
	}
	return nil
}

// answer fails a call with errno, or if that is 0 lets the kernel do it.
func answer(listener int, c call, errno unix.Errno) {
	response := struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: c.id, errno: -int32(errno)}
	if errno == 0 {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &response) // the caller may be gone
}

// handOver ends a call with a copy of fd as its result.
func handOver(listener int, c call, fd int, fdFlags uint32) error {
	request := struct {
		id                         uint64
		flags, source, _, newFlags uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), newFlags: fdFlags}
	return ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request)
}
