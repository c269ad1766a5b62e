package schedule

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/testenv"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	testenv.Must(t, err)
	return parsed.UTC()
}

func TestTimesFollowTheZonesWallClock(t *testing.T) {
	for name, c := range map[string]struct {
		cron, from string
		want       []string
	}{
		"weekdays":       {"0 19 * * MON-FRI", "2026-01-09T12:00:00Z", []string{"2026-01-09T18:00:00Z", "2026-01-12T18:00:00Z"}},
		"a skipped hour": {"30 2 * * *", "2026-03-28T12:00:00Z", []string{"2026-03-29T01:30:00Z", "2026-03-30T00:30:00Z"}},
		"a repeated one": {"30 2 * * *", "2026-10-24T12:00:00Z", []string{"2026-10-25T01:30:00Z", "2026-10-26T01:30:00Z"}},
	} {
		s, err := New(c.cron, "Europe/Berlin", "", at(t, c.from))
		testenv.Must(t, err)
		for _, want := range c.want {
			testenv.Equal(t, name, s.NextAt, at(t, want))
			s = s.Started("run")
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"@every 1s", "UTC", "five fields"},
		{"TZ=UTC 0 0 * *", "UTC", "five fields"},
		{"0 25 * * *", "UTC", "cannot be read"},
		{"0 0 30 2 *", "UTC", "never comes"},
		{"0 0 * * *", "Local", "time zone"},
		{"0 0 * * *", "Berlin", "time zone"},
	} {
		_, err := New(c[0], c[1], "", time.Unix(0, 0))
		if err == nil {
			t.Fatalf("%q in %s is taken", c[0], c[1])
		}
		testenv.Contains(t, err.Error(), c[2])
	}
}

func TestAfterAnyOutageAtMostOneTimeIsDueAndAnyOtherIsAMiss(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		start := time.Unix(1_770_000_000+r.Int64N(30_000_000), 0)
		s, err := New([]string{"*/5 * * * *", "0 19 * * 1-5", "30 2 1 * *"}[r.IntN(3)], "America/New_York", "", start)
		testenv.Must(t, err)
		now := s.NextAt.Add(time.Duration(r.Int64N(1 << r.IntN(52))))

		caught, hasMissed := s.CatchUp(now)
		testenv.Equal(t, "a time is passed over", !caught.NextAt.Equal(s.NextAt), hasMissed)
		testenv.Equal(t, "the miss is recorded", caught.Last.MissedBecause != "", hasMissed)
		if caught.IsDue(now) {
			testenv.Equal(t, "it is within its grace", now.Sub(caught.NextAt) <= Grace, true)
			testenv.Equal(t, "another is due after it", caught.Started("run").IsDue(now), false)
		}
	}
}
