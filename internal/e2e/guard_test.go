package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/testenv"
)

// withFile returns a site whose rounds come quickly, and a stack there that has written a.txt.
func withFile(t *testing.T) (u *user, stackID string) {
	t.Parallel()
	u = ready(t, "STACKYARD_LEASE=10s")
	u.publish("file", "", testdata("file"))
	return u, u.provision("file", inputs{"name": "a"})
}

func (u *user) rename(stackID, name string) api.Run {
	u.t.Helper()
	return u.reaches(u.update(stackID, inputs{"name": name}), api.RunStatusAwaitingApproval)
}

func TestConcurrentApprovalsApplyOnceAndOutdatedOnesSayWhatChanged(t *testing.T) {
	u, id := withFile(t)
	first := u.rename(id, "b")
	u.publish("file", "", files{"main.tf": read("testdata/file/main.tf") + "\n"})
	second := u.reaches(u.start(id, api.NewRun{Action: api.ActionUpdate, Version: "1.0.1", Inputs: inputs{"name": "c"}.encode()}), api.RunStatusAwaitingApproval)

	changes := []string{"the version is 1.0.1 and not 1.0.0", "these inputs differ: name"}
	contains(t, refused(t, u.tryApprove(first, first.PlanDigest), http.StatusConflict, "wrong_status"), append(changes, "superseded", second.ID)...)
	contains(t, refused(t, u.tryApprove(second, first.PlanDigest), http.StatusConflict, "wrong_digest"), append(changes, first.ID)...)
	contains(t, refused(t, u.tryApprove(second, "\x00"), http.StatusConflict, "wrong_digest"), "not the digest of any plan")
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log"})

	accepted := 0
	var errs [20]error
	var approvers sync.WaitGroup
	for i := range errs {
		approvers.Go(func() { errs[i] = u.tryApprove(second, second.PlanDigest) })
	}
	approvers.Wait()
	for _, err := range errs {
		if err == nil {
			accepted++
		} else {
			refused(t, err, http.StatusConflict, "wrong_status")
		}
	}
	u.succeeds(second)
	equal(t, "approvals accepted", accepted, 1)
	equal(t, "applies", strings.Count(strings.Join(u.events(second.ID), " "), "run.applying"), 1)
	equal(t, "files", entries(u.out), []string{"applies.log", "c.txt"})
}

func TestPlansExpireApprovedOrNot(t *testing.T) {
	u, id := withFile(t)
	u.changeWorkspace(api.WorkspaceChange{ApprovalTimeout: "1s"})
	run := u.update(id, inputs{"name": "b"})
	u.awaitEvent(run, "run.cancelled")
	run = u.run(run.ID)
	refused(t, u.tryApprove(run, run.PlanDigest), http.StatusConflict, "plan_expired")

	u.changeWorkspace(api.WorkspaceChange{ApprovalTimeout: "1h"})
	run = u.rename(id, "b")
	u.changeWorkspace(api.WorkspaceChange{Pool: "nobody"})
	u.approve(run)
	testenv.Exec(t, u.database, "UPDATE runs SET expires_at = now() WHERE id = $1", run.ID)
	u.changeWorkspace(api.WorkspaceChange{Pool: "default"})
	contains(t, u.reaches(run, api.RunStatusCancelled).Message, "expired")
	equal(t, "files", entries(u.out), []string{"a.txt", "applies.log"})
}

func TestWorkspaceCanRequireAnotherApprover(t *testing.T) {
	u, id := withFile(t)
	u.cli(0, "workspace", "update", "main", "--separate-approver")
	run := u.rename(id, "b")
	contains(t, refused(t, u.tryApprove(run, run.PlanDigest), http.StatusForbidden, "forbidden"), "someone else must approve")

	created, err := u.api.CreateTokenWithResponse(t.Context(), api.NewToken{Name: "desk", ActsOnBehalf: true, Roles: []api.ScopedRole{{Role: api.RoleAdmin}}})
	must(t, err)
	desk := func(person string) *user { return u.as(created.JSON201.Token, "On-Behalf-Of", person) }
	run = desk("ann").rename(id, "c")
	for _, same := range []string{"ann", ""} {
		refused(t, desk(same).tryApprove(run, run.PlanDigest), http.StatusForbidden, "forbidden")
	}
	u.succeeds(desk("bob").approve(run))
}

func TestProtectedStackLosesNothing(t *testing.T) {
	u, _ := withFile(t)
	owner := u.with("owner", "requester")
	id := owner.provision("file", inputs{"name": "own"})

	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleAlways})
	destroy := u.reaches(owner.destroy(id), api.RunStatusAwaitingApproval)
	u.cli(0, "stack", "protect", id)
	contains(t, u.reaches(u.approve(destroy), api.RunStatusFailed).Message, "token:admin has protected")

	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	_, err := owner.tryStart(id, api.NewRun{Action: api.ActionDestroy})
	refused(t, err, http.StatusConflict, "stack_protected")
	contains(t, u.cli(1, "stack", "abandon", id), "protected")
	owner.rename(id, "other")
	owner.cli(0, "stack", "protect", id)
	contains(t, owner.cli(1, "stack", "unprotect", id), "Only they or an admin")
	equal(t, "file", read(u.out, "own.txt"), "hello")

	u.cli(0, "stack", "unprotect", id)
	owner.succeeds(owner.destroy(id))
}

