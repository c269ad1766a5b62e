package engine

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/stackyard/stackyard/internal/tree"
	"github.com/stackyard/stackyard/internal/usage"
)

const (
	cliConfigFile = "cli.tfrc"
	stateFile     = "terraform.tfstate"
	maxState      = 512 << 20
)

// A Module is a root module with the files around it.
type Module struct {
	Engine Name
	Binary Binary // of that engine, as the worker has chosen it
	Files  tree.Tree
	Subdir string // of the root module; "." for the top

	// Workspace is what the module sees as terraform.workspace. Empty is "default".
	Workspace string
}

// PlaceState adds a state to the files, where the engine looks for it in the module's workspace, and returns its path.
func (m Module) PlaceState(state []byte) string {
	name := path.Join(m.Subdir, stateFile)
	if m.Workspace != "" && m.Workspace != "default" {
		name = path.Join(name+".d", m.Workspace, stateFile)
		m.Files[path.Join(m.Subdir, ".terraform/environment")] = tree.File{Mode: tree.Regular, Data: []byte(m.Workspace)}
	}
	m.Files[name] = tree.File{Mode: tree.Regular, Data: state}
	return name
}

func (m Module) lock() []byte { return m.Files[path.Join(m.Subdir, lockFile)].Data }

// Load fills the folder with a prepared module and a stack's state. After LinkProviders, it is ready to plan or apply.
func (f *Folder) Load(m Module, state []byte) error {
	f.label.State = path.Join(moduleDir, m.PlaceState(state))
	f.label.Root = path.Join(moduleDir, m.Subdir)
	return f.Unpack(m)
}

// Unpack fills the folder with a module. It keeps none of the files in memory, but for the lock file.
func (f *Folder) Unpack(m Module) error {
	if err := f.unpack(m); err != nil {
		return fmt.Errorf("write the module: %w", err)
	}
	return nil
}

func (f *Folder) unpack(m Module) error {
	f.lock = bytes.Clone(m.lock())
	f.module = m
	f.module.Files = nil
	if err := f.writeLabel(); err != nil {
		return err
	}
	if err := f.writeCLIConfig(nil); err != nil {
		return err
	}
	return f.Add(m.Files)
}

// Add writes files into the module.
func (f *Folder) Add(files tree.Tree) error {
	dir, err := f.work.OpenRoot(moduleDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return files.WriteTo(dir)
}

// Size returns the disk space of the module's files as they are now.
func (f *Folder) Size() int64 { return int64(usage.FolderSize(f.abs(moduleDir))) }

// Pack returns the module's files as they are now, for Load to take on any machine.
// After a Plan that includes the plan and any files it made.
func (f *Folder) Pack() (tree.Tree, error) {
	dir, err := f.work.OpenRoot(moduleDir)
	if err != nil {
		return nil, fmt.Errorf("pack the module: %w", err)
	}
	defer dir.Close()
	within := func(name string) string { return path.Join(f.module.Subdir, name) }
	states := []string{within(stateFile), within(stateFile + ".backup"), within(stateFile + ".d")}
	files, err := tree.FromDisk(dir, func(name string) bool {
		return name == within(".terraform/providers") || slices.Contains(states, name) || path.Base(name) == ".git"
	})
	if err != nil {
		return nil, fmt.Errorf("pack the module: %w", err)
	}
	if f.lock != nil { // the one on disk has no hashes
		files[within(lockFile)] = tree.File{Mode: tree.Regular, Data: f.lock}
	}
	return files, nil
}

// ReadState returns the state file as it is at this moment, which may be empty or torn.
func (f *Folder) ReadState() ([]byte, error) {
	return tree.ReadFile(f.work, f.label.State, maxState)
}

// StatState describes the state file, to tell whether it has changed.
func (f *Folder) StatState() (fs.FileInfo, error) { return f.work.Stat(f.label.State) }

// rootPath returns the path, within the work folder, of a file of the root module.
func (f *Folder) rootPath(name string) string { return path.Join(moduleDir, f.module.Subdir, name) }
