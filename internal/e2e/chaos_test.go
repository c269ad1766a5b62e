//go:build chaos

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/localpg"
)

var (
	seed      = flag.Uint64("chaos.seed", 1, "chooses the runs and the faults, though not their timing against the engines")
	totalRuns = flag.Int("chaos.runs", 1000, "how many runs to make, beside the blueprints' and the neighbour's")
)

// A storm is a site with three workers, to which things happen.
type storm struct {
	*user

	postgres *localpg.Server
	workers  []*process
	thawAt   map[*process]time.Time
	ballast  map[string]time.Time // the files that fill disks, and until when
	runs     []api.Run
	folders  map[string]string // by stack
	counts   map[string]int
	pairs    []api.Run // of the lanes with components

	neighbour *user
	greedy    []api.Run // the neighbour's
}

func TestChaos(t *testing.T) {
	const lanes = 6
	c := &storm{postgres: newPostgres(t), thawAt: map[*process]time.Time{}, folders: map[string]string{}, counts: map[string]int{}}
	c.ballast = map[string]time.Time{}
	s := newSiteOn(t, c.postgres, append(quick, "STACKYARD_MIN_FREE_DISK=64", "STACKYARD_SANDBOX_TOTAL_MEMORY=1500")...)
	c.user = s.serve("--workers=0").tenant("acme")
	for range 3 {
		c.workers = append(c.workers, s.workerIn(onSmallDisk(t)))
	}
	c.neighbour = c.tenant("neighbour")
	c.neighbour.publish("probe", api.EngineTofu, probe)
	c.publish("terraform", api.EngineTerraform, testdata("chaos"))
	c.publish("tofu", api.EngineTofu, testdata("chaos"))
	c.publish("file", api.EngineTerraform, testdata("file"))
	c.publish("pair", "", pair)
	c.publish("network", "", network)
	c.publish("app", "", app)
	c.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleDestructive})

	choices, faults := rand.New(rand.NewPCG(*seed, 1)), rand.New(rand.NewPCG(*seed, 2))
	bystanders := map[string]string{}
	for _, item := range []string{"terraform", "tofu"} {
		id := c.provision(item, inputs{"dir": filepath.Join(s.out, item), "keys": []string{"a", "b"}, "nonce": item})
		bystanders[id], c.folders[id] = c.state(id), item
	}

	current, paired, nextFault := make([]api.Run, lanes), make([]api.Run, lanes/2), time.Now()
	networked := make([]api.Run, 2)
	for busy := true; busy; time.Sleep(50 * time.Millisecond) {
		busy = false
		for i, run := range current {
			current[i] = c.drive(run, choices, len(c.runs) < *totalRuns)
			busy = busy || !current[i].Done
		}
		for i, run := range paired {
			paired[i] = c.drivePair(run, choices, len(c.runs) < *totalRuns)
			busy = busy || !paired[i].Done
		}
		for i, run := range networked {
			networked[i] = c.driveNetworks(run, choices, len(c.runs) < *totalRuns)
			busy = busy || !networked[i].Done
		}
		if time.Now().After(nextFault) {
			c.strike(faults)
			nextFault = time.Now().Add(time.Duration(1000+faults.IntN(4000)) * time.Millisecond)
		}
		c.thaw(time.Now())
		c.makeRoom(time.Now())
	}
	c.thaw(time.Now().Add(time.Hour))
	c.makeRoom(time.Now().Add(time.Hour))
	c.checkNeighbour()
	for _, worker := range c.workers {
		worker.awaitClean()
	}

	c.checkRuns()
	c.checkObjects()
	c.checkPairs()
	c.checkNetworks()
	for id, state := range bystanders {
		equal(t, "a bystander's state", c.state(id), state)
		equal(t, "a bystander's files", read(s.out, c.folders[id], "a")+read(s.out, c.folders[id], "b"), "ab")
	}
	t.Logf("seed %d: %d runs on %d stacks\n%s", *seed, len(c.runs), len(c.folders)-len(bystanders), strings.ReplaceAll(string(raw(c.counts)), ",", "\n"))
}

// drive moves one lane on: it approves the lane's run, or starts the next.
func (c *storm) drive(run api.Run, r *rand.Rand, more bool) api.Run {
	if run = c.approveIfItWaits(run); run.ID != "" && (!run.Done || !more) {
		return run
	}
	nonce := fmt.Sprint("n", len(c.runs))
	in := inputs{"nonce": nonce, "keys": []string{nonce + "a", "kept", nonce + "b"}}
	eventually(c.t, "the request is accepted", func() bool {
		var err error
		if run.ID == "" || run.Action == api.ActionDestroy && run.Status == api.RunStatusSucceeded {
			in["dir"] = filepath.Join(c.out, nonce)
			var stack api.Stack
			if stack, err = c.tryOrder(api.Order{Item: []string{"terraform", "tofu"}[len(c.runs)%2], Inputs: in.encode()}, nonce); err == nil {
				run, c.folders[stack.ID] = stack.Run, nonce
			}
		} else {
			request := api.NewRun{Action: api.ActionUpdate, Inputs: in.encode()}
			if r.IntN(3) == 0 {
				request = api.NewRun{Action: api.ActionDestroy}
			}
			var started *api.StartRunResult
			if started, err = c.api.StartRunWithResponse(c.t.Context(), run.StackID, &api.StartRunParams{IdempotencyKey: &nonce}, request); err == nil {
				run = *started.JSON202
			}
		}
		return c.isAccepted(err)
	})
	c.runs = append(c.runs, run)
	return run
}

