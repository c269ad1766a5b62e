package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/tree"
)

var errTooLarge = fault.New(fault.TooLarge, "The repository sent more than %d MB packed, or %d MB unpacked. Name a tag or branch, or publish an archive.",
	tree.MaxPacked>>20, tree.MaxUnpacked>>20)

// unpack returns the files and the id of the commit that want is, or is a tag of.
func unpack(pack []byte, want plumbing.Hash, beforeGrowing func(size int64) error) (tree.Tree, string, error) {
	objects := memory.NewStorage()
	size, err := measure(pack)
	if err != nil {
		return nil, "", err
	}
	if err := beforeGrowing(size); err != nil {
		return nil, "", err
	}
	if err := packfile.UpdateObjectStorage(objects, bytes.NewReader(pack)); err != nil {
		return nil, "", err
	}
	for tag, err := object.GetTag(objects, want); err == nil; tag, err = object.GetTag(objects, want) {
		want = tag.Target
	}
	commit, err := object.GetCommit(objects, want)
	if err != nil {
		return nil, "", fault.New(fault.Invalid, "The repository has no commit %s on any branch or tag.", want)
	}
	top, err := commit.Tree()
	if err != nil {
		return nil, "", err
	}
	files := tree.Builder{BeforeGrowing: beforeGrowing}
	walker := object.NewTreeWalker(top, true, nil)
	defer walker.Close()
	for {
		name, entry, err := walker.Next()
		if errors.Is(err, io.EOF) {
			all, err := files.Tree()
			return all, want.String(), err
		}
		if err == nil {
			err = add(&files, objects, name, entry)
		}
		if err != nil {
			return nil, "", err
		}
	}
}

func add(files *tree.Builder, objects *memory.Storage, name string, entry object.TreeEntry) error {
	if entry.Mode == filemode.Dir || entry.Mode == filemode.Submodule { // a submodule's files are in another repository
		return files.Add(name, tree.Folder, 0, nil)
	}
	mode, err := entry.Mode.ToOSFileMode()
	if err != nil {
		return err
	}
	blob, err := object.GetBlob(objects, entry.Hash)
	if err != nil {
		return err
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	return files.Add(name, mode, blob.Size, content)
}

// measure returns a pack's size when unpacked, before any of it is kept, and refuses one that would fill the memory.
func measure(pack []byte) (int64, error) {
	const perObject = 256
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	room := int64(tree.MaxUnpacked) - perObject*int64(count)
	for ; count > 0 && err == nil; count-- {
		var header *packfile.ObjectHeader
		if header, err = scanner.NextObjectHeader(); err != nil {
			break
		}
		if room -= header.Length; header.Length < 0 || room < 0 || len(pack) > tree.MaxPacked {
			return 0, errTooLarge
		}
		var content start
		if _, _, err = scanner.NextObject(&content); header.Type.IsDelta() { // it begins with the sizes of its base and of its result
			_, n := binary.Uvarint(content)
			size, _ := binary.Uvarint(content[max(n, 0):])
			if room -= int64(min(size, tree.MaxUnpacked+1)); room < 0 {
				return 0, errTooLarge
			}
		}
	}
	return tree.MaxUnpacked - room, err
}

// start keeps the first bytes that are written to it.
type start []byte

func (s *start) Write(p []byte) (int, error) {
	*s = append(*s, p[:min(len(p), 2*binary.MaxVarintLen64-len(*s))]...)
	return len(p), nil
}
