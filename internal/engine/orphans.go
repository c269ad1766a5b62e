package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/stackyard/stackyard/internal/launch"
)

// Orphans returns the folders whose worker and launcher are both gone.
// The caller must Remove or Close each.
func (h *Host) Orphans() ([]*Folder, error) {
	entries, err := os.ReadDir(h.runsDir())
	if err != nil {
		return nil, fmt.Errorf("list run folders: %w", err)
	}
	var orphans []*Folder
	for _, entry := range entries {
		f := &Folder{host: h, path: h.FolderPath(entry.Name())}
		switch err := f.adopt(); {
		case err == nil:
			orphans = append(orphans, f)
		case errors.Is(err, fs.ErrNotExist) && isStale(entry):
			_ = f.Remove() // half made or half removed, so it holds no state; the next call tries again
		default:
			f.Close()
		}
	}
	return orphans, nil
}

func (f *Folder) adopt() (err error) {
	if f.root, err = os.OpenRoot(f.path); err != nil {
		return err
	}
	data, err := f.root.ReadFile(labelFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &f.label); err != nil {
		return err
	}
	return f.attach(launch.Adopt)
}

func isStale(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > time.Minute
}

// Owner returns what the folder was opened with.
func (f *Folder) Owner() json.RawMessage { return f.label.Owner }
