package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/stackyard/stackyard/internal/fault"
)

// WriteTo creates the tree's files under root.
func (t Tree) WriteTo(root *os.Root) error {
	made := map[string]bool{".": true}
	for name, file := range t {
		var err error
		if dir := path.Dir(name); !made[dir] {
			made[dir] = true
			if err := root.MkdirAll(dir, Folder.Perm()); err != nil {
				return err
			}
		}
		switch file.Mode {
		case Folder:
			err = root.MkdirAll(name, Folder.Perm())
		case Link:
			err = root.Symlink(string(file.Data), name)
		default:
			err = create(root, name, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create never opens what is there already, which a module may have made a pipe.
func create(root *os.Root, name string, file File) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode)
	if errors.Is(err, fs.ErrExist) && root.Remove(name) == nil {
		f, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode)
	}
	if err != nil {
		return err
	}
	_, err = f.Write(file.Data)
	return errors.Join(err, f.Close())
}

// FromDisk reads what is under root, except the paths for which skip is true. It follows no link.
func FromDisk(root *os.Root, skip func(name string) bool) (Tree, error) {
	t, room := Tree{}, int64(MaxUnpacked)
	err := fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if skip(name) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		mode, ordinary := simplify(info.Mode())
		if !ordinary {
			return nil
		}
		if room -= info.Size(); room < 0 || len(t) >= MaxFiles {
			return fault.New(fault.TooLarge, "The module's folder has grown past %d MB or %d files.", MaxUnpacked>>20, MaxFiles)
		}
		file := File{Mode: mode}
		if mode.IsRegular() && info.Mode().Perm()&0o077 == 0 { // ssh takes a key only from such a file
			file.Mode &= 0o700
		}
		switch mode {
		case Folder:
		case Link:
			var target string
			target, err = root.Readlink(name)
			file.Data = []byte(target)
		default:
			file.Data, err = ReadFile(root, name, info.Size())
		}
		delete(t, path.Dir(name)) // only empty folders are listed
		t[name] = file
		return err
	})
	return t, err
}

// ReadFile reads a regular file of at most limit bytes from a folder that a module can write to.
// It fails if the file changes meanwhile, as it might hold parts of two versions, and never waits on a pipe.
func ReadFile(root *os.Root, name string, limit int64) ([]byte, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !before.Mode().IsRegular() || before.Size() > limit {
		return nil, fmt.Errorf("read %s: not a regular file of at most %d bytes", name, limit)
	}
	data := make([]byte, before.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	after, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return nil, fmt.Errorf("read %s: it changed meanwhile", name)
	}
	return data, nil
}
