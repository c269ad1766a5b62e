package stack

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/store/db"
)

// An Outcome is why a worker's part in a run is over. What that makes of the run depends on whether its apply had started.
type Outcome struct {
	Cause       Cause
	Detail      string // a clause in plain words, with secrets masked
	Interrupted bool   // the engine was told to stop
	Killed      bool   // the engine had no chance to write its last state
}

// A Cause is the kind of an Outcome.
type Cause int

// The causes.
const (
	Completed Cause = iota + 1
	Broke           // the engine or the worker met an error, or a time limit
	Stopped         // the worker was told to cancel, is shutting down, or could not keep its lease
	Outdated        // this worker cannot apply the plan
	vanished        // the lease ran out
)

// maxLostLeases ends a run whose plan brings down every worker that tries it.
const maxLostLeases = 5

// End ends a lease. The run's last checkpoint, if it has one, becomes the stack's state.
func (s *Service) End(ctx context.Context, lease Lease, o Outcome) error {
	return s.leased(ctx, lease, func(l *locked) error { return s.end(ctx, l, o) })
}

func (s *Service) end(ctx context.Context, l *locked, o Outcome) error {
	o.Detail = strings.TrimSuffix(o.Detail, ".")
	if l.run.Status == Applying {
		return s.endApply(ctx, l, o)
	}
	if o.Cause == vanished {
		l.run.LostLeases++
	}
	switch {
	case o.Cause == Completed && l.run.Status == Planning && l.run.PlanDigest != "":
		return s.endWithPlan(ctx, l)
	case o.Cause == Broke && l.run.Action == Drift:
		return l.release(ctx, Failed, checkFailed(o.Detail))
	case o.Cause == Broke:
		return l.release(ctx, Failed, "The plan failed: "+o.Detail+wayOut(l.run, o.Detail)+".")
	case l.run.LostLeases >= maxLostLeases:
		return l.release(ctx, Failed, fmt.Sprintf("The run was given up, because its worker vanished %d times; nothing was applied.", maxLostLeases))
	case l.run.Status == Queued && o.Cause != Outdated: // its plan is still parked
		return l.release(ctx, Queued, "Waiting for another worker, because "+o.Detail+".")
	default:
		return l.replan(ctx, "Nothing was applied: "+o.Detail)
	}
}

func (s *Service) endApply(ctx context.Context, l *locked, o Outcome) error {
	checkpoint, err := s.states.TakeCheckpoint(ctx, l.Tx, l.run)
	if err != nil {
		return err
	}
	if checkpoint != nil {
		number, secrets, err := s.addIfNewer(ctx, l, checkpoint)
		if err == nil && number > 0 {
			err = l.takeState(ctx, number, checkpoint, secrets)
		} else {
			checkpoint = nil
		}
		if err != nil {
			return err
		}
	}
	status, message, err := verdict(l.run, o)
	if err == nil && status == Succeeded && l.run.Action == Refresh {
		var review plan.Review
		review, _, err = s.shownReview(ctx, l.Queries, l.run)
		message = refreshMessage(review)
	}
	if err != nil {
		return err
	}
	switch {
	case status == Interrupted:
		err = s.noteLeftovers(ctx, l)
	case o.Interrupted: // an engine that stops in good order still drops the calls in flight, whose objects may be made
		var dropped bool
		if dropped, err = s.noteDropped(ctx, l); dropped {
			message += " The resources that were under way may exist, and are listed as unrecorded."
		}
	default:
		err = l.DeleteSteps(ctx, l.run.TenantID, l.run.ID)
	}
	if err != nil {
		return err
	}
	clash, err := s.settleClaims(ctx, l, checkpoint)
	if err != nil {
		return err
	}
	if clash != "" {
		message = strings.TrimSuffix(message, ".") + "; " + clash + "."
	}
	return l.release(ctx, status, message)
}

// verdict judges an apply. It counts as interrupted unless the engine ended by itself or on request, with its state written.
func verdict(run db.Run, o Outcome) (RunStatus, string, error) {
	switch {
	case o.Cause == Completed:
		changes, err := changesOf(run)
		message := "The stack is ready: " + changes.String()
		if run.Action == Destroy {
			message = "The stack is destroyed: " + changes.String()
		}
		if run.StackWas == db.StackStatusInterrupted {
			message += "; any resources that the interrupted run lists as outside the state are untouched"
		}
		return Succeeded, message + ".", err
	case o.Cause == Broke && !o.Killed:
		return Failed, "The apply failed: " + o.Detail + wayOut(run, o.Detail) + ".", nil
	case o.Cause == Stopped && !o.Killed && run.CancelledBy != "":
		return Cancelled, "Cancelled by " + run.CancelledBy + " in mid-apply; what was finished is in the state, so retry or destroy the stack.", nil
	case run.CancelForced:
		o.Detail = run.CancelledBy + " forced a cancel"
	}
	return Interrupted, "The apply was cut short because " + o.Detail + "; check the run's unrecorded resources, then retry or destroy the stack.", nil
}

var alreadyExists = regexp.MustCompile(`(?i)already[ _]?(exists|in use|owned)`)

// wayOut returns a clause of advice for a failure that a retry would only repeat.
func wayOut(run db.Run, failure string) string {
	switch {
	case run.Action == Destroy:
		return "; if the module is at fault, destroy the stack with a newer version, and as a last resort have an admin abandon it"
	case alreadyExists.MatchString(failure):
		return "; if that object is meant to be this stack's, adopt it with imports (stackyard stack update --import ADDRESS=ID), and otherwise choose another name"
	default:
		return ""
	}
}