func (c *storm) approveIfItWaits(run api.Run) api.Run {
	if run.ID == "" {
		return run
	}
	if run = c.run(run.ID); run.Status == api.RunStatusAwaitingApproval {
		c.send(http.MethodPost, "/v1/runs/"+run.ID+"/approve", string(raw(api.Approval{PlanDigest: run.PlanDigest}))) // or at the next turn
	}
	return run
}

func (c *storm) strike(r *rand.Rand) {
	faults := []string{"kill", "kill", "power cut", "power cut", "freeze", "database restart", "failover", "full disk", "greedy neighbour"}
	i := r.IntN(len(c.workers))
	fault := faults[r.IntN(len(faults))]
	worker := c.workers[i]
	switch _, frozen := c.thawAt[worker]; {
	case fault == "database restart":
		c.postgres.Crash()
		must(c.t, c.postgres.Start(c.t.Context()))
	case fault == "failover":
		c.failOver()
	case fault == "greedy neighbour":
		c.beGreedy(r)
	case frozen, !c.ballast[ballastOf(worker)].IsZero(): // a worker that is restarted on a full disk does not start
		return
	case fault == "full disk":
		fill(c.t, ballastOf(worker))
		c.ballast[ballastOf(worker)] = time.Now().Add(4 * time.Second)
	case fault == "freeze":
		worker.signal(syscall.SIGSTOP)
		c.thawAt[worker] = time.Now().Add(9 * time.Second)
	case fault == "kill":
		worker.kill()
		c.workers[i] = c.workerIn(worker.dataDir)
	default:
		eventually(c.t, "an earlier worker's launcher is gone", func() bool { worker.killTree(); return len(worker.runners()) == 0 })
		worker.powerCut()
		c.workers[i] = c.workerIn(worker.dataDir)
	}
	c.counts["fault: "+fault]++
}

// isAccountedFor accepts no failure but that of an apply on a full disk.
func isAccountedFor(run api.Run) bool {
	hadNoRoom := run.Status == api.RunStatusFailed && strings.Contains(run.Message, "no space left") && strings.Contains(run.Message, "apply failed")
	return run.Status == api.RunStatusSucceeded || run.Status == api.RunStatusInterrupted || hadNoRoom
}

// isAccepted fails the test on any refusal but an outage's.
func (c *storm) isAccepted(err error) bool {
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != http.StatusServiceUnavailable {
		must(c.t, err)
	}
	return err == nil
}

func (c *storm) thaw(now time.Time) {
	for worker, at := range c.thawAt {
		if now.After(at) {
			worker.signal(syscall.SIGCONT)
			delete(c.thawAt, worker)
		}
	}
}

func (c *storm) checkRuns() {
	applies := map[string]int{}
	for _, e := range c.feed() {
		switch e.Type {
		case "run.applying":
			applies[e.RunID]++
			equal(c.t, "applies of "+e.RunID, applies[e.RunID], 1)
		case "state.recovered", "state.kept", "run.planning":
			c.counts["event: "+e.Type]++
		}
	}
	for i, run := range c.runs {
		c.runs[i] = c.run(run.ID)
		c.counts["run: "+string(c.runs[i].Status)]++
		if !isAccountedFor(c.runs[i]) {
			c.t.Errorf("run %s is %s: %s", run.ID, c.runs[i].Status, c.runs[i].Message)
		}
		equal(c.t, "applies of "+run.ID, applies[run.ID], 1)
	}
	nonces := strings.Fields(read(c.out, "nonces"))
	equal(c.t, "distinct nonces", len(slices.Compact(slices.Sorted(slices.Values(nonces)))), len(nonces))
}

func (c *storm) checkObjects() {
	for id, folder := range c.folders {
		state, dir := strings.ReplaceAll(c.state(id), `": "`, `":"`), filepath.Join(c.out, folder)+"/"
		equal(c.t, "files in "+id+"'s state that are not its own", strings.Count(state, `"filename":"`), strings.Count(state, `"filename":"`+dir))
		for _, key := range entries(dir) {
			where := c.listing(id, key)
			if strings.Contains(state, dir+key+`"`) {
				where = "in a state"
			}
			if c.counts["object: "+where]++; where == "lost" {
				c.t.Errorf("%s%s is in no state and no list", dir, key)
			}
		}
	}
}

// listing says where the interrupted run that was to make a file has listed it.
func (c *storm) listing(stackID, key string) string {
	address, where := `local_file.late["`+key+`"]`, "lost"
	if strings.HasSuffix(key, "a") {
		address = "local_file.early"
	}
	for i, run := range c.runs {
		switch {
		case run.StackID != stackID || key != "kept" && key[:len(key)-1] != fmt.Sprint("n", i):
		case slices.ContainsFunc(run.Unrecorded, func(r api.UnrecordedResource) bool { return r.Address == address }):
			return "unrecorded"
		case slices.Contains(run.Unconfirmed, address):
			where = "unconfirmed"
		}
	}
	return where
}
