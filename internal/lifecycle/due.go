package lifecycle

import (
	"maps"
	"math/rand/v2"
	"time"

	"github.com/stackyard/stackyard/internal/schedule"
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

	s.ScheduleDueAt = s.firstSchedule()

	expires := s.IsLive() && s.Expiry.At != nil && !s.Expiry.Stopped
	switch {
	case !expires:
		s.Expiry.DueAt = nil
	case s.Expiry.DueAt == nil && !s.Expiry.HasPassed(now): // past its time, it is due again only when something lifts its hold
		s.Expiry.DueAt = new(firstWarning(*s.Expiry.At, now))
	}
}

// firstSchedule returns the earliest time at which one of a live stack's schedules needs looking at, or nil.
func (s *Stack) firstSchedule() (first *time.Time) {
	for _, each := range s.Schedules {
		at := each.DueAt()
		if s.IsLive() && !at.IsZero() && (first == nil || at.Before(*first)) {
			first = &at
		}
	}
	return first
}

// SetSchedule gives an operation a schedule, or for nil takes its schedule away.
func (s *Stack) SetSchedule(operation string, to *schedule.Schedule) {
	schedules := map[string]schedule.Schedule{}
	maps.Copy(schedules, s.Schedules)
	delete(schedules, operation)
	if to != nil {
		schedules[operation] = *to
	}
	s.Schedules = schedules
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
