package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A stack with components has a run that coordinates, and holds no worker. Each component has a run of its own beneath that one,
// and so has the stack's own module. The topmost run is the root. Whenever any of them moves, the root is woken for a round:
// one transaction that looks at the whole tree, and starts, releases or stops what it can.
//
// coordinate.go has the round, converge.go the components that a version asks for, dismantle.go those that are let go,
// and gather.go the plan of the whole.

const wakeSubject = "wakeups"

// wake asks for a round for the tree that the run is in, and at its end for those that use its stack.
func (l *locked) wake(ctx context.Context) (err error) {
	inTree, awaited := l.run.Coordinates || l.run.RootID != "", l.stack.Component && isDone(l.run.Status) && !l.run.Aside
	if inTree {
		err = l.Wake(ctx, l.run.TenantID, l.run.WorkspaceID, rootOf(l.run))
	}
	if awaited && err == nil {
		err = l.WakeUsers(ctx, l.stack.TenantID, l.stack.ID)
	}
	if (inTree || awaited) && err == nil {
		err = l.Announce(ctx, wakeSubject)
	}
	return err
}

// WatchForWakeups signals, until ctx ends, when Coordinate has work.
func (s *Service) WatchForWakeups(ctx context.Context) <-chan struct{} {
	return s.db.Watch(ctx, wakeSubject)
}

// Coordinate does a round for the roots that have waited longest for one, and reports whether there were any.
// Any number of processes may call it at once.
func (s *Service) Coordinate(ctx context.Context) (bool, error) {
	const atOnce = 500
	woken, err := s.db.ListWakeups(ctx, atOnce)
	errs := []error{err}
	for _, w := range woken {
		if err := s.db.InTx(ctx, func(tx *store.Tx) error { return s.round(ctx, tx, w) }); err != nil {
			errs = append(errs, fmt.Errorf("coordinate run %s: %w", w.RunID, err))
		}
	}
	return len(woken) > 0, errors.Join(errs...)
}

// A round is one look at a tree of runs.
type round struct {
	*Service
	tx        *store.Tx
	root      *locked
	workspace *workspace.Workspace
	children  map[string][]db.Run // by parent, oldest first, as the round found them
	approved  map[string]string   // by run: the digest of its plan that the root's approval covers

	planning, applying int
	held               []heldRun
	notes              []plan.Component // of the components that have no run
	awaited            string           // a stack whose run, which is not of this tree, holds a component up

	advanced map[string]standing // by run that coordinates: each is looked at once
	joined   map[string]bool     // the shared components that something has asked for
	foregone map[string]bool     // the components whose destroy a preview has begun in this round
}

// A heldRun has a plan that the root has not released.
type heldRun struct{ stackID, runID string }

// round locks many stacks. A workspace's rounds go one at a time, so the order of their locks does not matter.
func (s *Service) round(ctx context.Context, tx *store.Tx, w db.ListWakeupsRow) error {
	if err := tx.LockName(ctx, w.TenantID, "components/"+w.WorkspaceID); err != nil {
		return err
	}
	if taken, err := tx.TakeWakeups(ctx, w.TenantID, w.RunID); err != nil || taken == 0 {
		return err
	}
	service := tenant.Service(w.TenantID)
	run, err := tx.GetRun(ctx, w.TenantID, w.RunID)
	if err != nil || !run.Coordinates || run.Status == Succeeded {
		return err
	}
	r := &round{Service: s, tx: tx, children: map[string][]db.Run{}, advanced: map[string]standing{}, joined: map[string]bool{}, foregone: map[string]bool{}}
	if r.root, err = lock(ctx, tx, service, run.StackID, run.ID); err != nil || r.root.run.Status == AwaitingApproval {
		return err
	}
	if r.workspace, err = s.workspaces.ByID(ctx, tx.Queries, service, run.WorkspaceID); err != nil {
		return err
	}
	under, err := tx.ListRunsUnder(ctx, w.TenantID, run.ID)
	if err != nil {
		return err
	}
	for _, child := range under {
		r.children[*child.ParentID] = append(r.children[*child.ParentID], child)
	}
	if err := r.readApproval(ctx); err != nil {
		return err
	}
	if _, err := r.advance(ctx, r.root, true); err != nil || isDone(r.root.run.Status) || isStopping(r.root.run) {
		return err
	}
	return r.decide(ctx)
}

