package engine

import (
	"path"

	"github.com/stackyard/stackyard/internal/tree"
	"github.com/stackyard/stackyard/internal/usage"
)

const (
	reserveFile = "reserve" // beside the work folder, and so out of the run's reach
	erroredFile = "errored.tfstate"
)

// reserveRoom sets disk space aside for the state that an apply will write. It is given up when the disk is full.
func (f *Folder) reserveRoom() {
	size := int64(8 << 20)
	if info, err := f.StatState(); err == nil {
		size += 2 * info.Size() // an engine also writes a backup
	}
	if info, err := f.work.Stat(f.rootPath(planFile)); err == nil {
		size += 10 * info.Size() // which is compressed
	}
	file, err := f.root.Create(reserveFile)
	if err != nil {
		return // RescuedState is the last resort
	}
	defer file.Close()
	_ = usage.Allocate(file, size) // as above
}

func (f *Folder) releaseRoom() { _ = f.root.Remove(reserveFile) } // it may be gone

// keepRoom waits for a second look at a full disk, by when whatever has filled it has mostly failed.
func (r *reading) keepRoom(free uint64) {
	isFull := free < 1<<20
	if isFull && r.wasFull {
		r.folder.releaseRoom()
	}
	r.wasFull = isFull
}

// RescuedState returns what an engine has done with a state that it could not write to its file: it tries another file,
// and then prints it. Most often there is none.
func (f *Folder) RescuedState() []byte {
	if f.dumpedState != nil {
		return f.dumpedState
	}
	if f.label.Root == "" {
		return nil
	}
	file, _ := tree.ReadFile(f.work, path.Join(f.label.Root, erroredFile), maxState)
	return file
}
