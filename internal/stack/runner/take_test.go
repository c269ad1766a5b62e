package runner_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/workspace"
)

func TestLimitsHoldWhenManyWorkersTakeAtOnce(t *testing.T) {
	s := newSite(t)
	limitedTenant, limitedWorkspace := s.newTenant(t, "a"), s.newTenant(t, "b")
	_, err := s.db.LimitTenant(t.Context(), new(int32(3)), nil, nil, limitedTenant.TenantID)
	testenv.Must(t, err)
	_, err = s.workspaces.Update(t.Context(), limitedWorkspace, "main", workspace.Change{Limits: tenant.LimitChange{ConcurrentRuns: new(int32(2))}})
	testenv.Must(t, err)
	for range 20 {
		s.order(t, limitedTenant)
		s.order(t, limitedWorkspace)
	}
	for poolName, want := range map[string]int32{"a": 3, "b": 2} {
		var (
			workers sync.WaitGroup
			taken   atomic.Int32
		)
		for range 20 {
			workers.Go(func() {
				if _, err := s.takeFrom(poolName); err == nil {
					taken.Add(1)
				} else if !errors.Is(err, runner.ErrNothingToRun) {
					t.Error(err)
				}
			})
		}
		workers.Wait()
		testenv.Equal(t, "runs taken from pool "+poolName, taken.Load(), want)
	}
}

func TestTenantsTakeTurnsAndDriftChecksGoLast(t *testing.T) {
	s := newSite(t)
	a, b, c := s.newTenant(t, "p"), s.newTenant(t, "p"), s.newTenant(t, "p")
	driftOfC, driftOfA := s.checked(t, c), s.checked(t, a)
	next := func() string {
		lease, err := s.takeFrom("p")
		testenv.Must(t, err)
		testenv.Must(t, s.runner.End(t.Context(), lease, lifecycle.Outcome{Cause: lifecycle.Broke}))
		return lease.StackID
	}

	a1, a2, a3, a4 := s.order(t, a).ID, s.order(t, a).ID, s.order(t, a).ID, s.order(t, a).ID
	got := []string{next()}
	b1, b2 := s.order(t, b).ID, s.order(t, b).ID
	for range 7 {
		got = append(got, next())
	}
	testenv.Equal(t, "order of runs", got, []string{a1, b1, a2, b2, a3, a4, driftOfC, driftOfA})
}

// checked returns a new stack that has a drift check queued.
func (s *site) checked(t *testing.T, actor access.Actor) string {
	made := s.order(t, actor)
	_, err := s.Cancel(t.Context(), actor, made.Run.ID, false)
	testenv.Must(t, err)
	_, err = s.Start(t.Context(), actor, stack.Request{StackID: made.ID, Action: lifecycle.Drift}, "")
	testenv.Must(t, err)
	return made.ID
}

func TestDriftChecksLeaveHalfOfAWorkerForOrders(t *testing.T) {
	s := newSite(t)
	actor := s.newTenant(t, "p")
	for range 5 {
		s.checked(t, actor)
	}
	take := func() error {
		_, err := s.runner.Take(t.Context(), pool.Worker{ID: "wrk_test", Pool: "p", Slots: 4, Engines: []string{"terraform 1.11.4"}}, time.Hour)
		return err
	}
	testenv.Equal(t, "checks taken", []error{take(), take(), take()}, []error{nil, nil, runner.ErrNothingToRun})
	s.order(t, actor)
	testenv.Must(t, take())
}

func TestRunIsLeftToAWorkerWithItsEngine(t *testing.T) {
	s := newSite(t)
	actor := s.newTenant(t, "engines")
	s.publish(t, actor, "newer", "main.tf", `terraform { required_version = ">= 1.15" }`)
	first, err := s.Order(t.Context(), actor, stack.Order{Workspace: "main", Item: "newer"}, "")
	testenv.Must(t, err)
	second := s.order(t, actor)
	take := func(engines ...string) (string, error) {
		worker := pool.Worker{ID: "wrk_" + engines[0], Pool: "engines", Status: pool.Ready, Engines: engines}
		testenv.Must(t, pool.NewRegister(s.db).Announce(t.Context(), worker, time.Hour))
		lease, err := s.runner.Take(t.Context(), worker, time.Hour)
		return lease.StackID, err
	}

	_, err = take("tofu 1.15.0")
	testenv.Equal[error](t, "with the other engine", err, runner.Unmet{"terraform;>= 1.15", "terraform"})
	taken, _ := take("terraform 1.11.4")
	testenv.Equal(t, "what an older version takes", taken, second.ID)
	waiting, err := s.GetRun(t.Context(), actor, first.Run.ID)
	testenv.Must(t, err)
	testenv.Contains(t, waiting.WaitingReason, "a worker with terraform >= 1.15", "only terraform 1.11.4, tofu 1.15.0")
	taken, _ = take("terraform 1.15.5", "terraform 1.11.4")
	testenv.Equal(t, "what a newer version takes", taken, first.ID)
}
