package engine

import (
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/launch"
)

func TestOnlyTheGreedyRunIsStopped(t *testing.T) {
	const mb = 1 << 20
	limits := Limits{Limits: launch.Limits{Memory: 800 * mb}, TotalMemory: 1000 * mb, Disk: 500 * mb, MinFreeDisk: 100 * mb}
	for _, c := range []struct{ what, got, want string }{
		{"within both", limits.judgeMemory(800*mb, 1000*mb, true), ""},
		{"past its own", limits.judgeMemory(801*mb, 900*mb, false), "800 MB of memory"},
		{"the largest of too many", limits.judgeMemory(600*mb, 1001*mb, true), "the most, 600 MB"},
		{"its neighbour", limits.judgeMemory(400*mb, 1001*mb, false), ""},
		{"no limits", Limits{}.judgeMemory(9000*mb, 9000*mb, true), ""},
		{"past its disk", limits.judgeDisk(501*mb, 9000*mb, false), "500 MB that a run may have"},
		{"the one that fills the disk", limits.judgeDisk(400*mb, 99*mb, true), "the most, 400 MB"},
		{"its neighbour", limits.judgeDisk(300*mb, 99*mb, false), ""},
		{"a small one on a disk that others fill", limits.judgeDisk(50*mb, 0, true), ""},
	} {
		if !strings.Contains(c.got, c.want) || c.want == "" && c.got != "" {
			t.Errorf("%s: got %q, want %q", c.what, c.got, c.want)
		}
	}
}
