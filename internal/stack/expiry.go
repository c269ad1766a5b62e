package stack

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// warnings are how long before a stack expires that events say so.
var warnings = []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour}

func checkLifetime(text string, rule tenant.Lifetimes, faults *fault.Fields) time.Duration {
	lifetime := rule.Default
	if faults.ReadDuration("lifetime", text, &lifetime); rule.Max > 0 && (lifetime == 0 || lifetime > rule.Max) {
		faults.Add("lifetime", "must be at most %s, for this item in this workspace", fault.Duration(rule.Max))
	}
	return lifetime
}

// firstWarning is half-way for a stack that has less time left than any warning gives.
func firstWarning(expiresAt time.Time) *time.Time {
	if next := nextWarning(expiresAt); next.Before(expiresAt) {
		return &next
	}
	return new(expiresAt.Add(-time.Until(expiresAt) / 2))
}

// nextWarning returns expiresAt if there is none left.
func nextWarning(expiresAt time.Time) time.Time {
	for _, lead := range warnings {
		if time.Until(expiresAt) > lead {
			return expiresAt.Add(-lead)
		}
	}
	return expiresAt
}

// expireIfDue warns of a stack's expiry, or destroys the stack, or notes why it cannot yet.
func (s *Service) expireIfDue(ctx context.Context, l *locked) error {
	if !hasPassed(l.stack.ExpiryDueAt) {
		return nil
	}
	if l.stack.ExpiryStopped {
		l.stack.ExpiryDueAt = nil
		return l.saveStack(ctx)
	}
	data := map[string]string{"expires_at": l.stack.ExpiresAt.UTC().Format(time.RFC3339), "owner": l.stack.Owner}
	if !hasPassed(l.stack.ExpiresAt) {
		l.stack.ExpiryDueAt = new(nextWarning(*l.stack.ExpiresAt))
		data["message"] = "The stack will be destroyed at " + data["expires_at"] + ", unless it is extended."
		return cmp.Or(l.tell(ctx, "stack.expiring", "", data), l.saveStack(ctx))
	}

	destroy, err := s.draftRun(ctx, l, Request{Action: Destroy})
	if l.stack.Status == db.StackStatusInterrupted {
		err = fault.New(fault.WrongStatus, "Its last apply was cut short, so it gets no run until a person asks for one.")
	}
	was := l.stack.ExpiryHeld
	l.stack.ExpiryDueAt, l.stack.ExpiryHeld = nil, "" // whatever may lift a hold makes it due again
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		if l.stack.ExpiryHeld = fault.Sentence(refusal.Message); l.stack.ExpiryHeld == was {
			return l.saveStack(ctx)
		}
		data["message"] = "The stack has expired, and is not being destroyed yet. " + l.stack.ExpiryHeld
		return cmp.Or(l.tell(ctx, "stack.expiry_held", "", data), l.saveStack(ctx))
	}
	if err != nil {
		return err
	}
	destroy.options.Expiry, data["message"] = true, "The stack has expired, and is being destroyed."
	if err := l.tell(ctx, "stack.expired", "", data); err != nil {
		return err
	}
	return s.start(ctx, l, destroy)
}

// moveExpiry gives the stack a new time, or for nil none, within the longest that it may live.
func (s *Service) moveExpiry(ctx context.Context, l *locked, path string, to *time.Time, longest time.Duration) error {
	var faults fault.Fields
	limit, was := l.stack.CreatedAt.Add(longest), l.stack.ExpiresAt
	switch shortens := to != nil && (was == nil || to.Before(*was)); {
	case hasPassed(to):
		faults.Add(path, "must be in the future; to end the stack now, destroy it")
	case longest > 0 && !shortens && (to == nil || to.After(limit)):
		faults.Add(path, "would pass the stack's maximum lifetime of %s, which ends at %s", fault.Duration(longest), limit.UTC().Format(time.RFC3339))
	default:
		faults.CheckFuture(path, to)
	}
	if faults != nil {
		return faults.Err()
	}
	l.stack.ExpiresAt = to
	setExpiryDue(&l.stack, nil)
	if to != nil {
		l.stack.ExpiryDueAt = firstWarning(*to)
	}
	o, err := s.options(l.run)
	switch {
	case err != nil || !o.Expiry || isDone(l.run.Status):
		return err
	case l.run.ApplyStartedAt != nil:
		return fault.New(fault.RunActive, "The stack has expired, and run %s is destroying it.", l.run.ID)
	default:
		return l.stop(ctx, l.actor.Name, false)
	}
}
