package runner_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/testenv"
)

// withPages returns a tenant with the item "pages", a blueprint of three components.
func (s *site) withPages(t *testing.T, poolName string) access.Actor {
	actor := s.newTenant(t, poolName)
	s.publish(t, actor, "pages", module.ManifestName, `
component "page" {
  item     = "item"
  version  = "1"
  for_each = ["a", "b", "c"]
}`)
	return actor
}

func (s *site) orderPages(t *testing.T, actor access.Actor) stack.Stack {
	made, err := s.Order(t.Context(), actor, stack.Order{Workspace: "main", Item: "pages"}, "")
	testenv.Must(t, err)
	return made
}

// coordinate does all the rounds that are asked for.
func (s *site) coordinate(t *testing.T) {
	for hadWork := true; hadWork; {
		var err error
		hadWork, err = s.coordinator.DoNext(t.Context())
		testenv.Must(t, err)
	}
}

// planAll plans each queued run, and leaves the tree's plans queued to be applied.
func (s *site) planAll(t *testing.T, poolName string) {
	s.coordinate(t)
	for range 3 {
		lease, err := s.takeFrom(poolName)
		testenv.Must(t, err)
		_, err = s.runner.SavePlan(t.Context(), lease, record.Plan{})
		testenv.Must(t, errors.Join(err, s.runner.Park(t.Context(), lease, nil)))
	}
	s.coordinate(t)
}

// startAll starts the applies of the runs that are queued, with no round in between, and returns their leases.
func (s *site) startAll(t *testing.T, poolName string) (leases []runner.Lease) {
	for {
		lease, err := s.takeFrom(poolName)
		if errors.Is(err, runner.ErrNothingToRun) {
			return leases
		}
		testenv.Must(t, errors.Join(err, s.runner.StartApply(t.Context(), lease, record.Secrets{})))
		leases = append(leases, lease)
	}
}

// expiredPages returns a blueprint whose expiry has planned the destroy of all its components.
func (s *site) expiredPages(t *testing.T, actor access.Actor, poolName string) stack.Stack {
	made := s.orderPages(t, actor)
	s.planAll(t, poolName)
	for _, lease := range s.startAll(t, poolName) {
		testenv.Must(t, s.runner.End(t.Context(), lease, lifecycle.Outcome{Cause: lifecycle.Completed}))
	}
	s.coordinate(t)
	testenv.Exec(t, s.db.Pool.Config().ConnString(), "UPDATE stacks SET expires_at = now(), expiry_due_at = now() WHERE id = $1", made.ID)
	testenv.Must(t, s.sweeper.DoWhatIsDue(t.Context()))
	s.planAll(t, poolName)
	made, err := s.Get(t.Context(), actor, made.ID)
	testenv.Must(t, err)
	testenv.Equal(t, "status", made.Status, lifecycle.StackDestroying)
	return made
}

func TestAnsweredStopStartsNoComponentWithoutWaitingForTheCoordinator(t *testing.T) {
	s := newSite(t)
	for name, stop := range map[string]func(access.Actor, stack.Stack) error{
		"cancel": func(actor access.Actor, made stack.Stack) error {
			_, err := s.Cancel(t.Context(), actor, made.Run.ID, false)
			return err
		},
		"extend": func(actor access.Actor, made stack.Stack) error {
			_, err := s.Edit(t.Context(), actor, made.ID, stack.Edit{ExtendBy: "1d"})
			return err
		},
		"protect": func(actor access.Actor, made stack.Stack) error {
			_, err := s.Edit(t.Context(), actor, made.ID, stack.Edit{Protected: new(true)})
			return err
		},
	} {
		actor := s.withPages(t, name)
		made := s.expiredPages(t, actor, name)
		taken, err := s.takeFrom(name)
		testenv.Must(t, errors.Join(err, stop(actor, made)))
		testenv.Equal(t, name+": the start of a run that was taken", s.runner.StartApply(t.Context(), taken, record.Secrets{}), runner.ErrLeaseGone)
		testenv.Equal(t, name+": applies that start", s.startAll(t, name), nil)
		s.coordinate(t)
		made, err = s.Get(t.Context(), actor, made.ID)
		testenv.Must(t, err)
		testenv.Equal(t, name+": status", made.Status, lifecycle.StackReady)
	}
}

func TestExtensionIsRefusedOnceAComponentsDestroyHasBegun(t *testing.T) {
	s := newSite(t)
	actor := s.withPages(t, "p")
	made := s.expiredPages(t, actor, "p")
	lease, err := s.takeFrom("p")
	testenv.Must(t, errors.Join(err, s.runner.StartApply(t.Context(), lease, record.Secrets{})))
	_, err = s.Edit(t.Context(), actor, made.ID, stack.Edit{ExtendBy: "1d"})
	testenv.Equal(t, "it is refused", fault.Is(err, fault.RunActive), true)
	testenv.Equal(t, "the other applies", len(s.startAll(t, "p")), 2)
}

func TestTenantsTakeTurnsAtTheCoordinator(t *testing.T) {
	s := newSite(t)
	busy := s.withPages(t, "busy")
	other := s.withPages(t, "other")
	for range 5 {
		s.orderPages(t, busy)
	}
	s.orderPages(t, other)
	for range 2 {
		_, err := s.coordinator.DoNext(t.Context())
		testenv.Must(t, err)
	}
	_, err := s.takeFrom("other")
	testenv.Must(t, err)
}

func TestRoundThatFailsLetsTheTenantsOtherTreesGoOn(t *testing.T) {
	s := newSite(t)
	actor := s.withPages(t, "p")
	broken := s.orderPages(t, actor)
	s.orderPages(t, actor)
	url := s.db.Pool.Config().ConnString()
	testenv.Exec(t, url, "UPDATE runs SET options = '' WHERE id = $1", broken.Run.ID)
	testenv.Exec(t, url, "UPDATE wakeups SET tries = 20")
	_, err := s.coordinator.DoNext(t.Context())
	testenv.Contains(t, fmt.Sprint(err), broken.Run.ID)
	s.coordinate(t)
	_, err = s.takeFrom("p")
	testenv.Must(t, err)
}
