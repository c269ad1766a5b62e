package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/stackyard/stackyard/internal/launch"
)

// The layout of a run folder. The sandbox includes workDir alone.
const (
	labelFile = "label"
	workDir   = "work"
	moduleDir = "module" // within workDir, like the two below
	homeDir   = "home"
	varsFile  = "inputs.tfvars.json"

	sharedMemoryDir = "shm" // in the folder for temporary files; the run sees it as /dev/shm
)

// A Folder is where one worker works on one run, or prepares one version.
//
// It is reached through handles and not by path. If this worker freezes and another takes the
// path over, this one cannot touch the other's files when it wakes.
type Folder struct {
	host    *Host
	path    string
	root    *os.Root
	work    *os.Root
	control *launch.Control
	label   label
	module  Module // once loaded, without its files
	lock    []byte // its lock file, with the hashes

	openRoute func(context.Context) (Route, error) // may be nil
	providers []provider                           // once linked
	held      []*os.File                           // their folders in the store
	cache     *cacheUse                            // nil if the engine starts providers by itself

	interrupted     chan struct{} // closed once the engine has been told to stop
	noteInterrupted func()

	exceeded      string // the limit that the meter has stopped it for
	keepsDebugLog bool
	dumpedState   []byte // what the last command printed because it could not write it
}

// A label lets a later process clean up after a worker that died.
type label struct {
	Owner   json.RawMessage `json:"owner"`
	State   string          `json:"state"`   // within workDir
	Root    string          `json:"root"`    // the root module's folder, likewise
	Control string          `json:"control"` // named at random, so that a late launcher finds nothing at this path
	Temp    string          `json:"temp"`    // apart, because a provider's socket needs a short path
}

// FolderPath returns where the folder of this name is made. Naming it after the stack gives a
// module the same absolute path in every run.
func (h *Host) FolderPath(name string) string { return filepath.Join(h.runsDir(), name) }

// Open makes a folder. Owner is JSON that Orphans hands back if this process dies.
func (h *Host) Open(name string, owner json.RawMessage) (_ *Folder, err error) {
	f := &Folder{host: h, label: label{Owner: owner, Control: "control-" + rand.Text()}}
	f.interrupted = make(chan struct{})
	f.noteInterrupted = sync.OnceFunc(func() { close(f.interrupted) })
	if f.path, err = os.MkdirTemp(h.runsDir(), ".new-"); err != nil {
		return nil, fmt.Errorf("make a run folder: %w", err)
	}
	if err := f.build(h.FolderPath(name)); err != nil {
		return nil, fmt.Errorf("make a run folder: %w", errors.Join(err, f.Remove()))
	}
	return f, nil
}

func (f *Folder) build(final string) (err error) {
	if f.root, err = os.OpenRoot(f.path); err != nil {
		return err
	}
	if f.label.Temp, err = os.MkdirTemp("", "stackyard-"); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(f.label.Temp, sharedMemoryDir), 0o700); err != nil {
		return err
	}
	for _, dir := range []string{f.label.Control, path.Join(workDir, moduleDir), path.Join(workDir, homeDir)} {
		if err := f.root.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if err := f.attach(launch.NewControl); err != nil {
		return err
	}
	if err := f.writeLabel(); err != nil {
		return err
	}
	// Whatever is in the way belongs to a worker that has lost its lease. It may still hold a state.
	if err := os.Rename(final, final+"."+rand.Text()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(f.path, final); err != nil {
		return err
	}
	f.path = final
	return nil
}

func (f *Folder) attach(take func(*os.Root) (*launch.Control, error)) error {
	dir, err := f.root.OpenRoot(f.label.Control)
	if err != nil {
		return err
	}
	if f.control, err = take(dir); err != nil {
		dir.Close()
		return err
	}
	f.work, err = f.root.OpenRoot(workDir)
	return err
}

func (f *Folder) writeLabel() error {
	data, err := json.Marshal(f.label)
	if err != nil {
		return err
	}
	if err := f.root.WriteFile(labelFile+".new", data, 0o600); err != nil {
		return err
	}
	return f.root.Rename(labelFile+".new", labelFile)
}

// Renew puts off the times at which the launcher interrupts and kills the engine.
func (f *Folder) Renew(interruptAt, killAt time.Time) error {
	return f.control.Renew(interruptAt, killAt)
}

// interrupt has the launcher interrupt the engine, and kill it after grace.
func (f *Folder) interrupt(grace time.Duration) {
	f.noteInterrupted()
	_ = f.control.Stop(grace) // if that fails, so does renewing
}

// Interrupted is closed once the engine has been told to stop, for whatever reason.
func (f *Folder) Interrupted() <-chan struct{} { return f.interrupted }

// Kill ends the engine at once, whether or not it has written its state.
func (f *Folder) Kill() error { return f.control.Stop(0) }

// Remove deletes the folder.
func (f *Folder) Remove() error {
	defer f.Close()
	var errs []error
	if f.label.Temp != "" {
		errs = append(errs, removeFolder(f.label.Temp))
	}
	if f.root != nil {
		errs = append(errs, empty(f.root))
	}
	_ = os.Remove(f.path) // fails, rightly, if the path is another worker's by now
	return errors.Join(errs...)
}

// Close lets go of the folder and leaves it on disk, to be found by Orphans.
func (f *Folder) Close() {
	for _, held := range f.held {
		release(held)
	}
	f.held = nil
	if f.control != nil {
		f.control.Close()
	}
	if f.work != nil {
		f.work.Close()
	}
	if f.root != nil {
		f.root.Close()
	}
}

func removeFolder(dir string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(empty(root), os.Remove(dir))
}

// empty removes everything under root, also from folders that a module has made read-only.
func empty(root *os.Root) error {
	remove := func() error {
		entries, err := fs.ReadDir(root.FS(), ".")
		for _, entry := range entries {
			err = errors.Join(err, root.RemoveAll(entry.Name()))
		}
		return err
	}
	if err := remove(); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // the second removal reports what is still in the way
		}
		return nil
	})
	return remove()
}
