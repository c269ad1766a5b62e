package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A run is a shell script that stands in for an engine. The test's binary is its launcher, as it imports this package.
type run struct {
	t       *testing.T
	dir     string
	control *Control
	sandbox Sandbox
	command *exec.Cmd
	output  bytes.Buffer
}

var allMeans = Means{Namespaces: true, Seccomp: true}

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "dial" {
		fmt.Println(dial(os.Args[2], os.Args[3]))
		return
	}
	os.Exit(m.Run())
}

func newRun(t *testing.T, means Means) *run {
	r := &run{t: t, dir: t.TempDir()}
	r.sandbox = Sandbox{Means: means, Writable: []string{r.dir}, Readable: []string{self(t)}}
	return r
}

func self(t *testing.T) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *run) start(script string) {
	path := r.t.TempDir()
	root, err := os.OpenRoot(path)
	must(r.t, err)
	r.control, err = NewControl(root)
	must(r.t, err)
	must(r.t, r.control.Renew(time.Now().Add(time.Minute), time.Now().Add(time.Minute)))
	must(r.t, r.control.Set(Spec{Engine: "/bin/sh", Dir: r.dir, Sandbox: &r.sandbox}, []string{"PATH=/usr/bin:/bin"}))
	r.command = exec.Command(self(r.t), "-c", script)
	r.command.Env = []string{controlVar + "=" + path}
	r.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	r.output.Reset()
	r.command.Stdout = &r.output
	r.command.Stderr = &r.output
	must(r.t, r.command.Start())
}

func (r *run) wait() Report {
	_ = r.command.Wait() // the report has more
	report, err := r.control.Finish()
	must(r.t, err)
	return report
}

func (r *run) can(script string) bool {
	r.start(script)
	return r.wait().ExitCode == 0
}

func TestThisMachineHasAllMeans(t *testing.T) {
	if got := FindMeans(); got != allMeans {
		t.Fatalf("found %+v", got)
	}
}

func TestRunChangesNoFileOutsideItsFolders(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "provider")
	for _, change := range []string{"chmod 700", "touch -c -d 2001-01-01", "chgrp " + strconv.Itoa(os.Getegid())} {
		must(t, os.WriteFile(outside, nil, 0o600))
		for _, means := range []Means{{}, allMeans} { // without namespaces, each attempt is shown to work
			r := newRun(t, means)
			r.sandbox.Readable = append(r.sandbox.Readable, outside)
			if got := r.can(change + " " + outside); got == means.Namespaces {
				t.Errorf("%s with %+v: worked is %v: %s", change, means, got, &r.output)
			}
			if !r.can("touch own && " + change + " own") {
				t.Errorf("%s of its own file with %+v: %s", change, means, &r.output)
			}
		}
	}
}

func TestRunChangesNoOtherProcess(t *testing.T) {
	worker := exec.Command("sleep", "60")
	worker.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, worker.Start())
	defer worker.Wait()         //nolint:errcheck // it is killed
	defer worker.Process.Kill() //nolint:errcheck // as above
	for _, change := range []string{"prlimit --nofile=9 --pid", "renice -n 19 -p", "ionice -c 3 -p", "chrt --idle -p 0", "taskset -p 1"} {
		for _, means := range []Means{{Seccomp: true}, {Namespaces: true}} {
			if r := newRun(t, means); r.can(change + " " + strconv.Itoa(worker.Process.Pid)) {
				t.Errorf("%s worked with %+v", change, means)
			}
		}
		if r := newRun(t, allMeans); !r.can(change + " $$") {
			t.Errorf("%s of itself: %s", change, &r.output)
		}
	}
	r := newRun(t, Means{Seccomp: true})
	if !r.can(`ulimit -n 99 && [ "$(nice)" = 10 ] && [ "$(nice -n -10 nice)" = 10 ] && nice -n 1 true`) {
		t.Errorf("its own limits and priority: %s", &r.output)
	}
}

func TestRunCannotLookIntoItsKeeper(t *testing.T) {
	r := newRun(t, allMeans)
	if !r.can("cat /proc/$$/status") || r.can("cat /proc/1/environ") || r.can("ls /proc/1/fd/3/") || r.can("kill -0 1") {
		t.Fatal(&r.output)
	}
}

