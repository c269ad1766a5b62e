package tree

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
)

// FromUpload reads a tar.gz or zip that nobody has vouched for.
// No path in the result leaves the tree. Once its top is settled, call CheckLinks. BeforeGrowing is the Builder's.
func FromUpload(archive []byte, beforeGrowing func(size int64) error) (Tree, error) {
	b := Builder{BeforeGrowing: beforeGrowing}
	var err error
	switch {
	case bytes.HasPrefix(archive, []byte("\x1f\x8b")):
		err = b.readTarGz(archive)
	case bytes.HasPrefix(archive, []byte("PK")):
		err = b.readZip(archive)
	default:
		return nil, fault.New(fault.Invalid, "This is not a tar.gz or zip archive. Send one as it is; or to name a repository, send JSON as application/json.")
	}
	if err == nil {
		return b.Tree()
	}
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return nil, err
	}
	return nil, fault.New(fault.Invalid, "The archive is damaged (%v). Pack it again.", err)
}

// A Builder gathers files that nobody has vouched for, within the limits.
type Builder struct {
	// BeforeGrowing, if set, is told the size that the tree is about to have, and may wait for room.
	BeforeGrowing func(size int64) error

	tree    Tree
	entries int
	size    int64
}

func (b *Builder) readTarGz(archive []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	// Headers and padding count too, or an archive of nothing else could unpack for minutes.
	stream := &io.LimitedReader{R: unzipped, N: 2 * MaxUnpacked}
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, stream) // gzip's checksum comes last
			return err
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader: // git archive writes one
		case header.Typeflag == tar.TypeSymlink:
			err = b.Add(header.Name, Link, int64(len(header.Linkname)), strings.NewReader(header.Linkname))
		case header.Typeflag == tar.TypeLink:
			first, ok := b.tree[path.Clean(header.Linkname)]
			if !ok {
				return fmt.Errorf("%q is a hard link to a file that is not in it", header.Name)
			}
			err = b.Add(header.Name, first.Mode, int64(len(first.Data)), bytes.NewReader(first.Data))
		default:
			err = b.Add(header.Name, header.FileInfo().Mode(), header.Size, entries)
		}
		if err != nil {
			return err
		}
	}
}

func (b *Builder) readZip(archive []byte) error {
	entries, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	for _, entry := range entries.File {
		content, err := entry.Open()
		if err != nil {
			return err
		}
		name, mode := strings.ReplaceAll(entry.Name, `\`, "/"), entry.Mode() // Windows PowerShell writes backslashes
		if strings.HasSuffix(name, "/") {
			mode = Folder
		}
		if err := b.Add(name, mode, int64(min(entry.UncompressedSize64, MaxUnpacked+1)), content); err != nil {
			return err
		}
	}
	return nil
}

// Add adds a file of this size, a link or a folder.
func (b *Builder) Add(name string, mode fs.FileMode, size int64, content io.Reader) error {
	mode, ordinary := simplify(mode)
	name = path.Clean(name)
	b.entries++
	b.size += min(size, MaxUnpacked+1)
	switch {
	case !fs.ValidPath(name) || len(name) > maxPath || strings.ContainsRune(name, 0):
		return fault.New(fault.Invalid, "The path %.200q leaves the archive or is not valid. Pack the folder with relative paths.", name)
	case !ordinary, mode == Link && (size == 0 || size > maxPath):
		return fault.New(fault.Invalid, "%q is not a file, folder or link. Leave it out of the archive.", name)
	case b.size > MaxUnpacked:
		return fault.New(fault.TooLarge, "The archive unpacks to more than %d MB.", MaxUnpacked>>20)
	case len(b.tree) >= MaxFiles && mode != Folder, b.entries > 2*MaxFiles:
		return fault.New(fault.TooLarge, "The archive holds more than %d files.", MaxFiles)
	case mode == Folder:
		return nil
	}
	if b.BeforeGrowing != nil {
		if err := b.BeforeGrowing(b.size); err != nil {
			return err
		}
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); err != nil {
		return err
	}
	if b.tree == nil {
		b.tree = Tree{}
	}
	b.tree[name] = File{Mode: mode, Data: data}
	// At its end a reader checks the checksum, and that the content is no longer than its header says.
	_, err := io.Copy(io.Discard, content)
	return err
}

// Tree returns what was added.
func (b *Builder) Tree() (Tree, error) {
	for _, name := range b.tree.Paths() {
		for dir := path.Dir(name); ; dir = path.Dir(dir) {
			if _, isFile := b.tree[dir]; isFile {
				return nil, fault.New(fault.Invalid, "The archive has %q both as a file and as a folder.", dir)
			}
			if dir == "." {
				break
			}
		}
	}
	return b.tree, nil
}
