// Package schedule says when an operation is due, and what becomes of a time that could not be kept. It reads no clock.
package schedule

import (
	"strings"
	"time"
	_ "time/tzdata" // a small container has no zones of its own

	"github.com/robfig/cron/v3"

	"github.com/stackyard/stackyard/internal/fault"
)

// Grace is how late an operation may still start. To stop a machine hours after 19:00 would be a surprise.
const Grace = time.Hour

// retryEvery is how often a stack that cannot take a run is tried again within the grace.
const retryEvery = 10 * time.Second

// A Schedule runs an operation again and again.
type Schedule struct {
	Cron     string    `json:"cron"`
	TimeZone string    `json:"time_zone"`
	SetBy    string    `json:"set_by"`
	NextAt   time.Time `json:"next_at"`

	// HeldBecause says why the operation has not started, though NextAt has passed.
	HeldBecause string    `json:"held_because,omitempty"`
	RetryAt     time.Time `json:"retry_at,omitzero"`

	Last Outcome `json:"last,omitzero"`
}

// An Outcome is what became of one of a schedule's times: a run, or a miss.
type Outcome struct {
	At            time.Time `json:"at"`
	RunID         string    `json:"run_id,omitempty"`
	MissedBecause string    `json:"missed_because,omitempty"`
}

// New checks a cron expression of five fields and an IANA time zone.
func New(expression, timeZone, setBy string, now time.Time) (Schedule, error) {
	var faults fault.Fields
	fields := strings.Fields(expression)
	s := Schedule{Cron: strings.Join(fields, " "), TimeZone: timeZone, SetBy: setBy}
	if len(fields) != 5 || len(s.Cron) > 200 || strings.Contains(s.Cron, "=") {
		faults.Add("cron", "must have five fields: minute, hour, day of the month, month and weekday, as in 0 19 * * MON-FRI")
	} else if _, err := cron.ParseStandard(s.Cron); err != nil {
		faults.Add("cron", "cannot be read: %v", err)
	}
	if _, err := time.LoadLocation(timeZone); err != nil || timeZone == "" || timeZone == "Local" {
		faults.Add("time_zone", "must be a time zone's name, such as Europe/Berlin or UTC")
	}
	if faults != nil {
		return Schedule{}, faults.Err()
	}
	s.NextAt = s.after(now)
	if s.NextAt.IsZero() {
		faults.Add("cron", "names a day that never comes")
	}
	return s, faults.Err()
}

// after returns the first of the schedule's times after t, or the zero time.
//
// It goes by the wall clock, as people do. By itself the library would leave out a time that the clocks skip in spring,
// and take one twice that they repeat in autumn.
func (s Schedule) after(t time.Time) time.Time {
	times, cronErr := cron.ParseStandard("TZ=UTC " + s.Cron)
	zone, zoneErr := time.LoadLocation(s.TimeZone)
	if cronErr != nil || zoneErr != nil {
		return time.Time{}
	}
	for wall := times.Next(sameClock(t.In(zone), time.UTC)); !wall.IsZero(); wall = times.Next(wall) {
		if next := sameClock(wall, zone); next.After(t) {
			return next.UTC()
		}
	}
	return time.Time{}
}

// sameClock returns the moment at which a zone's clocks show what t's do.
func sameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

// DueAt returns when the schedule needs looking at, or the zero time for never.
func (s Schedule) DueAt() time.Time {
	if s.RetryAt.After(s.NextAt) {
		return s.RetryAt
	}
	return s.NextAt
}

// IsDue reports whether the operation should have started.
func (s Schedule) IsDue(now time.Time) bool { return !s.NextAt.IsZero() && !s.NextAt.After(now) }

// CatchUp passes over the times that can no longer be kept: those past their grace, and those that a later one has overtaken.
// It reports whether there were any. However many there were, they count as one miss.
func (s Schedule) CatchUp(now time.Time) (_ Schedule, hasMissed bool) {
	next := s.NextAt
	if now.Sub(next) > Grace {
		next = s.after(now.Add(-Grace))
	}
	for later := s.after(next); !next.IsZero() && !later.IsZero() && !later.After(now); later = s.after(next) {
		next = later
	}
	if next.Equal(s.NextAt) {
		return s, false
	}
	why := s.HeldBecause
	if why == "" {
		why = "The service was not running, or was paused."
	}
	return s.moveTo(next, Outcome{MissedBecause: why}), true
}

// Started returns the schedule once its due time has had its run.
func (s Schedule) Started(runID string) Schedule {
	return s.moveTo(s.after(s.NextAt), Outcome{RunID: runID})
}

// Missed returns the schedule once its due time has been given up.
func (s Schedule) Missed(why string) Schedule {
	return s.moveTo(s.after(s.NextAt), Outcome{MissedBecause: why})
}

// Held returns the schedule while its stack cannot take the run.
func (s Schedule) Held(why string, now time.Time) Schedule {
	s.HeldBecause = why
	s.RetryAt = now.Add(retryEvery).UTC()
	return s
}

func (s Schedule) moveTo(next time.Time, last Outcome) Schedule {
	last.At = s.NextAt
	return Schedule{Cron: s.Cron, TimeZone: s.TimeZone, SetBy: s.SetBy, NextAt: next, Last: last}
}