func TestNoDescendantOutlivesAKilledLauncher(t *testing.T) {
	for _, means := range []Means{{}, allMeans} {
		r := newRun(t, means)
		pipe := filepath.Join(r.dir, "pipe")
		must(t, unix.Mkfifo(pipe, 0o600))
		r.start("(setsid sleep 600 > pipe &); sleep 600")
		held, err := os.Open(pipe) // returns once the detached process has it, and ends when that does
		must(t, err)
		must(t, r.command.Process.Kill())
		must(t, held.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err = io.ReadAll(held)
		must(t, errors.Join(err, held.Close()))
		if report := r.wait(); !report.Killed {
			t.Errorf("with %+v, the report is %+v", means, report)
		}
	}
}

func TestEngineIsInterruptedOnceAndItsEndIsReported(t *testing.T) {
	r := newRun(t, allMeans)
	must(t, unix.Mkfifo(filepath.Join(r.dir, "pipe"), 0o600))
	r.start(`trap 'echo interrupted; exit 3' INT; echo > pipe; while :; do sleep 0.01; done`)
	_, err := os.ReadFile(filepath.Join(r.dir, "pipe"))
	must(t, err)
	must(t, r.control.Stop(time.Minute))
	if report := r.wait(); !report.Interrupted || report.Killed || report.ExitCode != 3 || r.output.String() != "interrupted\n" {
		t.Errorf("%+v: %s", report, &r.output)
	}
	r.start("kill -9 $$")
	if report := r.wait(); report.Interrupted || !report.Killed {
		t.Errorf("of an engine that is killed: %+v", report)
	}
}

// dial reports whether a connection is made. Fast Open makes one without a call to connect.
func dial(how, address string) string {
	if how != "fast-open" {
		_, err := net.DialTimeout(how, address, time.Minute)
		return fmt.Sprint(err)
	}
	to := netip.MustParseAddrPort(address)
	family := unix.AF_INET6
	var destination unix.Sockaddr = &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
	if to.Addr().Is4() {
		family = unix.AF_INET
		destination = &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	socket, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return err.Error()
	}
	_ = unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)
	_ = unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Usec: 200_000})
	return fmt.Sprint(unix.Sendto(socket, []byte("a"), unix.MSG_FASTOPEN, destination))
}

func TestRunReachesNoForbiddenAddress(t *testing.T) {
	listen := func() uint16 {
		listener, err := net.Listen("tcp", ":0")
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener.Addr().(*net.TCPAddr).AddrPort().Port()
	}
	closed := listen()
	open := listen()
	r := newRun(t, allMeans)
	r.sandbox.Forbidden = []Forbidden{
		{Address: []byte{127, 0, 0, 0}, Bits: 8, Port: closed, What: "one port"},
		{Address: net.IPv6loopback, Bits: 127, Port: closed, What: "one port"},
		{Address: []byte{127, 0, 0, 9}, Bits: 32, What: "all ports"},
	}
	for _, c := range []struct {
		host    string
		port    uint16
		refusal string
	}{
		{"127.0.0.1", open, ""},
		{"::1", open, ""},
		{"127.0.0.8", open, ""},
		{"127.0.0.1", closed, "one port"},
		{"127.1.2.3", closed, "one port"},
		{"::1", closed, "one port"},
		{"::ffff:127.0.0.1", closed, "one port"},
		{"127.0.0.9", open, "all ports"},
	} {
		address := net.JoinHostPort(c.host, fmt.Sprint(c.port))
		r.start(self(t) + " dial tcp " + address + "; " + self(t) + " dial fast-open " + address)
		refused := strings.Join(r.wait().Refused, ",")
		if made := strings.Count(r.output.String(), "<nil>"); refused != c.refusal || made != map[bool]int{true: 2}[c.refusal == ""] {
			t.Errorf("%s: refused as %q: %s", address, refused, &r.output)
		}
	}
}

func TestHiddenSocketIsOutOfReach(t *testing.T) {
	r := newRun(t, allMeans)
	socket := filepath.Join(r.dir, "s")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	for _, hidden := range [][]string{nil, {socket, socket + "-absent"}} {
		r.sandbox.Hidden = hidden
		if isThere := r.can("test -S " + socket); isThere != (hidden == nil) {
			t.Errorf("hiding %v: %s", hidden, &r.output)
		}
	}
}

func TestAllPortsLeaveDNSOpen(t *testing.T) {
	f := Forbidden{Address: []byte{192, 0, 2, 0}, Bits: 24}
	if !f.covers([]byte{192, 0, 2, 7}, 80) || f.covers([]byte{192, 0, 2, 7}, 53) || f.covers([]byte{192, 0, 3, 7}, 80) {
		t.Fatal("the range is wrong")
	}
}

func TestOutputHasLimits(t *testing.T) {
	var lines, total bytes.Buffer
	writers := io.MultiWriter(&lineLimit{to: &lines, limit: 3}, &totalLimit{to: &total, room: 7})
	for _, chunk := range []string{"a\nbb", "bb", "bb", "bb\ncc", "\n"} {
		_, err := io.WriteString(writers, chunk)
		must(t, err)
	}
	if lines.String() != "a\nbbbb\ncc\n" || total.String() != "a\nbbbbb" {
		t.Fatalf("%q, %q", &lines, &total)
	}
}
