package localpg

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// A home is the folder that Postgres keeps its data in, with the programs and the account to run there.
//
// Postgres refuses to run as root, and another account may not be able to reach a folder of root's,
// such as one under /root. So root hands it the folder already open, and it goes by way of /proc.
type home struct {
	dir     *os.File
	bin     string
	account *syscall.Credential // nil unless this is root
}

func openHome(dir string) (h home, err error) {
	if h.bin, err = Programs(); err != nil {
		return h, err
	}
	if os.Geteuid() == 0 {
		if h.account, err = unprivileged(); err != nil {
			return h, err
		}
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), h.give(dir)); err != nil {
		return h, err
	}
	h.dir, err = os.Open(dir)
	return h, err
}

// Programs returns the folder with Postgres's programs: from PATH, or from where packages put them.
func Programs() (string, error) {
	found, _ := exec.LookPath("initdb")
	candidates := []string{found}
	for _, pattern := range []string{"/usr/lib/postgresql/??/bin", "/usr/pgsql-??/bin", "/opt/homebrew/opt/postgresql@??/bin", "/usr/local/opt/postgresql@??/bin"} {
		matches, _ := filepath.Glob(pattern + "/initdb")
		slices.Reverse(matches) // newest first
		candidates = append(candidates, matches...)
	}
	for _, initdb := range candidates {
		if resolved, err := filepath.EvalSymlinks(initdb); initdb != "" && err == nil {
			return filepath.Dir(resolved), nil
		}
	}
	return "", errors.New("initdb is not installed: install Postgres 15 or later, or run `make dev`, which does")
}

func unprivileged() (*syscall.Credential, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("find an account other than root: %w", err)
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// give makes a file Postgres's own.
func (h home) give(name string) error {
	if h.account == nil {
		return nil
	}
	return os.Chown(name, int(h.account.Uid), int(h.account.Gid))
}

// path returns how Postgres names something in its folder.
func (h home) path(name string) string {
	if h.account == nil {
		return filepath.Join(h.dir.Name(), name)
	}
	return "/proc/self/fd/3/" + name
}

func (h home) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(h.bin, program), args...)
	command.Dir, command.Env, command.ExtraFiles = "/", []string{"LC_ALL=C", "PATH=/usr/bin:/bin"}, []*os.File{h.dir}
	// In a group of its own, Ctrl-C does not stop it before its users have finished.
	command.SysProcAttr = &syscall.SysProcAttr{Credential: h.account, Setpgid: true}
	stopWithParent(command.SysProcAttr)
	return command
}
