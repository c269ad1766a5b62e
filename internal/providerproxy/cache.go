package providerproxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A Cache keeps whole schemas in a folder that no run can reach. Several processes may share it.
type Cache struct {
	Dir string
}

// A Key is all that a schema depends on.
type Key struct {
	Tenant  string
	Package string   // names the provider's files
	Env     []string // in the older SDK, a required argument becomes optional when its variable is set
}

func (c Cache) path(key Key) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", key.Tenant, key.Package, slices.Sorted(slices.Values(key.Env))))
	return filepath.Join(c.Dir, fmt.Sprintf("%x", digest))
}

// ErrDamaged is for an entry that could not be read, and has been removed.
var ErrDamaged = errors.New("the cached schema is damaged")

// Get returns [fs.ErrNotExist] for a schema that is not there. A file's time says when it was last used.
func (c Cache) Get(key Key) (Schema, error) {
	path := c.path(key)
	file, err := os.Open(path)
	if err != nil {
		return Schema{}, err
	}
	defer file.Close()
	schema, err := decode(file)
	if err != nil {
		return Schema{}, errors.Join(ErrDamaged, err, os.Remove(path))
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // or it is pruned early
	return schema, nil
}

func decode(file io.Reader) (schema Schema, err error) {
	content, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return Schema{}, err
	}
	defer content.Close()
	if err := gob.NewDecoder(content).Decode(&schema); err != nil {
		return Schema{}, err
	}
	_, err = io.Copy(io.Discard, content) // its checksum is at the end
	return schema, err
}

// Put adds a schema in one step.
func (c Cache) Put(key Key, schema Schema) error {
	file, err := os.CreateTemp(c.Dir, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	err = encode(file, schema)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.path(key))
}

func encode(file io.Writer, schema Schema) error {
	content, err := zstd.NewWriter(file, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	err = gob.NewEncoder(content).Encode(schema)
	return errors.Join(err, content.Close())
}

// Prune removes the schemas that were used longest ago, until the rest fit into size bytes.
func (c Cache) Prune(size int64) error {
	entries, err := os.ReadDir(c.Dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		file, err := entry.Info()
		if err == nil { // or else it has just gone
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	var errs []error
	for _, file := range files {
		size -= file.Size()
		if size < 0 {
			errs = append(errs, os.RemoveAll(filepath.Join(c.Dir, file.Name())))
		}
	}
	return errors.Join(errs...)
}
