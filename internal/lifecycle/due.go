package lifecycle

import (
	"math/rand/v2"
	"time"
)

func hasPassed(t *time.Time, now time.Time) bool { return t != nil && !t.After(now) }

// FillDueTimes gives a stack the due times that it should have, and clears those that it should not.
// It is called whenever a stack is saved. It never moves a time, since one that is set holds a decision.
func (s *Stack) FillDueTimes(w Workspace, now time.Time) {
	hasOwnChecks := s.IsLive() && s.Kind != OwnedComponent && w.DriftInterval > 0 // an owned component is checked with its parent
	switch {
	case !hasOwnChecks:
		s.Drift.DueAt = nil
	case s.Drift.DueAt == nil:
		s.Drift.DueAt = someTimeWithin(w.DriftInterval, now)
	}

	expires := s.IsLive() && s.Expiry.At != nil && !s.Expiry.Stopped
	switch {
	case !expires:
		s.Expiry.DueAt = nil
	case s.Expiry.DueAt == nil && !s.Expiry.HasPassed(now): // past its time, it is due again only when something lifts its hold
		s.Expiry.DueAt = new(firstWarning(*s.Expiry.At, now))
	}
}

// TakeDueCheck reports whether the stack's scheduled drift check is due, and if so sets the time of the next.
func (s *Stack) TakeDueCheck(w Workspace, now time.Time) bool {
	if !hasPassed(s.Drift.DueAt, now) || w.DriftInterval == 0 {
		return false
	}
	s.Drift.DueAt = new(s.Drift.DueAt.Add(w.DriftInterval))
	if hasPassed(s.Drift.DueAt, now) { // after a long outage, the checks must not stay bunched
		s.Drift.DueAt = someTimeWithin(w.DriftInterval, now)
	}
	return true
}

func someTimeWithin(interval time.Duration, now time.Time) *time.Time {
	return new(now.Add(rand.N(interval)))
}
