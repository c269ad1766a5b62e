package engine

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/tree"
)

// MaxKeptFiles is how many files a stack keeps of its runs.
const MaxKeptFiles = 10_000

// MaxKeptBytes is their size, which leaves later runs at least half of their disk.
func (h *Host) MaxKeptBytes() int64 {
	const most = 100 << 20
	if disk := h.config.Limits.Disk; disk > 0 {
		return min(most, int64(disk/2))
	}
	return most
}

// broughtFile lists the version's own files, between NULs. It lies in the root module, so that it goes with a parked plan.
const broughtFile = ".terraform/stackyard.brought"

// NoteBrought takes the module's files as they are now for the version's own, and so for none that a run has made.
func (m Module) NoteBrought() {
	m.Files[path.Join(m.Subdir, broughtFile)] = tree.File{Mode: tree.Regular, Data: []byte(strings.Join(m.Files.Paths(), "\x00"))}
}

// AddKept adds the files that earlier runs have made. Wherever the version has something of its own, that stands.
func (m Module) AddKept(kept tree.Tree) {
	version := newLayout(m.Files.Paths(), m.Subdir)
	for name, file := range kept {
		if version.hasRoomFor(name) {
			m.Files[name] = file
		}
	}
}

// A layout is where a version has its own files.
type layout struct {
	root    string // the root module's folder
	files   map[string]bool
	folders map[string]bool
	modules map[string]bool // the folders that have configuration
}

// loadedName matches what an engine reads unasked. A run's own file of that kind would make its inputs the next run's code.
var loadedName = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$|^\.terraform\.lock\.hcl$`)

func newLayout(names []string, root string) layout {
	l := layout{root: root, files: map[string]bool{}, folders: map[string]bool{".": true}, modules: map[string]bool{}}
	for _, name := range names {
		l.files[name] = true
		if loadedName.MatchString(path.Base(name)) {
			l.modules[path.Dir(name)] = true
		}
		for dir := path.Dir(name); !l.folders[dir]; dir = path.Dir(dir) {
			l.folders[dir] = true
		}
	}
	return l
}

func (l layout) hasRoomFor(name string) bool {
	isLoaded := l.modules[path.Dir(name)] && loadedName.MatchString(path.Base(name))
	return !l.folders[name] && !l.files[l.top(name)] && !isLoaded && !l.isEngines(name)
}

// top returns the highest part of a path that is no folder of the version's.
func (l layout) top(name string) string {
	for !l.folders[path.Dir(name)] {
		name = path.Dir(name)
	}
	return name
}

var enginesName = regexp.MustCompile(`^(terraform\.tfstate(\.backup|\.d/.*|\.d)?|errored\.tfstate|\.terraform\.tfstate\.lock\.info)$`)

// isEngines reports whether a path is of the engine's own bookkeeping, which each run starts afresh.
func (l layout) isEngines(name string) bool {
	within, isInRoot := strings.CutPrefix(name, strings.TrimPrefix(l.root+"/", "./"))
	isPrivate := strings.HasPrefix(within, ".terraform/") && !strings.HasPrefix(within+"/", ".terraform/modules/")
	return isInRoot && (isPrivate || within == ".terraform/modules/modules.json" || enginesName.MatchString(within))
}

// Made are the files that runs have made in a module's folder, and that are within the limits.
type Made struct {
	Size     int64
	TooLarge []string // the new files and folders that are past the limits

	folder *Folder
	kept   map[string]bool // the new files and folders, each by its top
	layout layout
}

// A madeGroup is a new file, or all of a new folder. Half a folder would be worse than none.
type madeGroup struct {
	top   string
	size  int64
	files int
}

// FindMade returns nil for a folder that does not say what its version has brought, such as that of a plan of an earlier release.
func (f *Folder) FindMade() (*Made, error) {
	listed, err := tree.ReadFile(f.work, path.Join(f.label.Root, broughtFile), maxState)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	root := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(f.label.Root, moduleDir), "/"), ".")
	names := slices.DeleteFunc(strings.Split(string(listed), "\x00"), func(name string) bool { return !fs.ValidPath(name) })
	made := &Made{folder: f, kept: map[string]bool{}, layout: newLayout(names, root)}
	groups, err := made.measure()
	if err != nil {
		return nil, err
	}
	files := 0
	for _, group := range groups {
		if made.Size+group.size > f.host.MaxKeptBytes() || files+group.files > MaxKeptFiles {
			made.TooLarge = append(made.TooLarge, group.top)
			continue
		}
		made.kept[group.top] = true
		made.Size += group.size
		files += group.files
	}
	return made, nil
}

// measure returns the groups, the smallest first.
func (m *Made) measure() ([]madeGroup, error) {
	files, err := fs.Sub(m.folder.work.FS(), moduleDir)
	if err != nil {
		return nil, err
	}
	groups := map[string]madeGroup{}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !m.layout.hasRoomFor(name) {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		group := groups[m.layout.top(name)]
		group.top = m.layout.top(name)
		group.size += info.Size()
		group.files++
		groups[group.top] = group
		return nil
	})
	bySize := func(a, b madeGroup) int { return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.top, b.top)) }
	return slices.SortedFunc(maps.Values(groups), bySize), err
}

// Read returns the files.
func (m *Made) Read() (tree.Tree, error) {
	if len(m.kept) == 0 {
		return nil, nil
	}
	dir, err := m.folder.work.OpenRoot(moduleDir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	files, err := tree.FromDisk(dir, func(name string) bool {
		isKept := m.layout.hasRoomFor(name) && m.kept[m.layout.top(name)]
		return !isKept && !m.layout.folders[name]
	})
	maps.DeleteFunc(files, func(name string, _ tree.File) bool { return m.layout.folders[name] })
	return files, err
}
