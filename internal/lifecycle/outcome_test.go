package lifecycle

import (
	"testing"

	"github.com/stackyard/stackyard/internal/plan"
)

var byAnn = Stop{Reason: StoppedByPerson, By: "ann"}

func TestWhatAWorkersOutcomeMakesOfARun(t *testing.T) {
	for name, c := range map[string]struct {
		at      RunStatus
		stop    Stop
		outcome Outcome
		want    RunStatus
		says    string
	}{
		"a plan fails":                {Planning, Stop{}, Outcome{Cause: Broke, Detail: "no."}, Failed, "The plan failed: no."},
		"a plan's worker stops":       {Planning, Stop{}, Outcome{Cause: Stopped, Detail: "bye"}, Queued, "planned again"},
		"a plan is cancelled":         {Planning, byAnn, Outcome{Cause: Broke}, Cancelled, "by ann; nothing was applied"},
		"a check gives way":           {Planning, ForNewerRun, Outcome{Cause: Stopped}, Superseded, "gave way"},
		"a parked plan's worker":      {Queued, Stop{}, Outcome{Cause: Vanished, Detail: "gone"}, Queued, "another worker"},
		"a parked plan is outdated":   {Queued, Stop{}, Outcome{Cause: Outdated}, Queued, "planned again"},
		"an apply succeeds":           {Applying, byAnn, Outcome{Cause: Completed}, Succeeded, "is ready"},
		"an apply fails":              {Applying, Stop{}, Outcome{Cause: Broke, Detail: "it already exists"}, Failed, "--import"},
		"an engine is killed":         {Applying, Stop{}, Outcome{Cause: Broke, Killed: true}, Interrupted, "cut short"},
		"an apply is cancelled":       {Applying, byAnn, Outcome{Cause: Stopped}, Cancelled, "in mid-apply"},
		"an apply's worker stops":     {Applying, Stop{}, Outcome{Cause: Stopped}, Interrupted, "cut short"},
		"an apply's cancel is forced": {Applying, Stop{Reason: StoppedByPerson, By: "ann", Force: true}, Outcome{Cause: Stopped, Killed: true}, Interrupted, "ann forced"},
	} {
		stack, run := ready(Update)
		run.Stop = c.stop
		var ending Ending
		if c.at == Applying {
			pass(t, stack, run, Applying)
			ending = run.AfterApply(c.outcome, plan.Review{})
		} else {
			pass(t, stack, run, c.at)
			ending = run.BeforeApply(c.outcome)
		}
		must(t, End(stack, run, ending, start))
		equal(t, name, run.Status, c.want)
		contains(t, run.Message, c.says)
	}
}

func TestPlanThatKillsEveryWorkerIsGivenUp(t *testing.T) {
	stack, run := ready(Update)
	for range MaxLostLeases {
		equal(t, "status", run.Status, Queued)
		pass(t, stack, run, Planning)
		must(t, End(stack, run, run.BeforeApply(Outcome{Cause: Vanished}), start))
	}
	equal(t, "status", run.Status, Failed)
}

func TestStopEndsARunAtOnceUnlessSomeoneHoldsIt(t *testing.T) {
	stack, run := ready(Update)
	must(t, RequestStop(stack, run, ForFailure, true, start))
	equal(t, "status under a lease", run.Status, Queued)
	forced := Stop{Reason: StoppedByPerson, By: "bob", Force: true}
	for _, c := range [][2]Stop{{byAnn, byAnn}, {ForNewerRun, byAnn}, {forced, forced}, {byAnn, forced}} {
		must(t, RequestStop(stack, run, c[0], true, start))
		equal(t, "the stop that holds", run.Stop, c[1])
	}
	stack, run = ready(Update)
	must(t, RequestStop(stack, run, byAnn, false, start))
	equal(t, "status without a lease", run.Status, Cancelled)
}

func TestCheckGivesTheStackItsResult(t *testing.T) {
	for name, c := range map[string]struct {
		review plan.Review
		place  Place
		want   DriftStatus
	}{
		"no finding":             {plan.Review{}, Root, Clean},
		"a finding":              {plan.Review{Drift: []plan.Finding{{Kind: plan.Harmless}}}, Root, Drifted},
		"of the own module only": {plan.Review{}, OwnModule, DriftUnknown},
		"in another place":       {plan.Review{Redirects: []string{"elsewhere"}}, Root, DriftUnknown},
	} {
		stack, run := ready(Drift)
		run.Place = c.place
		pass(t, stack, run, Planning)
		must(t, End(stack, run, EndWithPlan(stack, run, c.review, start), start))
		equal(t, name, stack.Drift.Status, c.want)
	}
}
