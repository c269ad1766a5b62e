package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
)

// WriteTar writes the tree in the form in which it is stored.
func (t Tree) WriteTar(archive io.Writer) error {
	w := tar.NewWriter(archive)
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
			return fmt.Errorf("pack %q: %w", name, err)
		}
		if _, err := w.Write(file.Data[:header.Size]); err != nil {
			return fmt.Errorf("pack %q: %w", name, err)
		}
	}
	return w.Close()
}

// TarGz returns the tree for a person to unpack.
func (t Tree) TarGz() ([]byte, error) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if err := t.WriteTar(w); err != nil {
		return nil, err
	}
	err := w.Close()
	return zipped.Bytes(), err
}

// FromTar reverses WriteTar. The files' content stays where it is in the archive.
func FromTar(archive []byte) (Tree, error) {
	t := Tree{}
	rest := bytes.NewReader(archive)
	r := tar.NewReader(rest)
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
			if header.Size > int64(rest.Len()) {
				return nil, fmt.Errorf("unpack %q: %w", header.Name, io.ErrUnexpectedEOF)
			}
			file.Data = slices.Clip(archive[len(archive)-rest.Len():][:header.Size])
		}
		t[header.Name] = file
	}
}
