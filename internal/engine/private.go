package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
)

// privateDir lies in the work folder beside the module, so that it is neither parked with a plan nor kept with a stack.
const privateDir = "credentials"

// WritePrivate writes a file that only this run can read, and returns its path. A reader never sees half of it.
func (f *Folder) WritePrivate(name string, content []byte) (string, error) {
	if err := f.writePrivate(name, content); err != nil {
		return "", fmt.Errorf("write the run's file %s: %w", name, err)
	}
	return f.abs(privateDir, name), nil
}

func (f *Folder) writePrivate(name string, content []byte) error {
	if err := f.work.MkdirAll(privateDir, 0o700); err != nil {
		return err
	}
	fresh := path.Join(privateDir, "."+rand.Text()) // a name at which the run cannot have put a pipe
	if err := f.work.WriteFile(fresh, content, 0o600); err != nil {
		return err
	}
	return f.work.Rename(fresh, path.Join(privateDir, name))
}

// RemovePrivate removes what WritePrivate has written, and the variables that the last command got.
func (f *Folder) RemovePrivate() error {
	return errors.Join(f.work.RemoveAll(privateDir), f.work.RemoveAll(varsFile))
}
