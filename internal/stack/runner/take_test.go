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
		_, err := s.runner.Take(t.Context(), pool.Worker{ID: "wrk_test", Pool: "p", Slots: 4}, time.Hour)
		return err
	}
	testenv.Equal(t, "checks taken", []error{take(), take(), take()}, []error{nil, nil, runner.ErrNothingToRun})
	s.order(t, actor)
	testenv.Must(t, take())
}
