package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/testenv"
)

var (
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	equal    = testenv.Equal[any]
	contains = testenv.Contains
	must     = testenv.Must
)

// ready returns a stack that is ready, with a new run.
func ready(action Action) (*Stack, *Run) {
	stack := NewStack(StackDraft{ID: "stk_1", Version: "1"})
	stack.Status = StackReady
	stack.StateNumber = 3
	run := NewRun(stack, "run_1", RunDraft{Action: action, Version: "2", RequestedBy: "user:ann"}, start)
	run.Plan = PlanSummary{Digest: "d1", StateNumber: 3}
	return stack, run
}

func pass(t *testing.T, stack *Stack, run *Run, statuses ...RunStatus) {
	t.Helper()
	for _, status := range statuses {
		must(t, Advance(stack, run, status, "", start))
	}
}

func codeOf(err error) fault.Code {
	if f, isFault := errors.AsType[*fault.Error](err); isFault {
		return f.Code
	}
	return ""
}

func TestEveryRunCanReachAnEndAndNoApplyLeadsBack(t *testing.T) {
	for from, next := range transitions {
		equal(t, string(from)+" can end", slices.ContainsFunc(next, RunStatus.IsDone), true)
	}
	for _, to := range transitions[Applying] {
		equal(t, "applying to "+string(to)+" is an end", to.IsDone(), true)
	}
	stack, run := ready(Update)
	pass(t, stack, run, Planning, Applying)
	equal(t, "going back", codeOf(Advance(stack, run, Queued, "", start)), fault.WrongStatus)
}

func TestStackFollowsItsCurrentRun(t *testing.T) {
	for _, c := range []struct {
		action  Action
		through []RunStatus
		status  StackStatus
		version string
		drift   DriftStatus
		isStale bool
	}{
		{Update, []RunStatus{Planning}, StackUpdating, "1", DriftUnknown, false},
		{Update, []RunStatus{Planning, AwaitingApproval}, StackReady, "1", DriftUnknown, false},
		{Update, []RunStatus{Planning, AwaitingApproval, Rejected}, StackReady, "1", DriftUnknown, false},
		{Update, []RunStatus{Planning, Failed}, StackReady, "1", DriftUnknown, false},
		{Update, []RunStatus{Planning, Applying, Succeeded}, StackReady, "2", Clean, false},
		{Update, []RunStatus{Planning, Applying, Failed}, StackFailed, "2", DriftUnknown, true},
		{Update, []RunStatus{Planning, Applying, Cancelled}, StackFailed, "2", DriftUnknown, true},
		{Update, []RunStatus{Planning, Applying, Interrupted}, StackInterrupted, "2", DriftUnknown, true},
		{Create, []RunStatus{Planning, AwaitingApproval}, StackProvisioning, "1", DriftUnknown, false},
		{Create, []RunStatus{Cancelled}, StackFailed, "1", DriftUnknown, false},
		{Destroy, []RunStatus{Planning}, StackDestroying, "1", DriftUnknown, false},
		{Destroy, []RunStatus{Planning, Applying, Succeeded}, StackDestroyed, "2", Clean, false},
		{Drift, []RunStatus{Planning}, StackReady, "1", DriftUnknown, false},
		{Refresh, []RunStatus{Planning, Applying, Interrupted}, StackReady, "2", DriftUnknown, false},
		{Rollback, []RunStatus{Applying, Succeeded}, StackReady, "2", DriftUnknown, false},
		{Abandon, []RunStatus{Applying, Succeeded}, StackDestroyed, "2", Clean, false},
	} {
		stack, run := ready(c.action)
		pass(t, stack, run, c.through...)
		equal(t, fmt.Sprint(c.action, c.through),
			fmt.Sprint(stack.Status, stack.Version, stack.Drift.Status, stack.OutputsState != nil), fmt.Sprint(c.status, c.version, c.drift, c.isStale))
	}
}

func TestOutputsStayThoseFromBeforeTheFirstFailure(t *testing.T) {
	stack, run := ready(Update)
	pass(t, stack, run, Planning, Applying, Failed)
	stack.StateNumber = 4
	retry := NewRun(stack, "run_2", RunDraft{Action: Update}, start)
	retry.Plan.StateNumber = 4
	pass(t, stack, retry, Planning, Applying, Failed)
	equal(t, "the state with the outputs", stack.OutputsNumber(), int32(3))
}

