package tree

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/testenv"
)

// tarGz packs headers alone, so a file's size can be a lie.
func tarGz(headers ...tar.Header) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, header := range headers {
		_ = files.WriteHeader(&header)
	}
	files.Close()
	zipped.Close()
	return archive.Bytes()
}

func link(name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func TestUploadThatLeavesItsFolderOrPassesALimitIsRefused(t *testing.T) {
	var crowd []tar.Header
	for i := range MaxFiles + 1 {
		crowd = append(crowd, tar.Header{Name: fmt.Sprint(i)})
	}
	for _, c := range []struct {
		headers []tar.Header
		code    fault.Code
		want    string
	}{
		{[]tar.Header{{Name: "../up"}}, fault.Invalid, "leaves the archive"},
		{[]tar.Header{{Name: "/etc/passwd"}}, fault.Invalid, "leaves the archive"},
		{[]tar.Header{link("a", "/etc")}, fault.Invalid, "leads out"},
		{[]tar.Header{link("a/b", "../..")}, fault.Invalid, "leads out"},
		{[]tar.Header{link("here", "."), link("up", "here/..")}, fault.Invalid, "leads out"},
		{[]tar.Header{link("a", "b"), link("b", "a")}, fault.Invalid, "circle"},
		{[]tar.Header{link("a", "b"), {Name: "a/through"}}, fault.Invalid, "both as a file and as a folder"},
		{[]tar.Header{{Name: "a", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}}, fault.Invalid, "hard link"},
		{[]tar.Header{{Name: "pipe", Typeflag: tar.TypeFifo}}, fault.Invalid, "not a file"},
		{[]tar.Header{{Name: "short", Size: 10}}, fault.Invalid, "damaged"},
		{[]tar.Header{{Name: "huge", Size: MaxUnpacked + 1}}, fault.TooLarge, "500 MB"},
		{crowd, fault.TooLarge, "20000 files"},
	} {
		files, err := FromUpload(tarGz(c.headers...), nil)
		if err == nil {
			err = files.CheckLinks()
		}
		if !fault.Is(err, c.code) {
			t.Fatalf("%s: got %v, want a fault %s", c.headers[0].Name, err, c.code)
		}
		testenv.Contains(t, err.Error(), c.want)
	}
}

func TestZipFromWindowsReadsLikeATar(t *testing.T) {
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for _, name := range []string{`modules\`, `modules\a.tf`} {
		_, err := files.Create(name)
		testenv.Must(t, err)
	}
	testenv.Must(t, files.Close())
	fromZip, err := FromUpload(archive.Bytes(), nil)
	testenv.Must(t, err)
	fromTar, err := FromUpload(tarGz(tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./modules/a.tf", Mode: 0o600}), nil)
	testenv.Must(t, err)
	testenv.Equal(t, "paths", fromZip.Paths(), []string{"modules/a.tf"})
	testenv.Equal(t, "digest", fromZip.Digest(), fromTar.Digest())
}

func TestDamagedUploadIsRefusedOrReadsTheSame(t *testing.T) {
	whole := tarGz(tar.Header{Name: "a/main.tf"}, link("b", "a"))
	want, err := FromUpload(whole, nil)
	testenv.Must(t, err)
	testenv.Property(t, func(t *rapid.T) {
		damaged := bytes.Clone(whole[:rapid.IntRange(1, len(whole)).Draw(t, "length")])
		damaged[rapid.IntRange(0, len(damaged)-1).Draw(t, "index")] ^= rapid.Byte().Draw(t, "bits")
		if got, err := FromUpload(damaged, nil); !fault.Is(err, fault.Invalid) {
			testenv.Equal(t, "digest", got.Digest(), want.Digest())
		}
	})
}

func TestTreeSurvivesTarAndDisk(t *testing.T) {
	scratch := t.TempDir()
	testenv.Property(t, func(t *rapid.T) {
		want := Tree(rapid.MapOf(rapid.StringMatching(`([a-cé ]{1,40}/){0,4}[x-z]{1,3}`), rapid.Custom(func(t *rapid.T) File {
			file := File{Mode: rapid.SampledFrom([]fs.FileMode{Regular, Executable, Link, Folder}).Draw(t, "mode")}
			if file.Mode != Folder {
				file.Data = []byte(rapid.StringMatching(`[a-z/.]{1,200}`).Draw(t, "data"))
			}
			return file
		})).Draw(t, "tree"))
		archive, err := tarOf(want)
		testenv.Must(t, err)
		unpacked, err := FromTar(archive)
		testenv.Must(t, err)

		dir, err := os.MkdirTemp(scratch, "")
		testenv.Must(t, err)
		root, err := os.OpenRoot(dir)
		testenv.Must(t, err)
		defer root.Close()
		testenv.Must(t, unpacked.WriteTo(root))
		got, err := FromDisk(root, func(string) bool { return false })
		testenv.Must(t, err)
		testenv.Equal(t, "paths", got.Paths(), want.Paths())
		testenv.Equal(t, "digest", got.Digest(), want.Digest())
	})
}

func TestReadingBackFollowsNoLinkOutAndWaitsOnNoPipe(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "keys")
	testenv.Must(t, os.WriteFile(outside, []byte("secret"), 0o600))
	testenv.Must(t, os.Symlink(outside, filepath.Join(dir, "link")))
	testenv.Must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	root, err := os.OpenRoot(dir)
	testenv.Must(t, err)
	defer root.Close()

	for _, name := range []string{"link", "pipe"} {
		if data, err := ReadFile(root, name, 100); err == nil {
			t.Errorf("read %q from the %s", data, name)
		}
	}
	files, err := FromDisk(root, func(string) bool { return false })
	testenv.Must(t, err)
	testenv.Equal(t, "files", files, Tree{"link": {Mode: Link, Data: []byte(outside)}})
}

func FuzzUpload(f *testing.F) {
	files := Tree{"a/main.tf": {Mode: Regular, Data: []byte("x")}, "link": {Mode: Link, Data: []byte("a/main.tf")}}
	plain, err := tarOf(files)
	testenv.Must(f, err)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	_, err = archive.Create(`a\main.tf`)
	testenv.Must(f, errors.Join(err, archive.Close()))
	f.Add(plain, true)
	f.Add(zipped.Bytes(), false)
	f.Fuzz(func(t *testing.T, upload []byte, compress bool) {
		if compress { // so that changes reach the tar, and not only the checksum around it
			var packed bytes.Buffer
			w, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
			_, err := w.Write(upload)
			testenv.Must(t, errors.Join(err, w.Close()))
			upload = packed.Bytes()
		}
		read, err := FromUpload(upload, nil)
		if err != nil || read.CheckLinks() != nil {
			return
		}
		for name := range read {
			testenv.Equal(t, name+" stays within its folder", fs.ValidPath(name), true)
		}
		stored, err := tarOf(read)
		testenv.Must(t, err)
		again, err := FromTar(stored)
		testenv.Must(t, err)
		testenv.Equal(t, "digest", again.Digest(), read.Digest())
	})
}

func tarOf(files Tree) ([]byte, error) {
	var archive bytes.Buffer
	err := files.WriteTar(&archive)
	return archive.Bytes(), err
}