func TestFrozenWorkspaceChangesNothingUntilItThaws(t *testing.T) {
	t.Parallel()
	g, _ := withWorker(t, api.EngineTerraform)
	g.publish("file", "", testdata("file"))
	id := g.provision("file", inputs{"name": "a"})
	waiting, planning := g.rename(id, "b"), g.holdInPlan()
	g.cli(0, "workspace", "update", "main", "--frozen")
	g.open()
	eventually(t, "the planned run is held", func() bool { return strings.Contains(g.run(planning.ID).WaitingReason, "frozen") })

	_, orderErr := g.tryOrder(api.Order{Item: "file", Inputs: inputs{"name": "c"}.encode()}, "")
	_, destroyErr := g.tryStart(id, api.NewRun{Action: api.ActionDestroy})
	_, refreshErr := g.tryStart(id, api.NewRun{Action: api.ActionRefresh})
	for _, err := range []error{orderErr, destroyErr, refreshErr, g.tryApprove(waiting, waiting.PlanDigest)} {
		refused(t, err, http.StatusConflict, "workspace_frozen")
	}
	g.cli(0, "stack", "update", id, "--preview")
	g.cli(0, "stack", "drift", id)
	equal(t, "creates", g.entered("create"), 0)

	g.cli(0, "workspace", "update", "main", "--frozen=false")
	g.succeeds(planning)
}

func TestWorkspaceIsDeletedOnlyOnceItHasNoLiveStack(t *testing.T) {
	u, id := withFile(t)
	member := u.with("member", "viewer@main", "viewer")
	contains(t, u.cli(1, "workspace", "delete", "main"), "has live stacks: 1")
	u.cli(0, "catalog", "limit", "file", "--workspaces", "main")
	u.succeeds(u.destroy(id))
	u.cli(0, "workspace", "delete", "main", "--yes")
	contains(t, u.cli(0, "catalog", "show", "file"), "Only in the workspaces main (deleted)")
	named := "/v1/stacks?name=" + u.stack(id).Name
	equal(t, "stacks of its name, and live ones", []int{len(get[api.StackList](u, named).Items), len(get[api.StackList](u, named+"&live=true").Items)}, []int{1, 0})
	equal(t, "status", member.status("GET /v1/workspaces/main", ""), http.StatusNotFound)
	equal(t, "grants", strings.Count(u.cli(0, "grant", "list"), "token:member"), 1)

	u.workspace(api.NewWorkspace{Name: "main"})
	equal(t, "stacks of the new workspace", get[api.StackList](u, "/v1/stacks?workspace=main").Items, []api.Stack{})
	equal(t, "the old stack", u.stack(id).Status, api.StackStatusDestroyed)
	contains(t, u.cli(1, "order", "file", "-w", "main", "--set", "name=a"), "not offered in this workspace")
}

func TestGateThatClosesWhileAComponentPlansHoldsItsLoss(t *testing.T) {
	t.Parallel()
	u := ready(t)
	u.publish("gated", "", files{"main.tf": read("testdata/gated/main.tf"), "more.tf": `
variable "size" {}
resource "terraform_data" "sized" { triggers_replace = var.size }`})
	u.publish("blueprint", "", files{"stackyard.hcl": `
input "gate" { type = string }
input "size" { type = number }
component "part" {
  item    = "gated"
  version = "1.0.0"
  inputs  = { dir = input.gate, size = input.size }
}`})
	u.changeWorkspace(api.WorkspaceChange{Approval: api.ApprovalRuleNever})
	g := newGate(u)
	id := u.provision("blueprint", inputs{"gate": g.dir, "size": 1})

	var run api.Run
	g.holdPlanOf(func() { run = u.update(id, inputs{"size": 2}) })
	u.cli(0, "stack", "protect", id)
	g.open()
	contains(t, u.reaches(run, api.RunStatusAwaitingApproval).Message, "replace component.part.terraform_data.sized")
	u.cli(0, "run", "reject", run.ID)
	u.cli(3, "stack", "update", u.components(id)[0], "--replace", "terraform_data.sized")
}

func TestPlanThatIsHeldBackMeetsTheApprovalRuleOfItsApply(t *testing.T) {
	t.Parallel()
	g, _ := withWorker(t, api.EngineTerraform)
	run := g.holdInPlan()
	g.cli(0, "workspace", "update", "main", "--frozen")
	g.open()
	eventually(t, "the planned run is held", func() bool { return strings.Contains(g.run(run.ID).WaitingReason, "frozen") })
	g.cli(0, "workspace", "update", "main", "--frozen=false", "--approval", "always")
	g.reaches(run, api.RunStatusAwaitingApproval)
	equal(t, "creates", g.entered("create"), 0)
}
