package stack

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A DriftStatus says whether a stack's resources were as its state has them, when last seen.
type DriftStatus = db.DriftStatus

// The drift statuses.
const (
	Unknown = db.DriftStatusUnknown
	Clean   = db.DriftStatusClean
	Drifted = db.DriftStatusDrifted
)

// A DriftState is a drift status, with the run that found it: a check, or an apply.
type DriftState struct {
	Status DriftStatus
	RunID  string
	At     *time.Time
	DueAt  *time.Time // of the next scheduled check
}

func noteDrift(stack *db.Stack, run db.Run, status DriftStatus) {
	stack.Drift, stack.DriftRunID, stack.DriftAt = status, run.ID, new(time.Now())
}

// endCheck ends a leased drift check that has its plan.
func (l *locked) endCheck(ctx context.Context, review plan.Review) error {
	message, err := l.noteFindings(ctx, review)
	if err != nil {
		return err
	}
	return l.release(ctx, Succeeded, message)
}

// noteFindings gives the stack the check's result, unless the check has been cancelled, and returns the run's message.
func (l *locked) noteFindings(ctx context.Context, review plan.Review) (message string, err error) {
	status, message := Drifted, "The stack has drifted: "+review.DriftSummary()+"; an update repairs it, and a refresh accepts it into the state."
	if len(review.Drift) == 0 {
		status, message = Clean, "The resources have not been changed outside"+pending(review.Resources)+"."
	}
	if l.run.CancelledBy != "" {
		return message, nil
	}
	if status != l.stack.Drift && (status == Drifted || l.stack.Drift == Drifted) {
		err = l.tell(ctx, "stack."+string(status), l.run.ID, map[string]string{"message": message})
	}
	noteDrift(&l.stack, l.run, status)
	return message, err
}

func refreshMessage(review plan.Review) string {
	if len(review.Drift) == 0 {
		return "The state already matched the resources" + pending(review.Remaining) + "."
	}
	return "The state now matches the resources, none of which was touched" + cmp.Or(pending(review.Remaining), ", and nothing differs from the configuration") + "."
}

func pending(resources []plan.Resource) string {
	if len(resources) == 0 {
		return ""
	}
	return "; they still differ from the configuration, so the next update will " + plan.Summary(resources)
}

// checkIfDue queues a stack's scheduled check, if the stack is ready and idle, and sets the time of the next.
func (s *Service) checkIfDue(ctx context.Context, l *locked) error {
	if !hasPassed(l.stack.DriftDueAt) {
		return nil
	}
	w, err := l.workspace(ctx)
	if err != nil {
		return err
	}
	switch l.stack.DriftDueAt = new(l.stack.DriftDueAt.Add(w.DriftInterval)); {
	case w.DriftInterval == 0:
		l.stack.DriftDueAt = nil
	case hasPassed(l.stack.DriftDueAt): // after a long outage, the checks must not stay bunched
		l.stack.DriftDueAt = someTimeWithin(w.DriftInterval)
	}
	open, err := l.ListOpenRuns(ctx, l.stack.TenantID, l.stack.ID)
	if err != nil || len(open) > 0 || l.stack.Status != db.StackStatusReady {
		return cmp.Or(err, l.saveStack(ctx))
	}
	inputs, err := s.stackInputs(l.stack)
	if err != nil {
		return err
	}
	return s.start(ctx, l, draft{id: store.NewID("run"), action: Drift, version: l.stack.Version, inputs: inputs, aside: true})
}

func someTimeWithin(interval time.Duration) *time.Time { return new(time.Now().Add(rand.N(interval))) }
