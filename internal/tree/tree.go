// Package tree holds a folder in memory, and moves it between archives and disk.
package tree

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
)

// The limits on a tree.
const (
	MaxPacked   = 100 << 20
	MaxUnpacked = 500 << 20
	MaxFiles    = 20_000
)

// The only modes that an uploaded File has, so that a umask does not change a tree's digest. One from disk may also be private.
const (
	Regular    fs.FileMode = 0o644
	Executable fs.FileMode = 0o755
	Link                   = fs.ModeSymlink | 0o777
	Folder                 = fs.ModeDir | 0o755
)

// A File is a file's content, a link's target, or an empty folder.
type File struct {
	Mode fs.FileMode
	Data []byte
}

// A Tree holds files by slash-separated path.
type Tree map[string]File

// Paths returns every path, sorted.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Size returns the bytes of all the files' content.
func (t Tree) Size() (size int64) {
	for _, file := range t {
		size += int64(len(file.Data))
	}
	return size
}

// Digest identifies the tree's content.
func (t Tree) Digest() string {
	sum := sha256.New()
	for _, name := range t.Paths() {
		fmt.Fprintf(sum, "%q %o %d\n", name, t[name].Mode, len(t[name].Data))
		sum.Write(t[name].Data)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// Drop removes every file that has a path element for which unwanted is true.
func (t Tree) Drop(unwanted func(element string) bool) {
	maps.DeleteFunc(t, func(name string, _ File) bool { return slices.ContainsFunc(strings.Split(name, "/"), unwanted) })
}

// Unwrap returns the content of the tree's only folder, if it has nothing else at its top.
func (t Tree) Unwrap() (Tree, bool) {
	inner, wrapper := Tree{}, ""
	for name, file := range t {
		top, rest, nested := strings.Cut(name, "/")
		if !nested || (wrapper != "" && top != wrapper) {
			return nil, false
		}
		wrapper, inner[rest] = top, file
	}
	return inner, wrapper != ""
}

// CheckLinks fails if a link leads out of the tree.
func (t Tree) CheckLinks() error {
	for _, name := range t.Paths() {
		if t[name].Mode == Link {
			if _, err := t.Resolve(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Resolve follows the links in a path as the kernel would, and fails if that leaves the tree.
func (t Tree) Resolve(name string) (string, error) {
	const maxLinks = 40
	at, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		target := t[next].Data
		switch isLink := t[next].Mode == Link; {
		case next == "..", isLink && bytes.HasPrefix(target, []byte("/")):
			return "", fault.New(fault.Invalid, "The link %q leads out of the archive; replace it with the file.", name)
		case !isLink:
			at = next
		case links == maxLinks:
			return "", fault.New(fault.Invalid, "The link %q leads in a circle.", name)
		default:
			links++
			rest = append(strings.Split(string(target), "/"), rest...)
		}
	}
	return at, nil
}

// maxPath is the longest path or link target that Linux takes.
const maxPath = 4096

// simplify maps a mode to one of the four, and reports false for devices, pipes and sockets.
func simplify(mode fs.FileMode) (fs.FileMode, bool) {
	switch {
	case mode.IsDir():
		return Folder, true
	case mode&fs.ModeSymlink != 0:
		return Link, true
	case mode&0o111 != 0:
		return Executable, mode.IsRegular()
	default:
		return Regular, mode.IsRegular()
	}
}