func TestOnlyARunThatBlocksNoOtherIsSecondary(t *testing.T) {
	parent := &Run{Action: Update}
	for name, c := range map[string]struct {
		draft RunDraft
		want  bool
	}{
		"an update":                      {RunDraft{Action: Update, KeepsCurrent: true}, false},
		"a preview":                      {RunDraft{Action: Update, Mode: Preview}, true},
		"a check":                        {RunDraft{Action: Drift}, false},
		"a check beside an approval":     {RunDraft{Action: Drift, KeepsCurrent: true}, true},
		"a scheduled check":              {RunDraft{Action: Drift, Trigger: BySchedule}, true},
		"a component":                    {RunDraft{Action: Update, Parent: parent, Address: "component.a"}, false},
		"the stack's own module":         {RunDraft{Action: Update, Parent: parent}, true},
		"a component within a preview":   {RunDraft{Action: Update, Parent: &Run{Mode: Preview}, Address: "component.a"}, true},
		"a component within a check too": {RunDraft{Action: Drift, Parent: &Run{Action: Drift}, Address: "component.a"}, true},
	} {
		equal(t, name, c.draft.IsSecondary(), c.want)
	}
}

func TestStackAdmitsARunUnlessSomethingForbidsIt(t *testing.T) {
	frozen := Workspace{Frozen: true}
	done := &Run{Status: Succeeded}
	for name, c := range map[string]struct {
		stack     Stack
		current   *Run
		workspace Workspace
		action    Action
		mode      Mode
		want      fault.Code
	}{
		"idle":                 {current: done, action: Update},
		"awaiting approval":    {current: &Run{Status: AwaitingApproval}, action: Update},
		"busy":                 {current: &Run{Status: Held}, action: Update, want: fault.RunActive},
		"destroyed":            {stack: Stack{Status: StackDestroyed}, current: done, action: Drift, want: fault.WrongStatus},
		"frozen":               {current: done, workspace: frozen, action: Refresh, want: fault.Frozen},
		"frozen, a preview":    {current: done, workspace: frozen, action: Update, mode: Preview},
		"frozen, a check":      {current: done, workspace: frozen, action: Drift},
		"protected, an update": {stack: Stack{ProtectedBy: "ann"}, current: done, action: Update},
		"protected, a destroy": {stack: Stack{ProtectedBy: "ann"}, current: done, action: Destroy, want: fault.Protected},
		"protected, abandoned": {stack: Stack{ProtectedBy: "ann"}, current: done, action: Abandon, want: fault.Protected},
	} {
		equal(t, name, codeOf(Admit(&c.stack, c.current, c.workspace, c.action, c.mode)), c.want)
	}
}

func TestComponentIsItsUsersToChange(t *testing.T) {
	for _, c := range []struct {
		kind      StackKind
		request   ComponentRequest
		isAllowed bool
	}{
		{OwnedComponent, ComponentRequest{Action: Update}, true},
		{OwnedComponent, ComponentRequest{Action: Abandon}, true},
		{OwnedComponent, ComponentRequest{Action: Update, GivesInputs: true}, false},
		{OwnedComponent, ComponentRequest{Action: Update, ChangesVersion: true}, false},
		{OwnedComponent, ComponentRequest{Action: Destroy}, false},
		{OwnedComponent, ComponentRequest{Action: Destroy, ChangesVersion: true, GivesInputs: true}, true},
		{SharedComponent, ComponentRequest{Action: Update, ChangesVersion: true, UnsetsInputs: true, UserID: "u"}, true},
		{SharedComponent, ComponentRequest{Action: Update, UnsetsInputs: true}, false},
		{SharedComponent, ComponentRequest{Action: Update, GivesInputs: true}, false},
		{SharedComponent, ComponentRequest{Action: Destroy}, true},
		{SharedComponent, ComponentRequest{Action: Destroy, UserID: "u"}, false},
		{SharedComponent, ComponentRequest{Action: Abandon, UserID: "u"}, false},
		{DetachedComponent, ComponentRequest{Action: Destroy, GivesInputs: true}, true},
	} {
		equal(t, fmt.Sprintf("%d %+v", c.kind, c.request), AdmitToComponent(&Stack{Kind: c.kind}, c.request) == nil, c.isAllowed)
	}
}

func TestOnlyAnAdminOrItsSetterLiftsAProtection(t *testing.T) {
	var stack Stack
	equal(t, "protecting under a maximum lifetime", codeOf(stack.Protect("ann", false, true)), fault.Forbidden)
	must(t, stack.Protect("ann", false, false))
	must(t, stack.Protect("bob", false, false))
	equal(t, "lifting another's", codeOf(stack.Unprotect("bob", false, start)), fault.Forbidden)
	must(t, stack.Unprotect("bob", true, start))
	equal(t, "protected by", stack.ProtectedBy, "")
}
