package blueprint

import (
	"errors"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
)

// A progress is how far a component, or a stack's own module, has come.
type progress struct {
	done    bool
	outputs seal.Values    // nil while unknown; within it, so is a value without JSON
	schema  *module.Schema // that the outputs are of, if not that of the version asked for
}

// coordinate does what can be done beneath a run that coordinates. Nothing there is applied unless it may apply.
// Any error from beneath is a failure of this run, in words for people.
func (w *walk) coordinate(run *lifecycle.Run, mayApply bool) progress {
	if !run.IsDone() && !run.HasApplied() && w.hasApplied(run) {
		w.do(w.noteApply(run))
	}
	if run.IsDone() || run.IsWindingDown() {
		w.windDown(run)
		return progress{}
	}
	c, isLoaded := w.newCoordination(run)
	if !isLoaded {
		return progress{}
	}
	p, err := c.advance(mayApply)
	if err == nil {
		err = w.checkProgress(run)
	}
	if err != nil {
		w.failures = append(w.failures, err.Error())
		w.do(w.fail(run, err.Error()))
		return progress{}
	}
	isIdle := w.stopUnwanted(run)
	if p.done && isIdle && (mayApply || run.OnlyReads()) {
		c.succeed()
	}
	p.done = p.done && isIdle && run.IsPreview() // any other is done once its end has been stored
	return p
}

// maxTries bounds the runs that one component gets beneath one parent.
const maxTries = 50

// checkProgress fails if a component is planned again and again, as it would be if what it reads differed in each plan.
func (w *walk) checkProgress(parent *lifecycle.Run) error {
	for _, run := range w.children[parent.ID] {
		if len(w.atAddress[place{parent.ID, run.Path}]) > maxTries {
			return fault.New(fault.Invalid, "%s, because it was planned %d times and each plan was outdated.", couldNot(run), maxTries)
		}
	}
	return nil
}

// stopUnwanted stops the runs beneath a parent that the walk has not come to, and reports whether there were none.
// Such a run was planned from outputs that are no longer known, and must not keep another tree waiting.
func (w *walk) stopUnwanted(parent *lifecycle.Run) (isIdle bool) {
	isIdle = true
	for _, run := range w.children[parent.ID] {
		if run.IsDone() || w.visited[run.ID] {
			continue
		}
		isIdle = false
		steps := w.giveWay(run)
		w.whenIdle = append(w.whenIdle, steps...)
	}
	return isIdle
}

// supersede ends a run that is no longer wanted as it is, and reports whether it has ended.
func (w *walk) supersede(run *lifecycle.Run) (hasEnded bool) {
	if run.IsDone() {
		return true
	}
	w.visited[run.ID] = true
	steps := w.giveWay(run)
	w.changes = append(w.changes, steps...)
	return false
}

// giveWay returns the step that stops an unfinished run, if it still needs one. An apply is left to finish.
func (w *walk) giveWay(run *lifecycle.Run) []Step {
	w.planning++
	switch {
	case run.Status == lifecycle.Applying:
	case !run.Stop.IsAsked():
		return []Step{w.stopRun(run, lifecycle.ForNewerRun)}
	case run.Coordinates:
		w.coordinate(run, false)
	}
	return nil
}

// drive moves one run beneath the root on, and says how it stands. It fails if the run has, or is about to.
func (w *walk) drive(run *lifecycle.Run, mayApply bool) (progress, error) {
	w.visited[run.ID] = true
	if w.goesWrong(run) {
		return progress{}, errors.New(failureOf(run))
	}
	if run.Needed && !run.IsDone() {
		w.isNeeded = true
		mayApply = true
	}
	switch {
	case run.Status == lifecycle.Succeeded && run.IsPreview():
		return progress{done: true, outputs: w.plannedOutputs(run)}, nil
	case run.Status == lifecycle.Succeeded:
		return progress{done: true, outputs: w.outputsOf(w.Stacks[run.StackID])}, nil
	case run.Coordinates:
		if run.IsWindingDown() {
			w.planning++
		}
		return w.coordinate(run, mayApply), nil
	case run.IsWindingDown(), run.Status == lifecycle.Planning, !run.HasPlan():
		w.planning++
		return progress{}, nil
	default:
		w.drivePlanned(run, mayApply)
		return progress{outputs: w.plannedOutputs(run)}, nil
	}
}

// goesWrong reports whether a run has ended badly, or is bound to. Its parent need not wait for the end to start nothing more.
func (w *walk) goesWrong(run *lifecycle.Run) bool {
	if run.IsDone() {
		return run.Status != lifecycle.Succeeded
	}
	hasFailed := run.Failure != "" && !w.failedTooEarly(run)
	return hasFailed || run.Stop.Reason == lifecycle.StoppedByPerson
}

func (w *walk) drivePlanned(run *lifecycle.Run, mayApply bool) {
	switch run.Status {
	case lifecycle.Held:
		if w.isApproved(run) {
			w.do(w.release(run, true))
		} else {
			w.held = append(w.held, run)
		}
	case lifecycle.Released:
		if mayApply {
			w.do(w.queue(run))
		}
	default:
		w.applying++
	}
}

// isApproved reports whether the root's approval covers a run's plan: it must be the very one that was shown.
func (w *walk) isApproved(run *lifecycle.Run) bool {
	return w.Root.Plan.ApprovedBy != "" && w.Plans[w.Root.ID].Covers[run.ID] == run.Plan.Digest
}

// plannedOutputs returns the outputs that a run's plan foresees, and never nil.
func (w *walk) plannedOutputs(run *lifecycle.Run) seal.Values {
	if outputs := w.Plans[run.ID].Outputs; outputs != nil {
		return outputs
	}
	return seal.Values{}
}

// isOutdated reports whether a run waits with other inputs or dependencies than it should now have, since what it reads has changed.
func (w *walk) isOutdated(run *lifecycle.Run, has, shouldHave seal.Values, dependencies module.Upstreams) bool {
	differs := has.Differing(shouldHave) != nil || !run.Options.Dependencies.Equal(dependencies)
	return run.Status.Shown() == lifecycle.Waiting && !w.hasApplied(run) && differs
}
