package stack

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/plan"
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

// tellDrift announces that the stack has drifted, or is rid of that.
func (l *locked) tellDrift(ctx context.Context, was DriftStatus) error {
	if now := l.stack.Drift; now == was || now != Drifted && (now != Clean || was != Drifted) {
		return nil
	}
	return l.tell(ctx, "stack."+string(l.stack.Drift), l.run.ID, map[string]string{"message": l.run.Message})
}

// endCheck gives the stack a check's result, unless the check was cancelled or is only of a part, and has end end the run.
func (l *locked) endCheck(ctx context.Context, review plan.Review, end func(context.Context, RunStatus, string) error) error {
	status, message := Drifted, "The stack has drifted: "+review.DriftSummary()+"; an update repairs it, or a refresh accepts it into the state."
	switch {
	case len(review.Drift) == 0:
		status, message = Clean, "The resources match the state"+pending(review.Resources)+"."
	case !slices.ContainsFunc(review.Drift, func(f plan.Finding) bool { return f.Kind != plan.Harmless }):
		message = "The stack has drifted: " + review.DriftSummary() + "; a refresh accepts that into the state."
	}
	if l.run.CancelledBy != "" || l.run.RootID != "" && l.run.Path == "" {
		return end(ctx, Succeeded, message)
	}
	was := l.stack.Drift
	noteDrift(&l.stack, l.run, status)
	l.run.Message = message
	return cmp.Or(l.tellDrift(ctx, was), end(ctx, Succeeded, message))
}

func checkFailed(why string) string {
	return "The check failed, so it is unknown whether the stack has drifted: " + why + "."
}

func refreshMessage(review plan.Review) string {
	if len(review.Drift) == 0 {
		return "The state was up to date" + pending(review.Remaining) + "."
	}
	return "The state now matches the resources, none of which was touched" + cmp.Or(pending(review.Remaining), ", and nothing differs from the configuration") + "."
}

func pending(resources []plan.Resource) string {
	if len(resources) == 0 {
		return ""
	}
	return "; the resources still differ from the configuration, so the next update will " + plan.Summary(resources)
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
	version, err := versionFor(ctx, s.catalog.In(l.Tx), l.stack, "")
	if err != nil {
		return err
	}
	return s.start(ctx, l, draft{action: Drift, version: version, inputs: inputs, aside: true, scheduled: true})
}

func someTimeWithin(interval time.Duration) *time.Time { return new(time.Now().Add(rand.N(interval))) }
