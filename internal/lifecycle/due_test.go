package lifecycle

import (
	"fmt"
	"testing"
	"time"
)

const day = 24 * time.Hour

func TestWarningsComeAtTheirLeadsAndThenTheExpiry(t *testing.T) {
	for lifetime, want := range map[time.Duration][]time.Duration{
		30 * day:         {7 * day, day, time.Hour, 0},
		3 * time.Hour:    {time.Hour, 0},
		10 * time.Minute: {5 * time.Minute, 0},
	} {
		var stack Stack
		stack.ExpireAt(new(start.Add(lifetime)), start)
		var leads []time.Duration
		for range want {
			now := *stack.Expiry.DueAt
			leads = append(leads, stack.Expiry.At.Sub(now))
			stack.Expiry.Warned(now)
		}
		equal(t, "warnings of "+lifetime.String(), leads, want)
	}
}

func TestExpiredStacksDestroyIsStartedAgainOnlyIfNobodyDecidedAgainstIt(t *testing.T) {
	for name, c := range map[string]struct {
		end              RunStatus
		stop             StopReason
		isDue, isStopped bool
	}{
		"superseded":           {end: Superseded, isDue: true},
		"not approved in time": {end: Cancelled, stop: StoppedByTimeout, isDue: true},
		"failed":               {end: Failed},
		"rejected":             {end: Rejected, isStopped: true},
		"cancelled":            {end: Cancelled, stop: StoppedByPerson, isStopped: true},
	} {
		stack, run := ready(Destroy)
		stack.Expiry.At = &start
		run.Stop.Reason = c.stop
		pass(t, stack, run, Planning, AwaitingApproval, c.end)
		stack.FillDueTimes(Workspace{}, start)
		equal(t, name+": due", stack.Expiry.IsDue(start), c.isDue)

		update := NewRun(stack, "run_2", RunDraft{Action: Update}, start)
		pass(t, stack, update, Applying, Succeeded)
		equal(t, name+": due after another run", stack.Expiry.IsDue(start), !c.isStopped)

		stack.ExpireAt(new(start.Add(time.Minute)), start)
		equal(t, name+": due at a new expiry", stack.Expiry.IsDue(start.Add(time.Minute)), true)
	}
}

func TestDueTimesAreFilledAndClearedButNeverMoved(t *testing.T) {
	w := Workspace{DriftInterval: day}
	stack := Stack{Status: StackReady, Kind: OwnedComponent, ParentID: "parent"}
	has := func() [2]bool {
		stack.FillDueTimes(w, start)
		return [2]bool{stack.Drift.DueAt != nil, stack.Expiry.DueAt != nil}
	}
	equal(t, "times of an owned component", has(), [2]bool{false, false})
	stack.Detach()
	stack.Expiry.At = new(start.Add(day))
	equal(t, "times of a detached one", has(), [2]bool{true, true})
	before := stack
	has()
	equal(t, "the stack after another save", stack, before)
	stack.Status = StackDestroyed
	equal(t, "times of a destroyed one", has(), [2]bool{false, false})
	stack.Status = StackInterrupted
	equal(t, "times of one that a late state has reopened", has(), [2]bool{true, true})
}

func TestScheduledChecksKeepTheirPaceAndSpreadAfterAnOutage(t *testing.T) {
	w := Workspace{DriftInterval: day}
	stack := Stack{Drift: DriftState{DueAt: &start}}
	equal(t, "due early", stack.TakeDueCheck(w, start.Add(-time.Second)), false)
	equal(t, "due", stack.TakeDueCheck(w, start.Add(time.Minute)), true)
	equal(t, "the next", *stack.Drift.DueAt, start.Add(day))
	later := start.Add(10 * day)
	equal(t, "due after an outage", stack.TakeDueCheck(w, later), true)
	equal(t, "the next is within a day", stack.Drift.DueAt.Sub(later).Truncate(day), time.Duration(0))
}

func TestExpiryMovesWithinTheMaximumLifetime(t *testing.T) {
	stack := Stack{CreatedAt: start, Expiry: Expiry{At: new(start.Add(9 * day))}} // from before the rule
	for at, want := range map[*time.Time]string{
		new(start.Add(7 * day)):  "",
		new(start.Add(8 * day)):  "", // it shortens
		new(start.Add(10 * day)): "maximum lifetime",
		nil:                      "maximum lifetime",
		&start:                   "in the future",
	} {
		got := stack.CheckExpiry(at, 7*day, start)
		equal(t, fmt.Sprint(at, " is refused"), got != "", want != "")
		contains(t, got, want)
	}
}
