package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/usage"
)

const (
	schemaCacheSize = 256 << 20

	// A package that has just been stored is about to be used.
	justStored = time.Minute
	// What has been half copied or half removed for this long is from a process that has died.
	abandoned = time.Hour
)

// hold keeps a package in the store until release, and counts as a use of it. It fails with [fs.ErrNotExist] if the store lacks it.
func (h *Host) hold(p provider) (*os.File, error) {
	dir, err := os.Open(h.stored(p))
	if err != nil {
		return nil, err
	}
	err = unix.Flock(int(dir.Fd()), unix.LOCK_SH)
	if err == nil {
		err = touch(h.stored(p)) // fails if it was pruned while this waited
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func release(held *os.File) {
	_ = touch(held.Name()) // or it is pruned early
	held.Close()
}

func touch(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

// Prune removes the providers and schemas that were used longest ago, until the rest fit their sizes.
// A provider that a run holds stays, whatever its size.
func (h *Host) Prune() error {
	if err := errors.Join(h.schemas.Prune(schemaCacheSize), h.pruneStore()); err != nil {
		return fmt.Errorf("prune the providers: %w", err)
	}
	return nil
}

func (h *Host) pruneStore() error {
	packages, err := h.storedPackages()
	if err != nil {
		return err
	}
	slices.SortFunc(packages, func(a, b fs.FileInfo) int { return cmp.Compare(a.ModTime().UnixNano(), b.ModTime().UnixNano()) })
	sizes := map[string]uint64{}
	var total uint64
	for _, stored := range packages {
		sizes[stored.Name()] = usage.FolderSize(filepath.Join(h.providersDir(), stored.Name()))
		total += sizes[stored.Name()]
	}
	for _, stored := range packages {
		if !passes(total, h.config.ProviderStoreSize) || time.Since(stored.ModTime()) < justStored {
			break
		}
		err := h.removePackage(stored.Name())
		if errors.Is(err, unix.EWOULDBLOCK) {
			continue
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // another process may be pruning too
			return err
		}
		total -= sizes[stored.Name()]
	}
	return nil
}

// storedPackages also clears away what a dead process has left.
func (h *Host) storedPackages() (packages []fs.FileInfo, err error) {
	entries, err := os.ReadDir(h.providersDir())
	for _, entry := range entries {
		info, infoErr := entry.Info()
		switch {
		case infoErr != nil, !info.IsDir(): // gone, or a link
		case !strings.HasPrefix(info.Name(), "."):
			packages = append(packages, info)
		case time.Since(info.ModTime()) > abandoned:
			err = errors.Join(err, os.RemoveAll(filepath.Join(h.providersDir(), info.Name())))
		}
	}
	return packages, err
}

// removePackage fails with EWOULDBLOCK if a run holds the package. No run ever sees a part of one.
func (h *Host) removePackage(name string) error {
	store, err := os.OpenRoot(h.providersDir())
	if err != nil {
		return err
	}
	defer store.Close()
	dir, err := store.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return err
	}
	links, err := fs.Glob(store.FS(), "lock-*")
	if err != nil {
		return err
	}
	for _, link := range links {
		target, _ := store.Readlink(link) // one that has gone leads nowhere
		if target == name {
			err = errors.Join(err, store.Remove(link))
		}
	}
	if err != nil {
		return err
	}
	doomed := fmt.Sprintf(".old-%s-%d", name, time.Now().UnixNano())
	if err := store.Rename(name, doomed); err != nil {
		return err
	}
	return store.RemoveAll(doomed)
}
