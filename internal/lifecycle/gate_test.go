package lifecycle

import (
	"cmp"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
)

func reviewOf(resources ...plan.Resource) plan.Review {
	review := plan.Review{Resources: resources}
	for _, r := range resources {
		if r.IsLost() {
			review.Changes.Replace++
		}
		if r.Imported {
			review.Changes.Import++
		}
	}
	return review
}

func TestWhyAPlanWaits(t *testing.T) {
	creates := reviewOf(plan.Resource{Address: "a.b", Action: plan.Create})
	replaces := reviewOf(plan.Resource{Address: "a.b", Action: plan.Replace})
	imports := reviewOf(plan.Resource{Address: "a.b", Action: plan.Import, Imported: true})
	invokes := plan.Review{Changes: plan.Changes{Invoke: 1}, Invocations: []plan.Invocation{{Address: "action.a.b"}}}
	importing := Options{Imports: []module.Import{{Address: "a.b"}}}
	for name, c := range map[string]struct {
		rule   ApprovalRule
		gate   Gate
		stack  Stack
		run    Run
		review plan.Review
		want   string // "" if it does not wait
	}{
		"a creation":                 {review: creates},
		"a loss":                     {review: replaces, want: "would replace a.b"},
		"a loss, under never":        {rule: ApproveNever, review: replaces},
		"a loss, protected":          {rule: ApproveNever, stack: Stack{ProtectedBy: "ann"}, review: replaces, want: "would replace"},
		"a loss, a user protected":   {rule: ApproveNever, gate: Gate{HasProtectedUser: true}, review: replaces, want: "would replace"},
		"a loss, preapproved":        {run: Run{PreapprovedBy: "bob"}, review: replaces, want: "would replace"},
		"a destroy":                  {run: Run{Action: Destroy}, review: replaces},
		"a component that is let go": {run: Run{Action: Destroy, Path: "component.x", Options: Options{RootAction: Update}}, review: replaces, want: "replace component.x.a.b"},
		"a check":                    {rule: ApproveAlways, run: Run{Action: Drift}, review: replaces},
		"an update's invocation":     {review: invokes, want: "invoke action.a.b"},
		"an order's invocation":      {run: Run{Action: Create}, review: invokes},
		"an unknown action":          {rule: ApproveNever, review: reviewOf(plan.Resource{Address: "a.b", Action: "teleport"}), want: "teleport a.b"},
		"a redirect":                 {rule: ApproveNever, run: Run{Action: Destroy}, review: plan.Review{Redirects: []string{"it points elsewhere"}}, want: "points elsewhere"},
		"an import":                  {run: Run{Options: importing}, review: imports, want: "not an approver"},
		"an approver's import":       {run: Run{Options: Options{Imports: importing.Imports, ByApprover: true}}, review: imports},
		"an import that replaces":    {rule: ApproveNever, review: reviewOf(plan.Resource{Address: "a.b", Action: plan.Replace, Imported: true}), want: "This import would replace"},
		"an adopted state":           {rule: ApproveNever, stack: Stack{Adopting: true}, review: creates, want: "adopted state"},
		"an adopted state, as it is": {stack: Stack{Adopting: true}},
		"a policy":                   {rule: ApproveNever, review: plan.Review{Rulings: []plan.Ruling{{Policy: "p", Level: plan.Approve}}}, want: "the policy p"},
		"always":                     {rule: ApproveAlways, review: creates, want: "every plan"},
		"always, with no change":     {rule: ApproveAlways},
		"always, an idle component":  {rule: ApproveAlways, run: Run{Place: Component}},
		"always, preapproved":        {rule: ApproveAlways, review: creates, run: Run{PreapprovedBy: "bob", RequestedFor: "bob"}},
		"always, preapproved by the requester": {
			rule: ApproveAlways, review: creates, gate: Gate{Workspace: Workspace{SeparateApprover: true}}, run: Run{PreapprovedBy: "bob", RequestedFor: "Bob"}, want: "every plan",
		},
	} {
		c.gate.Workspace.Approval = cmp.Or(c.rule, ApproveDestructive)
		c.run.Action = cmp.Or(c.run.Action, Update)
		c.gate.Stack = &c.stack
		c.gate.Run = &c.run
		got := c.gate.WhyWait(c.review)
		equal(t, name+" waits: "+got, got != "", c.want != "")
		contains(t, got, c.want)
	}
}

