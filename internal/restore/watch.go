// Package restore notices that the database has been restored from a backup, and pauses the service until its operator has looked.
// A backup does not know what has happened since: that a stack was extended, a plan applied, or a token revoked.
package restore

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Notice is what a paused service says.
const Notice = "the database has been restored from a backup, so no apply, expiry or schedule starts"

// Remedy is what the operator does about that.
const Remedy = "Run `stackyard restore check`, and then `stackyard restore resume`."

// A Watch looks for restores on behalf of one process.
//
// A dump shows by where it has landed. A snapshot of Postgres's files does not, so the database has a beat that only rises,
// and each process remembers the last that it has seen, also in its data folder.
type Watch struct {
	db     *store.Store
	log    *slog.Logger
	file   string // empty without a data folder
	seen   db.BeatRow
	warned bool
}

// NewWatch returns a Watch that remembers what earlier processes with this data folder have seen. The folder may be "".
func NewWatch(db *store.Store, dataDir string, log *slog.Logger) *Watch {
	w := &Watch{db: db, log: log}
	if dataDir != "" {
		w.file = filepath.Join(dataDir, "beat.json")
		saved, _ := os.ReadFile(w.file) // a file that is missing or torn remembers nothing
		_ = json.Unmarshal(saved, &w.seen)
	}
	return w
}

// Check pauses the service if the database has been restored. It is not safe for concurrent use.
func (w *Watch) Check(ctx context.Context) error {
	if err := w.db.NoticeRestore(ctx, w.seen.ID, w.seen.Beat); err != nil {
		return fmt.Errorf("look for a restore: %w", err)
	}
	beat, err := w.db.Beat(ctx)
	if store.IsMissing(err) {
		if !w.warned {
			w.log.Warn(Notice + ". " + Remedy)
		}
		w.warned = true
		return nil
	}
	if err != nil {
		return fmt.Errorf("record the beat: %w", err)
	}
	w.seen = beat
	w.warned = false
	if w.file != "" {
		saved, _ := json.Marshal(beat)         // it always encodes
		_ = os.WriteFile(w.file, saved, 0o600) // a server without workers need not have the folder
	}
	return nil
}
