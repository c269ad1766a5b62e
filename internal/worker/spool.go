package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/state"
)

// A spool keeps, sealed and on disk, the states that Postgres has not taken yet.
// A file is named for its lease and serial and never changes, so processes can share the spool.
type spool struct {
	dir  string
	keys *seal.Keys
}

type spooled struct {
	name   string
	lease  runner.Lease
	serial int64
}

const spoolFolder = "spool" // in the data folder

// UnsavedStates counts the states in a data folder that Postgres has not taken yet.
func UnsavedStates(dataDir string) int {
	return len(spool{dir: filepath.Join(dataDir, spoolFolder)}.list())
}

func openSpool(dir string, keys *seal.Keys) (spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return spool{}, fmt.Errorf("set up the spool: %w", err)
	}
	return spool{dir: dir, keys: keys}, nil
}

// put returns once the state would survive a power cut, and then drops the lease's older ones.
func (s spool) put(lease runner.Lease, snapshot *state.Snapshot) error {
	name := fmt.Sprintf("%s.%s.%s.%d.%d", lease.TenantID, lease.StackID, lease.RunID, lease.Fence, snapshot.Serial())
	file, err := os.CreateTemp(s.dir, ".new-")
	if err != nil {
		return fmt.Errorf("spool the state: %w", err)
	}
	defer os.Remove(file.Name())
	_, writeErr := file.Write(s.keys.Seal(seal.At("spool", name), snapshot.File()))
	if err := errors.Join(writeErr, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("spool the state: %w", err)
	}
	if err := os.Rename(file.Name(), filepath.Join(s.dir, name)); err != nil {
		return fmt.Errorf("spool the state: %w", err)
	}
	if err := syncFolder(s.dir); err != nil {
		return fmt.Errorf("spool the state: %w", err)
	}
	s.drop(lease, snapshot.Serial())
	return nil
}

func syncFolder(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s spool) list() []spooled {
	entries, _ := os.ReadDir(s.dir) // a spool that cannot be read cannot be written, and put reports that
	var all []spooled
	for _, entry := range entries {
		e := spooled{name: entry.Name()}
		_, err := fmt.Sscan(strings.ReplaceAll(e.name, ".", " "), &e.lease.TenantID, &e.lease.StackID, &e.lease.RunID, &e.lease.Fence, &e.serial)
		if err == nil {
			all = append(all, e)
		}
	}
	return all
}

// drop removes a lease's states with a serial below the given one. One that stays is stored again, to no effect.
func (s spool) drop(lease runner.Lease, below int64) {
	for _, e := range s.list() {
		if e.lease == lease && e.serial < below {
			_ = os.Remove(filepath.Join(s.dir, e.name))
		}
	}
}

// read returns nil if another process has just stored the state.
func (s spool) read(e spooled) (*state.Snapshot, error) {
	sealed, err := os.ReadFile(filepath.Join(s.dir, e.name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := s.keys.Open(seal.At("spool", e.name), sealed)
	if err != nil {
		return nil, err
	}
	return state.Parse(file)
}
