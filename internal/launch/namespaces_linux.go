package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// keeperAttributes gives the keeper its namespaces. Within them it is the same user, and may mount.
func keeperAttributes(means Means) *syscall.SysProcAttr {
	if !means.Namespaces {
		return nil
	}
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
		Pdeathsig:   syscall.SIGKILL,
	}
}

// isolateFiles makes every mount read-only but for the writable folders. Landlock guards no file's mode, owner or times.
func (s *Sandbox) isolateFiles() error {
	// A container that masks parts of /proc allows no other. The run then cannot read it.
	if unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "") == nil {
		s.Readable = append(s.Readable, "/proc")
		s.Hidden = append(s.Hidden, "/proc/cmdline")
	}
	for _, path := range s.Hidden {
		if err := unix.Mount(os.DevNull, path, "", unix.MS_BIND, ""); err != nil && !isAbsent(err) {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	if err := s.ownSSHConfig(); err != nil {
		return err
	}
	s.ownSharedMemory()
	writable := map[string]int{}
	for _, path := range s.Writable {
		clone, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if isAbsent(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("keep %s writable: %w", path, err)
		}
		defer unix.Close(clone)
		writable[path] = clone
	}
	readOnly := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &readOnly); err != nil {
		return err
	}
	for path, clone := range writable {
		if err := unix.MoveMount(clone, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS); err != nil {
			return fmt.Errorf("keep %s writable: %w", path, err)
		}
	}
	return nil
}

// ownSharedMemory follows no link, which an earlier command of the run could have put in the folder's place.
func (s *Sandbox) ownSharedMemory() {
	const usualPlace = "/dev/shm"
	flags := uint(unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_SYMLINK_NOFOLLOW)
	clone, err := unix.OpenTree(unix.AT_FDCWD, s.SharedMemory, flags)
	if err != nil {
		return // the run has none
	}
	defer unix.Close(clone)
	for _, path := range slices.Concat(s.Writable, s.Readable) {
		if strings.HasPrefix(path+"/", usualPlace+"/") { // which the mount would hide
			return
		}
	}
	if unix.MoveMount(clone, "", unix.AT_FDCWD, usualPlace, unix.MOVE_MOUNT_F_EMPTY_PATH) == nil {
		s.Writable = append(s.Writable, usualPlace)
	}
}

func isAbsent(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) }

// ownSSHConfig puts copies over the files that ssh's configuration includes. Root's files are nobody's in the namespace,
// and ssh refuses to include those.
func (s *Sandbox) ownSSHConfig() error {
	const folder = "/etc/ssh/ssh_config.d/"
	if os.Geteuid() == 0 || s.control == "" {
		return nil
	}
	included := []string{"/etc/crypto-policies/back-ends/openssh.config"}
	entries, _ := os.ReadDir(folder) // many systems have none
	for _, entry := range entries {
		included = append(included, folder+entry.Name())
	}
	for i, path := range included {
		content, err := os.ReadFile(path)
		if err != nil {
			continue // nor can ssh read it
		}
		own := fmt.Sprint(s.control, "/ssh-", i)
		if err := os.WriteFile(own, content, 0o600); err != nil {
			return err
		}
		if err := unix.Mount(own, path, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("copy %s: %w", path, err)
		}
	}
	return nil
}

// answerProbe does with one means what a keeper would.
func answerProbe(name string) error {
	if name == probeNamespaces {
		if os.Getpid() != 1 {
			return errors.New("this process has no namespaces of its own")
		}
		return (&Sandbox{Writable: []string{"/"}}).isolateFiles()
	}
	if err := dropPrivileges(); err != nil {
		return err
	}
	listener, err := restrictCalls(Means{})
	if err != nil {
		return err
	}
	// A kernel that can hand a socket over in one step, which 5.14 can, misses only the call to answer.
	if err := handOver(listener, call{}, listener, 0); !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("hand a socket over: %w", err)
	}
	return nil
}
