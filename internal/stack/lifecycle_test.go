package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/state"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestEveryRunCanReachAnEndAndNoApplyLeadsBack(t *testing.T) {
	for from, next := range transitions {
		testenv.Equal(t, string(from)+" can end", slices.ContainsFunc(next, isDone), true)
	}
	for _, to := range transitions[Applying] {
		testenv.Equal(t, "applying to "+string(to)+" is an end", isDone(to), true)
	}
}

// A world is one stack, with people and workers who act in any order. Workers keep old leases, and go on using them.
type world struct {
	*Service

	actor   tenant.Actor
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
	lease                      Lease
	task                       *Task
	planned, mustWait, started bool
	serial                     int64
}

// allowed passes the errors that a caller must expect.
func allowed(t *rapid.T, err error) bool {
	if _, refused := errors.AsType[*fault.Error](err); err != nil && !refused && !errors.Is(err, ErrLeaseGone) && !errors.Is(err, ErrNothingToRun) {
		t.Fatal(err)
	}
	return err == nil
}

func (w *world) stack(t *rapid.T) Stack {
	stack, err := w.Get(context.Background(), w.actor, w.stackID)
	testenv.Must(t, err)
	return stack
}

func (w *world) person(t *rapid.T) {
	ctx, run := context.Background(), w.stack(t).Run
	switch act := rapid.SampledFrom([]string{"update", "update", "approve", "approve", "approve", "destroy", "reject", "cancel"}).Draw(t, "person"); act {
	case "update", "destroy":
		v := fmt.Sprint(len(w.inputs))
		started, err := w.Start(ctx, w.actor, Request{StackID: w.stackID, Action: Action(act), Inputs: map[string]json.RawMessage{"v": []byte(v)}}, "")
		if allowed(t, err) {
			testenv.Equal(t, "the run before was over or waiting", run.Done() || run.Status == AwaitingApproval, true)
			w.inputs[started.ID] = v
		}
	case "approve":
		if _, err := w.Approve(ctx, w.actor, run.ID, run.PlanDigest); allowed(t, err) {
			w.approved[run.ID] = run.PlanDigest
		}
	case "reject":
		_, err := w.Reject(ctx, w.actor, run.ID, "")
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
		task, err := w.Task(ctx, lease)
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
		allowed(t, w.End(ctx, s.lease, Outcome{Cause: rapid.SampledFrom([]Cause{Broke, Stopped}).Draw(t, "cause")}))
	case luck == 8:
		_, err := w.Renew(ctx, s.lease, 0)
		allowed(t, errors.Join(err, w.Reap(ctx)))
	case !s.planned:
		review := plan.Review{Changes: plan.Changes{Replace: rapid.IntRange(0, 1).Draw(t, "replacements")}}
		next, err := w.SavePlan(ctx, s.lease, Planned{Review: review, StateNumber: s.task.StateNumber, FileHash: [32]byte{byte(s.lease.Fence)}})
		s.planned, s.mustWait = allowed(t, err), next == NextPark
	case s.mustWait:
		allowed(t, w.Park(ctx, s.lease, nil))
	case !s.started:
		if s.started = allowed(t, w.StartApply(ctx, s.lease, Secrets{})); s.started {
			w.checkStart(t, s)
		}
	case luck%2 == 0:
		s.serial++
		snapshot, err := state.Parse([]byte(strings.Replace(string(state.Empty(w.row(t).Lineage).File()), `"serial":0`, fmt.Sprint(`"serial":`, s.serial), 1)))
		testenv.Must(t, errors.Join(err, w.SaveState(ctx, s.lease, snapshot)))
		if _, err := w.Renew(ctx, s.lease, 1<<42); err == nil {
			w.serial = s.serial
		}
	default:
		allowed(t, w.End(ctx, s.lease, Outcome{Cause: Completed}))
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
	testenv.Equal(t, "the state it planned from", s.task.StateNumber, w.row(t).StateNumber)
	if run.Action != Destroy && run.Changes.Destructive() {
		testenv.Equal(t, "approved digest", w.approved[run.ID], run.PlanDigest)
	}
	w.applied[run.ID], w.current = true, w.inputs[run.ID]
}

func (w *world) check(t *rapid.T) {
	stack := w.stack(t)
	testenv.Equal(t, "the stack's input is that of its last apply", string(stack.Inputs["v"]), w.current)
	if stack.Run.Status != Applying {
		current, err := w.states.Current(context.Background(), w.db.Queries, w.row(t))
		testenv.Must(t, err)
		testenv.Equal(t, "the state has all that was stored", current.Serial() >= w.serial, true)
	}
	if stack.Run.Done() {
		busy := []Status{db.StackStatusProvisioning, db.StackStatusUpdating, db.StackStatusDestroying}
		testenv.Equal(t, "the stack is busy with no run", slices.Contains(busy, stack.Status), false)
	}
}

func TestPromisesHoldInAnyOrderOfEvents(t *testing.T) {
	s := newService(t)
	testenv.Property(t, func(t *rapid.T) {
		w := &world{Service: s, pool: strings.ReplaceAll(store.NewID("p"), "_", "-"), applied: map[string]bool{}, approved: map[string]string{}, inputs: map[string]string{}}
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
		testenv.Equal(t, "some run was "+string(status), slices.Contains(reached, "run."+string(status)), status != Waiting)
	}
}
