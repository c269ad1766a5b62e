package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/testenv"
)

// A world is one stack, with people and workers who act in any order. Workers keep old leases, and go on using them.
type world struct {
	*site

	actor   access.Actor
	pool    string
	stackID string
	workers []*simulated

	applied  map[string]bool // by run
	approved map[string]string
	inputs   map[string]string // by run: its input v
	current  string            // the stack's input v
	serial   int64             // of the newest state that an apply stored under its lease
}

type simulated struct {
	lease                      runner.Lease
	task                       *runner.Task
	planned, mustWait, started bool
	serial                     int64
}

// allowed passes the errors that a caller must expect.
func allowed(t *rapid.T, err error) bool {
	if _, refused := errors.AsType[*fault.Error](err); err != nil && !refused && !errors.Is(err, runner.ErrLeaseGone) && !errors.Is(err, runner.ErrNothingToRun) {
		t.Fatal(err)
	}
	return err == nil
}

func (w *world) stack(t *rapid.T) stack.Stack {
	made, err := w.Get(context.Background(), w.actor, w.stackID)
	testenv.Must(t, err)
	return made
}

func (w *world) person(t *rapid.T) {
	ctx, run := context.Background(), w.stack(t).Run
	switch act := rapid.SampledFrom([]string{"update", "update", "approve", "approve", "approve", "destroy", "reject", "cancel"}).Draw(t, "person"); act {
	case "update", "destroy":
		v := fmt.Sprint(len(w.inputs))
		started, err := w.Start(ctx, w.actor, stack.Request{StackID: w.stackID, Action: lifecycle.Action(act), Inputs: map[string]json.RawMessage{"v": []byte(v)}}, "")
		if allowed(t, err) {
			testenv.Equal(t, "the run before was over or waiting", run.Done() || run.Status == lifecycle.AwaitingApproval, true)
			w.inputs[started.ID] = v
		}
	case "approve":
		if _, err := w.Approve(ctx, w.actor, run.ID, stack.Verdict{Digest: run.PlanDigest}); allowed(t, err) {
			w.approved[run.ID] = run.PlanDigest
		}
	case "reject":
		_, err := w.Reject(ctx, w.actor, run.ID, stack.Verdict{})
		allowed(t, err)
	case "cancel":
		_, err := w.Cancel(ctx, w.actor, run.ID, false)
		allowed(t, err)
	}
}

// work takes a run if there is one, and otherwise moves some worker one step on.
func (w *world) work(t *rapid.T) {
	ctx := context.Background()
	if lease, err := w.takeFrom(w.pool); allowed(t, err) {
		task, err := w.runner.Task(ctx, lease)
		testenv.Must(t, err)
		w.workers = append(w.workers, &simulated{lease: lease, task: task, planned: task.Parked != nil, serial: task.State.Serial()})
		return
	}
	if len(w.workers) > 0 {
		w.step(t, w.workers[len(w.workers)-1-rapid.SampledFrom([]int{0, 0, 0, 1, 2}).Draw(t, "age")%len(w.workers)])
	}
}

func (w *world) step(t *rapid.T, s *simulated) {
	ctx := context.Background()
	switch luck := rapid.IntRange(0, 9).Draw(t, "luck"); {
	case luck == 9:
		allowed(t, w.runner.End(ctx, s.lease, lifecycle.Outcome{Cause: rapid.SampledFrom([]lifecycle.Cause{lifecycle.Broke, lifecycle.Stopped}).Draw(t, "cause")}))
	case luck == 8:
		_, err := w.runner.Renew(ctx, s.lease, 0)
		allowed(t, errors.Join(err, w.runner.Reap(ctx)))
	case !s.planned:
		review := plan.Review{Changes: plan.Changes{Replace: rapid.IntRange(0, 1).Draw(t, "replacements")}}
		next, err := w.runner.SavePlan(ctx, s.lease, record.Plan{Review: review, StateNumber: s.task.Stack.StateNumber, FileHash: [32]byte{byte(s.lease.Fence)}})
		s.planned, s.mustWait = allowed(t, err), next == lifecycle.ThenPark
	case s.mustWait:
		allowed(t, w.runner.Park(ctx, s.lease, nil))
	case !s.started:
		if s.started = allowed(t, w.runner.StartApply(ctx, s.lease, record.Secrets{})); s.started {
			w.checkStart(t, s)
		}
	case luck%2 == 0:
		s.serial++
		snapshot, err := state.Parse([]byte(strings.Replace(string(state.Empty(w.row(t).Lineage).File()), `"serial":0`, fmt.Sprint(`"serial":`, s.serial), 1)))
		testenv.Must(t, errors.Join(err, w.runner.SaveState(ctx, s.lease, snapshot)))
		if _, err := w.runner.Renew(ctx, s.lease, 1<<42); err == nil {
			w.serial = s.serial
		}
	default:
		allowed(t, w.runner.End(ctx, s.lease, lifecycle.Outcome{Cause: lifecycle.Completed}))
	}
}

func (w *world) row(t *rapid.T) db.Stack {
	row, err := w.db.GetStack(context.Background(), w.actor.TenantID, w.stackID)
	testenv.Must(t, err)
	return row
}

func (w *world) checkStart(t *rapid.T, s *simulated) {
	run := w.stack(t).Run
	testenv.Equal(t, "the run that applies is the latest", s.lease.RunID, run.ID)
	testenv.Equal(t, "it had applied before", w.applied[run.ID], false)
	testenv.Equal(t, "the state it planned from", s.task.Stack.StateNumber, w.row(t).StateNumber)
	if run.Action != lifecycle.Destroy && run.Changes.Destructive() {
		testenv.Equal(t, "approved digest", w.approved[run.ID], run.PlanDigest)
	}
	w.applied[run.ID], w.current = true, w.inputs[run.ID]
}

func (w *world) check(t *rapid.T) {
	made := w.stack(t)
	testenv.Equal(t, "the stack's input is that of its last apply", string(made.Inputs["v"]), w.current)
	if made.Run.Status != lifecycle.Applying {
		file, err := w.State(context.Background(), w.actor, w.stackID, 0)
		testenv.Must(t, err)
		current, err := state.Parse(file)
		testenv.Must(t, err)
		testenv.Equal(t, "the state has all that was stored", current.Serial() >= w.serial, true)
	}
	if made.Run.Done() {
		busy := []lifecycle.StackStatus{lifecycle.StackProvisioning, lifecycle.StackUpdating, lifecycle.StackDestroying}
		testenv.Equal(t, "the stack is busy with no run", slices.Contains(busy, made.Status), false)
	}
}

func TestPromisesHoldInAnyOrderOfEvents(t *testing.T) {
	s := newSite(t)
	testenv.Property(t, func(t *rapid.T) {
		w := &world{site: s, pool: strings.ReplaceAll(store.NewID("p"), "_", "-"), applied: map[string]bool{}, approved: map[string]string{}, inputs: map[string]string{}}
		w.actor = s.newTenant(t, w.pool)
		w.stackID = s.order(t, w.actor).ID
		for range 15 {
			for range rapid.IntRange(0, 4).Draw(t, "steps") {
				w.work(t)
				w.check(t)
			}
			w.person(t)
			w.check(t)
		}
	})
	reached := testenv.Query[[]string](t, s.db.Pool.Config().ConnString(), "SELECT array_agg(DISTINCT type) FROM events")
	for _, status := range db.AllRunStatusValues() {
		testenv.Equal(t, "some run was "+string(status), slices.Contains(reached, "run."+string(status)), status != db.RunStatusWaiting)
	}
}
