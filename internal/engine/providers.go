package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/sys/unix"

	"github.com/stackyard/stackyard/internal/tree"
)

// The provider store has a folder for each package, named for its content, and a link to that
// folder for each lock file entry that the package was checked against. Both appear in one step
// and never change, so any number of runs and processes share them. A run's shared lock on the folder keeps it from being pruned.

// LinkProviders points the root module at the store. It runs no init, unless the store lacks one of the providers.
func (f *Folder) LinkProviders(ctx context.Context) error {
	providers, err := parseLock(f.lock)
	if err != nil {
		return err
	}
	if len(providers) == 0 {
		return nil
	}
	if lacking := f.holdProviders(providers); lacking != nil {
		if err := f.fetchProviders(ctx, f.lock, lacking); err != nil {
			return err
		}
		if lacking := f.holdProviders(lacking); lacking != nil {
			return fmt.Errorf("provider %s has been stored, but cannot be opened", lacking[0].Address)
		}
	}
	f.providers = providers
	links := tree.Tree{f.rootPath(lockFile): {Mode: tree.Regular, Data: formatLock(providers, false)}}
	for _, p := range providers {
		links[f.rootPath(p.dir())] = tree.File{Mode: tree.Link, Data: []byte(f.host.stored(p))}
	}
	return links.WriteTo(f.work)
}

func (h *Host) stored(p provider) string { return filepath.Join(h.providersDir(), p.key()) }

func (h *Host) has(p provider) bool {
	_, err := os.Stat(h.stored(p))
	return err == nil
}

// holdProviders keeps providers in the store for as long as the folder is open, and returns those that the store lacks.
func (f *Folder) holdProviders(providers []provider) (lacking []provider) {
	for _, p := range providers {
		held, err := f.host.hold(p)
		if err != nil {
			lacking = append(lacking, p)
			continue
		}
		f.held = append(f.held, held)
	}
	return lacking
}

// fetchProviders has the engine install providers for a module that needs them and does nothing else.
// The engine checks each against the lock file.
func (f *Folder) fetchProviders(ctx context.Context, lock []byte, providers []provider) error {
	const dir = "fetch"
	select {
	case f.host.installing <- struct{}{}:
		defer func() { <-f.host.installing }()
	case <-ctx.Done():
		return &Error{Interrupted: true}
	}
	providers = slices.DeleteFunc(slices.Clone(providers), f.host.has)
	if len(providers) == 0 {
		return nil
	}
	var needs strings.Builder
	for i, p := range providers {
		fmt.Fprintf(&needs, "    p%d = { source = %q, version = %q }\n", i, p.Address, p.Version)
	}
	scratch := tree.Tree{
		path.Join(dir, "main.tf"): {Mode: tree.Regular, Data: []byte("terraform {\n  required_providers {\n" + needs.String() + "  }\n}\n")},
		path.Join(dir, lockFile):  {Mode: tree.Regular, Data: lock},
	}
	if err := scratch.WriteTo(f.work); err != nil {
		return err
	}
	verified, err := f.init(ctx, dir)
	if err != nil {
		return err
	}
	if err := f.storeProviders(dir, providers, verified); err != nil {
		return err
	}
	return f.work.RemoveAll(dir)
}

// init runs the engine's init in dir, and returns the lock file that results.
func (f *Folder) init(ctx context.Context, dir string) ([]byte, error) {
	if err := f.runInit(ctx, dir); err != nil {
		return nil, err
	}
	lock, err := tree.ReadFile(f.work, path.Join(dir, lockFile), 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // no providers
	}
	return lock, err
}

// storeProviders copies into the store the providers that an init in dir installed.
// Lock is the file that this init left: the engine adds to it the hash of each package that it accepts.
func (f *Folder) storeProviders(dir string, providers []provider, lock []byte) error {
	verified, err := parseLock(lock)
	if err != nil {
		return err
	}
	for _, p := range providers {
		i := slices.IndexFunc(verified, func(v provider) bool { return v.dir() == p.dir() })
		if i < 0 {
			return fmt.Errorf("store provider %s: the engine did not install version %s", p.Address, p.Version)
		}
		if !f.host.has(p) {
			if err := f.host.store(p, f.abs(dir, p.dir()), verified[i].Hashes); err != nil {
				return fmt.Errorf("store provider %s: %w", p.Address, err)
			}
		}
	}
	return nil
}

func (h *Host) store(p provider, installed string, hashes []string) error {
	incoming, err := os.MkdirTemp(h.providersDir(), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(incoming)
	if err := os.CopyFS(incoming, os.DirFS(installed)); err != nil {
		return err
	}
	hash, err := dirhash.HashDir(incoming, "", dirhash.Hash1)
	if err != nil {
		return err
	}
	if !slices.Contains(hashes, hash) {
		return fmt.Errorf("its hash %s is not in the lock file", hash)
	}
	if err := freeze(incoming); err != nil {
		return err
	}
	content := fmt.Sprintf("%x", sha256.Sum256([]byte(hash)))
	if err := os.Rename(incoming, filepath.Join(h.providersDir(), content)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Symlink(content, h.stored(p)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return touch(h.stored(p))
}

// freeze makes a package's files read-only and durable. Nothing checks them again, so a power cut must not leave one short.
func freeze(dir string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NOFOLLOW, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Chmod(0o555), file.Sync(), file.Close())
	})
}
