package usage

import (
	"io/fs"
	"os"
	"syscall"
)

type fileID struct{ device, inode uint64 }

func describe(info fs.FileInfo) (id fileID, size uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino}, uint64(stat.Blocks) * 512 //nolint:unconvert // Dev is narrower on macOS
}

// FolderSize returns the disk space of all that is in a folder, following no link. Each entry counts for at least a block,
// since a disk can also run out of those.
func FolderSize(path string) uint64 {
	root, err := os.OpenRoot(path)
	if err != nil {
		return 0
	}
	defer root.Close()
	return sizeOf(root)
}

func sizeOf(dir *os.Root) (total uint64) {
	const (
		block    = 4096
		listable = 0o500
	)
	entries, _ := fs.ReadDir(dir.FS(), ".") // what is gone takes no space
	for _, entry := range entries {
		info, err := dir.Lstat(entry.Name())
		if err != nil {
			continue
		}
		_, size := describe(info)
		total += max(size, block)
		if !info.IsDir() {
			continue
		}
		if info.Mode()&listable != listable {
			_ = dir.Chmod(entry.Name(), info.Mode().Perm()|listable) // or its content would be hidden from its own user
		}
		if inner, err := dir.OpenRoot(entry.Name()); err == nil {
			total += sizeOf(inner)
			inner.Close()
		}
	}
	return total
}