func (r *round) lock(ctx context.Context, stackID, runID string) (*locked, error) {
	l, err := lock(ctx, r.tx, r.root.actor, stackID, runID)
	if err == nil {
		l.within = r.root.within
	}
	return l, err
}

// A standing is how far a component, or a stack's own module, has come.
type standing struct {
	done    bool
	outputs seal.Values      // nil while unknown; within it, so is a value without JSON
	version *catalog.Version // that the outputs are of, if not the one asked for
}

// A failure is an error that ends a run that coordinates, and not the round.
type failure string

func (f failure) Error() string { return string(f) }

func isFailure(err error) bool {
	_, is := errors.AsType[failure](err)
	return is
}

// advance does what can be done beneath a run that coordinates. Only in its turn is anything applied.
func (r *round) advance(ctx context.Context, l *locked, turn bool) (st standing, err error) {
	if err := r.noteApplies(ctx, l); err != nil {
		return st, err
	}
	if !isDone(l.run.Status) && !isStopping(l.run) {
		switch l.run.Action {
		case Create, Update:
			st, err = r.converge(ctx, l, turn)
		case Destroy:
			st, err = r.dismantle(ctx, l, turn)
		default:
			st, err = r.inspect(ctx, l, turn)
		}
		why, failed := errors.AsType[failure](err)
		if !failed {
			if err == nil && st.done {
				err = r.succeed(ctx, l)
			}
			return st, err
		}
		l.run.Failure = fault.Sentence(string(why))
		if err := l.save(ctx); err != nil {
			return st, err
		}
		return standing{}, l.wake(ctx) // the next round winds down, knowing of the runs that this one has started
	}
	return standing{}, r.windDown(ctx, l)
}

func isStopping(run db.Run) bool { return run.CancelledBy != "" || run.Failure != "" }

// noteApplies gives a stack its run's inputs and version once an apply has started anywhere beneath that run.
func (r *round) noteApplies(ctx context.Context, l *locked) error {
	if l.run.ApplyStartedAt != nil || isDone(l.run.Status) || !r.hasApplied(l.run) {
		return nil
	}
	return cmp.Or(r.takeInputs(l), l.save(ctx))
}

func (r *round) hasApplied(run db.Run) bool {
	return run.ApplyStartedAt != nil || slices.ContainsFunc(r.children[run.ID], r.hasApplied)
}

func (r *round) takeInputs(l *locked) error {
	inputs, err := r.runInputs(l.run)
	if err == nil {
		l.run.ApplyStartedAt = cmp.Or(l.run.ApplyStartedAt, new(time.Now()))
		l.stack.Version, l.stack.Inputs = l.run.Version, r.keys.SealJSON(stackInputsAt(l.stack.TenantID, l.stack.ID), inputs)
	}
	return err
}

// latest returns a parent's newest run for the component at this address, unless that gave way. For "" it is that of the stack's own module.
func (r *round) latest(parent *locked, address, stackID string) *db.Run {
	for _, run := range slices.Backward(r.children[parent.run.ID]) {
		if run.Path != within(parent.run.Path, address) || stackID != "" && run.StackID != stackID {
			continue
		}
		if run.Status == Superseded && !run.Scheduled {
			return nil
		}
		return &run
	}
	return nil
}

