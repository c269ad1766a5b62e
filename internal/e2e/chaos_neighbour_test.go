//go:build chaos

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// onSmallDisk returns a data folder on a disk of its own. The test runs in a mount namespace.
func onSmallDisk(t *testing.T) string {
	disk := t.TempDir()
	must(t, syscall.Mount("none", disk, "tmpfs", 0, "size=400m"))
	t.Cleanup(func() { must(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	return filepath.Join(disk, "data")
}

func ballastOf(worker *process) string { return worker.dataDir + "-ballast" }

func (c *storm) makeRoom(now time.Time) {
	for file, until := range c.ballast {
		if now.After(until) {
			must(c.t, os.Remove(file))
			delete(c.ballast, file)
		}
	}
}

// failOver leaves the processes with connections that are read-only for good, while new ones can write.
func (c *storm) failOver() {
	name, _, _ := strings.Cut(filepath.Base(c.database), "?")
	admin := c.postgres.URL("postgres")
	testenv.Exec(c.t, admin, "ALTER DATABASE "+name+" SET default_transaction_read_only = on")
	testenv.Exec(c.t, admin, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
	time.Sleep(1500 * time.Millisecond)
	testenv.Exec(c.t, admin, "ALTER DATABASE "+name+" RESET default_transaction_read_only")
}

// greeds are the neighbour's scripts, each with what its run must say if it fails.
var greeds = [][2]string{
	{strings.Repeat(hog(200), 12) + "sleep 20", "MB of memory"},
	{"for i in $(seq 99); do head -c 8M /dev/zero > $i; sleep 0.02; done", "disk"},
	{"for i in $(seq 100); do timeout 3 sh -c 'while :; do :; done' & done; wait", ""},
}

func (c *storm) beGreedy(r *rand.Rand) {
	order := api.Order{Item: "probe", Name: fmt.Sprint(len(c.greedy), "-", r.IntN(len(greeds)))}
	order.Inputs = inputs{"script": greedOf(order.Name)[0]}.encode()
	eventually(c.t, "the neighbour's order is accepted", func() bool {
		stack, err := c.neighbour.tryOrder(order, order.Name)
		if err == nil {
			c.greedy = append(c.greedy, stack.Run)
		}
		return c.isAccepted(err)
	})
}

func greedOf(stackName string) [2]string { return greeds[stackName[len(stackName)-1]-'0'] }

func (c *storm) checkNeighbour() {
	for _, run := range c.greedy {
		run = c.neighbour.settles(run)
		if run.Status == api.RunStatusFailed && !isAccountedFor(run) {
			contains(c.t, run.Message, cmp.Or(greedOf(c.neighbour.stack(run.StackID).Name)[1], "no failure"))
		}
		c.counts["neighbour's run: "+string(run.Status)]++
	}
}
