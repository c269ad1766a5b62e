package api

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
)

// Pack returns a folder as a tar.gz to publish. It leaves out what the server would drop:
// .git, .terraform, state files, and what the folder's [IgnoreFile] names.
func Pack(folder fs.FS) ([]byte, error) {
	archive, _, err := PackAndList(folder)
	return archive, err
}

// PackAndList is Pack, and also tells what it has left out.
func PackAndList(folder fs.FS) (_ []byte, left LeftOut, err error) {
	rules, err := readIgnoreRules(folder)
	if err != nil {
		return nil, left, err
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	err = fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		content := func() []byte {
			data, _ := fs.ReadFile(folder, path) // add reports a file that cannot be read
			return data
		}
		isLeftover := entry.Name() == ".git" || entry.Name() == ".terraform"
		switch {
		case isLeftover && entry.IsDir():
			return fs.SkipDir
		case isLeftover, !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink:
		case IsStateFile(path, content):
			left.States = append(left.States, path)
		case rules.Ignores(path):
			left.Ignored = append(left.Ignored, path)
		default:
			return add(files, folder, path)
		}
		return nil
	})
	err = errors.Join(err, files.Close(), zipped.Close())
	return archive.Bytes(), left, err
}

func readIgnoreRules(folder fs.FS) (IgnoreRules, error) {
	file, err := fs.ReadFile(folder, IgnoreFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return ParseIgnoreRules(file)
}

func add(files *tar.Writer, folder fs.FS, path string) error {
	info, err := fs.Lstat(folder, path)
	if err != nil {
		return err
	}
	header := tar.Header{Name: path, Mode: int64(info.Mode().Perm())}
	var content []byte
	if info.Mode().IsRegular() {
		content, err = fs.ReadFile(folder, path)
		header.Size = int64(len(content))
	} else {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(folder, path)
	}
	if err == nil {
		err = files.WriteHeader(&header)
	}
	if err == nil {
		_, err = files.Write(content)
	}
	return err
}