// drive moves one run on, and says how it stands.
func (r *round) drive(ctx context.Context, l *locked, turn bool) (standing, error) {
	if l.run.Coordinates && !isDone(l.run.Status) {
		if st, seen := r.advanced[l.run.ID]; seen {
			return st, nil
		}
		st, err := r.advance(ctx, l, turn)
		if r.advanced[l.run.ID] = st; isStopping(l.run) {
			r.planning++ // nothing is released while it winds down
		}
		if err != nil || !isDone(l.run.Status) {
			return st, err
		}
	}
	switch run := &l.run; {
	case run.Status == Succeeded && run.Preview:
		return r.planned(ctx, l, true)
	case run.Status == Succeeded:
		outputs, err := r.outputs(ctx, l.Queries, l.stack)
		return standing{done: true, outputs: outputs}, err
	case isDone(run.Status):
		return standing{}, failure(cmp.Or(run.Path, "The stack's own module") + " is " + string(run.Status) + ": " + run.Message)
	case !run.Released && (run.Status != Waiting || isStopping(*run)):
		r.planning++
		return standing{}, nil
	case run.Status != Waiting:
		r.applying++
		return r.planned(ctx, l, false)
	}
	if !l.run.Released && r.approved[l.run.ID] != l.run.PlanDigest {
		r.held = append(r.held, heldRun{l.stack.ID, l.run.ID})
		return r.planned(ctx, l, false)
	}
	if !l.run.Released {
		root := r.root.run
		l.run.Released, l.run.ApprovedBy, l.run.ApprovedFor, l.run.ExpiresAt = true, root.ApprovedBy, root.ApprovedFor, root.ExpiresAt
		if err := l.save(ctx); err != nil {
			return standing{}, err
		}
	}
	if turn {
		r.applying++
		if err := l.move(ctx, Queued, "Waiting for a worker to apply the plan."); err != nil {
			return standing{}, err
		}
	}
	return r.planned(ctx, l, false)
}

// planned returns the outputs that a run's plan foresees.
func (r *round) planned(ctx context.Context, l *locked, done bool) (standing, error) {
	effects, err := r.effects(ctx, l.Queries, l.run)
	if effects.Outputs == nil {
		effects.Outputs = seal.Values{}
	}
	return standing{done: done, outputs: effects.Outputs}, err
}

// windDown stops all that is beneath a run, and ends it once nothing there is at work.
func (r *round) windDown(ctx context.Context, l *locked) error {
	by, busy, interrupted := cmp.Or(l.run.CancelledBy, aFailure), false, false
	if isDone(l.run.Status) && l.run.CancelledBy == "" {
		by = "the end of run " + l.run.ID
	}
	for _, run := range r.children[l.run.ID] {
		child, err := r.lock(ctx, run.StackID, run.ID)
		if err != nil {
			return err
		}
		if !isDone(child.run.Status) && (child.run.Status != Applying || by != aFailure) {
			err = child.stop(ctx, by, l.run.CancelForced)
		}
		if err == nil && child.run.Coordinates && !isDone(child.run.Status) {
			_, err = r.advance(ctx, child, false)
		}
		if err != nil {
			return err
		}
		busy, interrupted = busy || !isDone(child.run.Status), interrupted || child.run.Status == Interrupted
	}
	if busy {
		return nil
	}
	if err := r.reload(ctx, l); err != nil {
		return err
	}
	if err := cmp.Or(r.takeRetention(ctx, l), r.discard(ctx, l)); err != nil || isDone(l.run.Status) {
		return err
	}
	if _, err := r.gather(ctx, l, nil); err != nil {
		return err
	}
	status, message := stoppedEarly(l.run)
	switch {
	case interrupted:
		status, message = Interrupted, cmp.Or(l.run.Failure, "The apply of a component was cut short; check its run, then retry or destroy the stack.")
	case l.run.Failure != "":
		status, message = Failed, l.run.Failure
	}
	return l.move(ctx, status, message)
}

// reload reads a stack again after the run of its own module, which has a copy of its own, may have saved it.
func (r *round) reload(ctx context.Context, l *locked) (err error) {
	l.stack, err = r.tx.GetStack(ctx, l.stack.TenantID, l.stack.ID)
	return err
}

// succeed ends a run that has all beneath it done.
func (r *round) succeed(ctx context.Context, l *locked) error {
	review, err := r.gather(ctx, l, nil)
	switch {
	case err != nil:
		return err
	case l.run.Preview:
		return l.move(ctx, Succeeded, previewMessage(review))
	case l.run.Action == Drift:
		return l.endCheck(ctx, review, l.move)
	}
	if err := cmp.Or(r.takeInputs(l), r.takeRetention(ctx, l), l.ConfirmLinks(ctx, l.stack.TenantID, l.stack.ID)); err != nil {
		return err
	}
	_, message, err := verdict(l.run, Outcome{Cause: Completed})
	if l.run.Action == Refresh {
		message = refreshMessage(review)
	}
	return cmp.Or(err, l.move(ctx, Succeeded, message))
}
