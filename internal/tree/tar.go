package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// Tar returns the tree in the form in which it is stored.
func (t Tree) Tar() ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range t.Paths() {
		file := t[name]
		header := tar.Header{Name: name, Mode: int64(file.Mode.Perm()), Format: tar.FormatGNU}
		switch file.Mode {
		case Folder:
			header.Typeflag = tar.TypeDir
		case Link:
			header.Typeflag, header.Linkname = tar.TypeSymlink, string(file.Data)
		default:
			header.Size = int64(len(file.Data))
		}
		if err := w.WriteHeader(&header); err != nil {
			return nil, fmt.Errorf("pack %q: %w", name, err)
		}
		if _, err := w.Write(file.Data[:header.Size]); err != nil {
			return nil, fmt.Errorf("pack %q: %w", name, err)
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

// TarGz returns the tree for a person to unpack.
func (t Tree) TarGz() ([]byte, error) {
	archive, err := t.Tar()
	if err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err = w.Write(archive)
	err = errors.Join(err, w.Close())
	return zipped.Bytes(), err
}

// FromTar reverses Tar.
func FromTar(archive []byte) (Tree, error) {
	t := Tree{}
	r := tar.NewReader(bytes.NewReader(archive))
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return nil, fmt.Errorf("unpack files: %w", err)
		}
		file := File{Mode: header.FileInfo().Mode(), Data: []byte(header.Linkname)}
		if file.Mode.IsRegular() {
			file.Data = make([]byte, header.Size)
			if _, err := io.ReadFull(r, file.Data); err != nil {
				return nil, fmt.Errorf("unpack %q: %w", header.Name, err)
			}
		}
		t[header.Name] = file
	}
}
