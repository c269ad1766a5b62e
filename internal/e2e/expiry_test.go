package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// stackEvents returns the types of the events that are about a stack and none of its runs.
func (u *user) stackEvents(stackID string) (types []string) {
	for _, e := range u.feed() {
		if e.StackID == stackID && e.RunID == "" {
			types = append(types, e.Type)
		}
	}
	return types
}

// expire moves a stack's expiry to now, which the API would refuse.
func (u *user) expire(stackID string) {
	testenv.Exec(u.t, u.database, "UPDATE stacks SET expires_at = now(), expiry_due_at = now() WHERE id = $1", stackID)
}

func TestLifetimeIsTheShortestThatItemAndWorkspaceAllow(t *testing.T) {
	u, unlimited := withFile(t)
	u.cli(0, "catalog", "limit", "file", "--default-lifetime", "2d", "--max-lifetime", "30d")
	u.cli(0, "workspace", "update", "main", "--default-lifetime", "5d", "--max-lifetime", "10d")
	owner := u.with("owner", "requester")
	id := owner.provision("file", inputs{"name": "b"})
	days := func() int { return int(u.stack(id).ExpiresAt.Sub(u.stack(id).CreatedAt).Round(time.Hour).Hours() / 24) }
	equal(t, "days", days(), 2)
	equal(t, "expiry of the older stack", u.stack(unlimited).ExpiresAt, nil)

	for lifetime, want := range map[string]string{"11d": "at most 10d", "never": "at most 10d", "a week": "not a length of time"} {
		contains(t, owner.cli(1, "order", "file", "-w", "main", "--set", "name=c", "--lifetime", lifetime), want)
	}
	owner.cli(0, "stack", "extend", id, "--by", "1w")
	equal(t, "days", days(), 9)
	contains(t, owner.cli(1, "stack", "extend", id, "--by", "2d"), "maximum lifetime of 10d")
	contains(t, owner.cli(1, "stack", "extend", id, "--never"), "maximum lifetime of 10d")
	contains(t, owner.cli(1, "stack", "extend", id, "--until", "2020-01-01"), "in the future")
	contains(t, owner.cli(1, "stack", "protect", id), "only an admin")
	contains(t, u.cli(1, "workspace", "update", "main", "--max-lifetime", "1d"), "longer than the maximum")
}

func TestStackWarnsAndIsDestroyedWhenItsTimeIsUp(t *testing.T) {
	u, id := withFile(t)
	_, err := u.api.EditStackWithResponse(t.Context(), id, nil, api.StackChange{ExpiresAt: new(time.Now().Add(time.Hour + 2*time.Second))})
	must(t, err)
	eventually(t, "there is a warning", func() bool { return slices.Contains(u.stackEvents(id), "stack.expiring") })

	u.cli(0, "stack", "protect", id)
	u.cli(0, "workspace", "update", "main", "--frozen", "--approval", "always")
	u.expire(id)
	for _, hold := range [][]string{{"frozen", "workspace", "update", "main", "--frozen=false"}, {"protected", "stack", "unprotect", id}} {
		eventually(t, "the expiry is held, as "+hold[0], func() bool { return strings.Contains(u.stack(id).ExpiryHeld, hold[0]) })
		u.cli(0, hold[1:]...)
	}
	eventually(t, "the destroy waits", func() bool { return u.stack(id).Run.Status == api.RunStatusAwaitingApproval })
	u.cli(0, "stack", "drift", id)
	equal(t, "the destroy after a check", u.stack(id).Run.Status, api.RunStatusAwaitingApproval)
	u.cli(0, "stack", "extend", id, "--by", "1d")
	equal(t, "the destroy after an extension", u.stack(id).Run.Status, api.RunStatusCancelled)
	equal(t, "file", read(u.out, "a.txt"), "hello")

	u.cli(0, "workspace", "update", "main", "--approval", "destructive")
	short, err := u.tryOrder(api.Order{Item: "file", Inputs: inputs{"name": "b"}.encode(), Lifetime: "1s"}, "")
	must(t, err)
	eventually(t, "the stack is destroyed", func() bool { return u.stack(short.ID).Status == api.StackStatusDestroyed })
	equal(t, "who destroyed it", u.stack(short.ID).Run.RequestedBy, "stackyard")
	contains(t, strings.Join(u.stackEvents(short.ID), " "), "stack.expired")
	equal(t, "applies", read(u.out, "applies.log"), "a\nb\n")
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log"})
}

func TestInterruptedStackIsNotDestroyedUnasked(t *testing.T) {
	t.Parallel()
	g, worker := withWorker(t, api.EngineTerraform)
	run := g.holdInApply()
	g.expire(run.StackID)
	worker.powerCut()
	eventually(t, "the expiry is held", func() bool { return strings.Contains(g.stack(run.StackID).ExpiryHeld, "cut short") })
	equal(t, "the stack's run", g.stack(run.StackID).Run.ID, run.ID)
}

func TestExpiryThatWasRejectedOrCancelledStaysSo(t *testing.T) {
	u, rejected := withFile(t)
	cancelled, witness := u.provision("file", inputs{"name": "b"}), u.provision("file", inputs{"name": "c"})
	u.cli(0, "workspace", "update", "main", "--approval", "always")
	for id, verb := range map[string]string{rejected: "reject", cancelled: "cancel"} {
		u.expire(id)
		eventually(t, "the destroy waits", func() bool { return u.stack(id).Run.Status == api.RunStatusAwaitingApproval })
		u.cli(0, "run", verb, u.stack(id).Run.ID)
	}
	u.cli(0, "workspace", "update", "main", "--approval", "destructive")
	for _, id := range []string{rejected, cancelled} {
		for _, verb := range []string{"protect", "unprotect", "drift", "update"} {
			u.cli(0, "stack", verb, id)
		}
	}
	u.expire(witness) // whatever was due before it has been seen to once it is gone
	eventually(t, "a later expiry is through", func() bool { return u.stack(witness).Status == api.StackStatusDestroyed })
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log", "b.txt"})
	contains(t, u.stack(rejected).ExpiryHeld, "is rejected", "give it a new expiry")

	u.cli(0, "stack", "extend", cancelled, "--by", "1s")
	eventually(t, "a new expiry counts", func() bool { return u.stack(cancelled).Status == api.StackStatusDestroyed })
}

func TestRequesterDoesNotOutliveAMaximumLifetimeByCancelling(t *testing.T) {
	u, _ := withFile(t)
	requester := u.with("requester", "requester")
	u.changeWorkspace(api.WorkspaceChange{MaxLifetime: "1h"})
	id := requester.provision("file", inputs{"name": "b"})
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	testenv.Exec(t, u.database, "UPDATE stacks SET expires_at = now(), expiry_due_at = now() WHERE id = $1", id)
	eventually(t, "the destroy waits", func() bool { return u.stack(id).Run.Status == api.RunStatusAwaitingApproval })
	contains(t, requester.cli(1, "run", "cancel", u.stack(id).Run.ID), "only an approver or an admin")
	requester.cli(0, "stack", "extend", id, "--by", "10m")
	equal(t, "the destroy", u.stack(id).Run.Status, api.RunStatusCancelled)
}
