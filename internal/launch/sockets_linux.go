package launch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A socketGuard keeps a run from forbidden addresses.
//
// It makes each of the run's network sockets itself, with a locked filter that drops whatever comes from such an address.
// So no connection completes, however it is begun. Looking at a call to connect would not do, since the run can change
// the address after the look. The guard looks all the same, to refuse at once and with a reason what would otherwise time out.
type socketGuard struct {
	listener  int
	forbidden []Forbidden
	filter    *unix.SockFprog

	mu      sync.Mutex
	refused []string
}

// guardSockets answers the run's calls from now on, and returns a function that lists what has been refused.
func guardSockets(keeper *os.File, sandbox *Sandbox) (refused func() []string) {
	var g socketGuard
	if sandbox != nil && sandbox.Means.Seccomp {
		g.forbidden = sandbox.Forbidden
		go g.serve(keeper)
	}
	return func() []string {
		g.mu.Lock()
		defer g.mu.Unlock()
		return slices.Clone(g.refused)
	}
}

// serve ends with the run's last process. Should it fail before, the run gets no more sockets.
func (g *socketGuard) serve(keeper *os.File) {
	// A signal in the middle of a hand-over would leave the caller with no socket, and no error.
	runtime.LockOSThread()
	all := unix.Sigset_t{}
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil) // it fails only for another first argument

	var err error
	g.listener, err = receiveFD(keeper)
	if err != nil {
		return // the keeper has failed, and says why
	}
	defer unix.Close(g.listener)
	g.filter, err = forKernel(packetFilter(g.forbidden))
	for err == nil || errors.Is(err, unix.ENOENT) { // which is for a caller that is gone
		ready := []unix.PollFd{{Fd: int32(g.listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		err = g.answerNext()
	}
}

func receiveFD(line *os.File) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(int(line.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return 0, err
	}
	if size == 0 {
		return 0, io.EOF
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(control[:size])
	if err != nil {
		return 0, err
	}
	fds, err := unix.ParseUnixRights(&unix.SocketControlMessage{Header: header, Data: data})
	if err != nil {
		return 0, err
	}
	return fds[0], nil
}

func (g *socketGuard) answerNext() error {
	var c call
	if err := ioctl(g.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c); err != nil {
		return err
	}
	if c.number == unix.SYS_CONNECT {
		answer(g.listener, c, g.checkConnect(c))
		return nil
	}
	if err := g.makeSocket(c); err != nil {
		errno, _ := errors.AsType[unix.Errno](err)
		answer(g.listener, c, cmp.Or(errno, unix.EACCES))
	}
	return nil
}

func (g *socketGuard) makeSocket(c call) error {
	family := int(int32(c.args[0]))
	kind := int(int32(c.args[1]))
	protocol := int(int32(c.args[2]))
	if family == unix.AF_NETLINK && protocol == unix.NETLINK_ROUTE { // how programs list the machine's addresses
		answer(g.listener, c, 0)
		return nil
	}
	if family != unix.AF_INET && family != unix.AF_INET6 {
		return unix.EAFNOSUPPORT
	}
	plainKind := kind &^ (unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC)
	isPlain := slices.Contains([]int{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_ICMP, unix.IPPROTO_ICMPV6}, protocol)
	if !isPlain || plainKind != unix.SOCK_STREAM && plainKind != unix.SOCK_DGRAM { // others, such as MPTCP, may pass the filter by
		return unix.EPROTONOSUPPORT
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, g.filter); err != nil {
		return err
	}
	if err := unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1); err != nil {
		return err
	}
	return handOver(g.listener, c, socket, uint32(kind&unix.SOCK_CLOEXEC))
}

// checkConnect returns 0 for a call that may go on.
func (g *socketGuard) checkConnect(c call) unix.Errno {
	address, port := destination(c)
	i := slices.IndexFunc(g.forbidden, func(f Forbidden) bool { return f.covers(address, port) })
	if i < 0 {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if what := g.forbidden[i].What; !slices.Contains(g.refused, what) {
		g.refused = append(g.refused, what)
	}
	return unix.EACCES
}

// destination reads a call to connect. It finds no address for a unix socket, or if the caller's memory cannot be read.
func destination(c call) (address []byte, port uint16) {
	const mappedPrefix = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff" // of an IPv4 address written as IPv6
	var raw [unix.SizeofSockaddrInet6]byte
	size := min(len(raw), int(uint32(c.args[2])))
	local := unix.Iovec{Base: &raw[0]}
	local.SetLen(size)
	_, _ = unix.ProcessVMReadv(int(c.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: size}}, 0)

	port = binary.BigEndian.Uint16(raw[2:])
	switch binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_INET:
		return raw[4:8], port
	case unix.AF_INET6:
		return bytes.TrimPrefix(raw[8:24], []byte(mappedPrefix)), port
	default:
		return nil, 0
	}
}