func TestApprovalIsRefusedForAReason(t *testing.T) {
	for name, c := range map[string]struct {
		workspace Workspace
		approver  string
		after     time.Duration
		want      fault.Code
	}{
		"in time":              {Workspace{ApprovalTimeout: time.Hour}, "user:ann", time.Minute, ""},
		"too late":             {Workspace{ApprovalTimeout: time.Hour}, "user:bob", time.Hour, fault.PlanExpired},
		"frozen":               {Workspace{Frozen: true}, "user:bob", 0, fault.Frozen},
		"by another":           {Workspace{SeparateApprover: true}, "user:bob", 0, ""},
		"by the requester too": {Workspace{SeparateApprover: true}, "user:ANN", 0, fault.Forbidden},
	} {
		stack, run := ready(Update)
		pass(t, stack, run, Planning)
		must(t, End(stack, run, run.AwaitApproval(c.workspace, "", start), start))
		equal(t, name, codeOf(Approve(stack, run, c.workspace, Ballot{Approver: access.Actor{Name: c.approver}}, start.Add(c.after))), c.want)
		equal(t, name+": it is queued", run.Status == Queued, c.want == "")
	}
}

func TestPlanThatHasExpiredSaysSo(t *testing.T) {
	stack, run := ready(Update)
	pass(t, stack, run, Planning)
	must(t, End(stack, run, run.AwaitApproval(Workspace{ApprovalTimeout: time.Hour}, "", start), start))
	must(t, ExpirePlan(stack, run, start))
	equal(t, "status in time", run.Status, AwaitingApproval)
	must(t, ExpirePlan(stack, run, start.Add(time.Hour)))
	equal(t, "status", run.Status, Cancelled)
	equal(t, "approving", codeOf(run.CheckAwaitsApproval()), fault.PlanExpired)
}

func TestApplyIsHeldBackByWhatHasHappenedSinceThePlan(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Stack, *Run, *SincePlan)
		want   RunStatus
	}{
		"nothing":         {func(*Stack, *Run, *SincePlan) {}, ""},
		"a cancel":        {func(_ *Stack, r *Run, _ *SincePlan) { r.Stop = Stop{Reason: StoppedByPerson, By: "ann"} }, Cancelled},
		"the plan's time": {func(_ *Stack, r *Run, _ *SincePlan) { r.Plan.ExpiresAt = &start }, Cancelled},
		"protection":      {func(s *Stack, _ *Run, _ *SincePlan) { s.ProtectedBy = "ann" }, Failed},
		"a late state":    {func(s *Stack, _ *Run, _ *SincePlan) { s.StateNumber++ }, Queued},
		"policies":        {func(_ *Stack, _ *Run, s *SincePlan) { s.PoliciesChanged = true }, Queued},
		"a freeze":        {func(_ *Stack, _ *Run, s *SincePlan) { s.Workspace.Frozen = true }, Queued},
		"a restore":       {func(_ *Stack, _ *Run, s *SincePlan) { s.Paused = true }, Queued},
		"a stricter rule": {func(_ *Stack, _ *Run, s *SincePlan) { s.WouldWait = true }, Queued},
	} {
		stack, run := ready(Destroy)
		var since SincePlan
		c.change(stack, run, &since)
		ending, isHeld := HoldBack(stack, run, since, start)
		equal(t, name, ending.Status, c.want)
		equal(t, name+" holds it back", isHeld, c.want != "")
		equal(t, name+": the digest is a former one", run.CheckNotFormer("d1") != nil, c.want == Queued)
	}
}

func TestPlanWaitsForAsManyApproversAsItNeedsAndForItsGroup(t *testing.T) {
	w := Workspace{ApprovalsRequired: 2}
	stack, run := ready(Update)
	pass(t, stack, run, Planning)
	must(t, End(stack, run, run.AwaitApproval(w, "", start), start))
	approve := func(name string, groups ...string) fault.Code {
		return codeOf(Approve(stack, run, w, Ballot{Approver: access.Actor{Name: name, Groups: groups}, Groups: []string{"group:security"}}, start))
	}
	equal(t, "the first", approve("user:ann"), fault.Code(""))
	equal(t, "the same again", approve("user:ANN"), fault.WrongStatus)
	equal(t, "a second from outside the group", approve("user:bob"), fault.Forbidden)
	equal(t, "status", run.Status, AwaitingApproval)
	equal(t, "a member", approve("user:eve", "group:security"), fault.Code(""))
	equal(t, "status", run.Status, Queued)
}
