package lifecycle

import (
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
)

// An Expiry is when a stack is to be destroyed, and how that stands.
type Expiry struct {
	At          *time.Time // nil for never
	DueAt       *time.Time // of the next warning, or the next try to destroy the stack
	HeldBecause string     // why the stack is past its time, and not being destroyed
	Stopped     bool       // its destroy was rejected or cancelled, so only a new expiry starts another
}

// warnings are how long before a stack expires that events say so.
var warnings = []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour}

// HasPassed reports whether the stack's time is up.
func (e *Expiry) HasPassed(now time.Time) bool { return hasPassed(e.At, now) }

// IsDue reports whether it is time for a warning, or for a try to destroy the stack.
func (e *Expiry) IsDue(now time.Time) bool { return hasPassed(e.DueAt, now) && !e.Stopped }

// Warned notes that the warning which was due has been given.
func (e *Expiry) Warned(now time.Time) { e.DueAt = new(nextWarning(*e.At, now)) }

// Hold notes why the stack cannot be destroyed yet, and reports whether that reason is new.
// Whatever may lift the hold makes the expiry due again.
func (e *Expiry) Hold(why string) (isNew bool) {
	isNew = why != e.HeldBecause
	e.DueAt = nil
	e.HeldBecause = why
	return isNew
}

// Retry makes an expiry that is held due again.
func (e *Expiry) Retry(now time.Time) {
	if e.HeldBecause != "" && !e.Stopped {
		e.DueAt = &now
	}
}

// Started notes that the stack's destroy has been started.
func (e *Expiry) Started() { e.Hold("") }

// firstWarning is half-way for a stack that has less time left than any warning gives.
func firstWarning(expiresAt, now time.Time) time.Time {
	if next := nextWarning(expiresAt, now); next.Before(expiresAt) {
		return next
	}
	return now.Add(expiresAt.Sub(now) / 2)
}

// nextWarning returns expiresAt if no warning is left.
func nextWarning(expiresAt, now time.Time) time.Time {
	for _, lead := range warnings {
		if expiresAt.Sub(now) > lead {
			return expiresAt.Add(-lead)
		}
	}
	return expiresAt
}

// ExpireAt gives the stack a new time to be destroyed at, or for nil none. That ends any hold.
func (s *Stack) ExpireAt(at *time.Time, now time.Time) {
	s.Expiry = Expiry{At: at}
	if at != nil {
		s.Expiry.DueAt = new(firstWarning(*at, now))
	}
}

// CheckExpiry says why the stack may not have this time, or for nil none, given the longest that it may live. Otherwise it returns "".
func (s *Stack) CheckExpiry(at *time.Time, maxLifetime time.Duration, now time.Time) string {
	if hasPassed(at, now) {
		return "must be in the future; to end the stack now, destroy it"
	}
	limit := s.CreatedAt.Add(maxLifetime)
	shortens := at != nil && (s.Expiry.At == nil || at.Before(*s.Expiry.At))
	passesLimit := maxLifetime > 0 && (at == nil || at.After(limit))
	if passesLimit && !shortens {
		return fmt.Sprintf("would pass the stack's maximum lifetime of %s, which ends at %s",
			fault.Duration(maxLifetime), limit.UTC().Format(time.RFC3339))
	}
	return ""
}

// settleExpiry decides whether an expired stack's destroy is due again, now that its current run has ended.
func settleExpiry(stack *Stack, run *Run, now time.Time) {
	e := &stack.Expiry
	if !stack.IsLive() {
		*e = Expiry{At: e.At}
		return
	}
	if !e.HasPassed(now) {
		return
	}
	wasCancelled := run.Status == Cancelled && run.Stop.Reason != StoppedByTimeout
	switch {
	case run.Action == Destroy && (run.Status == Rejected || wasCancelled):
		e.Hold(fmt.Sprintf("Its destroy, run %s, is %s; destroy the stack, or give it a new expiry.", run.ID, run.Status))
		e.Stopped = true
	case e.Stopped:
	case run.Action == Destroy && run.Status == Failed: // trying again would end the same way
		e.Hold(fmt.Sprintf("Its destroy, run %s, is failed; it is tried again after the stack's next run, or a change of its workspace.", run.ID))
	default:
		e.DueAt = &now
	}
}
