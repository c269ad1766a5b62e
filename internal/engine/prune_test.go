package engine

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/testenv"
)

func TestPruningRemovesTheProvidersUsedLongestAgoButNoneThatIsHeld(t *testing.T) {
	h := &Host{config: Config{DataDir: t.TempDir(), ProviderStoreSize: 5 << 19}}
	providers := []provider{{Address: "held"}, {Address: "oldest"}, {Address: "older"}, {Address: "newest"}}
	for i, p := range providers {
		dir := filepath.Join(h.providersDir(), p.Address)
		testenv.Must(t, os.MkdirAll(dir, 0o700))
		testenv.Must(t, os.WriteFile(filepath.Join(dir, "program"), make([]byte, 1<<20), 0o555))
		testenv.Must(t, os.Symlink(p.Address, h.stored(p)))
		if p.Address == "held" {
			held, err := h.hold(p)
			testenv.Must(t, err)
			defer held.Close()
		}
		testenv.Must(t, os.Chtimes(dir, time.Time{}, time.Unix(int64(i+1), 0)))
	}
	halfCopied := filepath.Join(h.providersDir(), ".new-1")
	testenv.Must(t, os.Mkdir(halfCopied, 0o700))
	testenv.Must(t, os.Chtimes(halfCopied, time.Time{}, time.Unix(1, 0)))

	testenv.Must(t, h.pruneStore())
	var kept []string
	for _, p := range providers {
		if h.has(p) {
			kept = append(kept, p.Address)
		}
	}
	testenv.Equal(t, "kept", kept, []string{"held", "newest"})
	left, err := os.ReadDir(h.providersDir())
	testenv.Must(t, err)
	testenv.Equal(t, "packages and links", len(left), 4)
}
