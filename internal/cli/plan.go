package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/stackyard/stackyard/api"
)

type mark struct {
	sign  string
	style lipgloss.Style
	rank  int
}

var marks = map[api.ResourceAction]mark{
	api.ResourceActionCreate:  {"+", good, 2},
	api.ResourceActionImport:  {"<", good, 2},
	api.ResourceActionMove:    {">", good, 2},
	api.ResourceActionUpdate:  {"~", notable, 1},
	api.ResourceActionReplace: {"±", bad, 0},
	api.ResourceActionDelete:  {"-", bad, 0},
	api.ResourceActionForget:  {".", bad, 0},

	api.ResourceActionForgetAndCreate: {"±", bad, 0},
}

func markOf(action api.ResourceAction) mark {
	if known, ok := marks[action]; ok {
		return known
	}
	return mark{"?", bad, 0}
}

// showPlan prints what a run changes, and returns the plan that it printed.
func (s *session) showPlan(ctx context.Context, run api.Run) (*api.Plan, error) {
	found, err := s.GetPlanWithResponse(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	plan := found.JSON200
	s.showDrift(run, plan.Drift)
	switch run.Action {
	case api.ActionDrift:
		s.showResources("An update would do this", plan.Resources)
	case api.ActionRefresh:
		s.showResources("After the refresh, an update would still do this", plan.Remaining)
	default:
		s.say(unstyled, "\nPlan: %s", summarise(plan.Changes))
		s.showResources("", plan.Resources)
		s.showInvocations(plan.Invocations)
		s.showComponents(plan.Components)
	}
	for i, output := range plan.Outputs {
		if i == 0 {
			s.say(unstyled, "\nOutputs that change:")
		}
		s.say(unstyled, "  %s = %s → %s", output.Name, shownValue(output.Before), shownValue(output.After))
	}
	s.showAffected(plan)
	s.showCautions(plan)
	for _, ruling := range plan.Rulings {
		style := notable
		if ruling.Level == api.RulingLevelDeny {
			style = bad
		}
		s.say(style, "Policy %s (%s): %s", ruling.Policy, ruling.Level, ruling.Message)
	}
	if !run.Preview && run.Action != api.ActionDrift {
		s.say(unstyled, "\nDigest: %s", plan.Digest)
	}
	return plan, nil
}

// showResources puts what is lost first.
func (s *session) showResources(heading string, resources []api.PlannedResource) {
	if heading != "" && len(resources) > 0 {
		s.say(unstyled, "\n%s:", heading)
	}
	slices.SortStableFunc(resources, func(a, b api.PlannedResource) int { return markOf(a.Action).rank - markOf(b.Action).rank })
	for _, r := range resources {
		mark, title := markOf(r.Action), fmt.Sprintf("%s %s", r.Action, r.Address)
		if r.Imported && r.Action != api.ResourceActionImport {
			title = "import and " + title
		}
		if r.MovedFrom != "" {
			title += " (from " + r.MovedFrom + ")"
		}
		s.say(mark.style, "  %s %s", mark.sign, strings.TrimSuffix(title+": "+r.Reason, ": "))
		switch claim := r.Claim; claim.Status {
		case api.ClaimStatusConflict:
			s.say(bad, "    %s.", claim.Message)
		case api.ClaimStatusClaimed:
			s.say(faint, "    claim: %s", claim.Object)
		case api.ClaimStatusLater:
			s.say(faint, "    claim: known after apply")
		case api.ClaimStatusUnclaimed:
			if heading == "" { // what an update would do is not held against claims
				s.say(faint, "    unclaimed")
			}
		}
		for _, a := range r.Attributes {
			switch {
			case r.Action == api.ResourceActionCreate:
				s.say(unstyled, "      %s = %s", a.Name, shownValue(a.After))
			case r.Action == api.ResourceActionDelete, r.Action == api.ResourceActionForget:
				s.say(unstyled, "      %s = %s", a.Name, shownValue(a.Before))
			case a.ForcesReplacement:
				s.say(bad, "      %s = %s → %s  (forces replacement)", a.Name, shownValue(a.Before), shownValue(a.After))
			case a.Changed:
				s.say(unstyled, "      %s = %s → %s", a.Name, shownValue(a.Before), shownValue(a.After))
			default:
				s.say(faint, "      %s = %s  (unchanged)", a.Name, shownValue(a.Before))
			}
		}
		if r.Advice != "" && heading == "" {
			s.say(notable, "    %s", r.Advice)
		}
	}
}

func (s *session) showInvocations(invocations []api.PlannedInvocation) {
	for _, invocation := range invocations {
		title := "invoke " + invocation.Address
		if invocation.TriggeredBy != "" {
			title += ": " + invocation.Event + " of " + invocation.TriggeredBy
		}
		s.say(bad, "  ! %s", title)
		for _, a := range invocation.Attributes {
			s.say(unstyled, "      %s = %s", a.Name, shownValue(a.After))
		}
	}
}

func (s *session) showCautions(plan *api.Plan) {
	for i, check := range plan.Checks {
		if i == 0 {
			s.say(unstyled, "\nChecks:")
		}
		style := notable
		if check.Status == "pass" {
			style = faint
		}
		s.say(style, "  %s", strings.TrimSpace(check.Address+": "+check.Status+". "+strings.Join(check.Problems, " ")))
	}
	for _, redirect := range plan.Redirects {
		s.say(bad, "Warning: %s.", redirect)
	}
	for _, warning := range plan.Warnings {
		s.say(notable, "Warning: %s", warning)
	}
}

func (s *session) showComponents(components []api.PlannedComponent) {
	for i, c := range components {
		if i == 0 {
			s.say(unstyled, "\nComponents:")
		}
		what := strings.TrimPrefix(fmt.Sprintf("%s, %s", c.Action, c.Status), ", ")
		if c.Shared {
			what += ", shared"
		}
		if c.MovedFrom != "" {
			what += ", moved from " + c.MovedFrom
		}
		if c.Retain != nil {
			what += fmt.Sprintf(", retain = %t → %t", !*c.Retain, *c.Retain)
		}
		if i > 0 && c.RunID == "" && c.StackID != "" && c.StackID == components[i-1].StackID && c.Address == components[i-1].Address {
			what = "its own module is " + what
		}
		s.say(unstyled, "  %s (%s): %s", cmp.Or(c.Address, "the stack's own module"), c.Item, what)
	}
}

func (s *session) showDrift(run api.Run, findings []api.DriftFinding) {
	remedies := map[api.Action]string{api.ActionUpdate: "To repair the resources", api.ActionRefresh: "To accept them as they are into the state"}
	for i, f := range findings {
		if i == 0 {
			s.say(unstyled, "\nChanged outside Stackyard:")
		}
		s.say(notable, "  ! %s: %s", f.Address, f.Message)
		for _, a := range f.Attributes {
			s.say(unstyled, "      %s = %s → %s", a.Name, shownValue(a.Before), shownValue(a.After))
		}
	}
	for _, action := range []api.Action{api.ActionUpdate, api.ActionRefresh} {
		if run.Action == api.ActionDrift && slices.ContainsFunc(findings, func(f api.DriftFinding) bool { return f.Remedy == action }) {
			s.say(unstyled, "  %s: stackyard stack %s %s", remedies[action], action, run.StackID)
		}
	}
}

// shownValue leaves the quotes off a value that is wholly unknown or masked.
func shownValue(value json.RawMessage) string {
	if text := literal(value); text != `"(known after apply)"` && text != `"(sensitive)"` {
		return text
	}
	return strings.Trim(string(value), `"`)
}

func summarise(c api.Changes) string {
	var parts []string
	verbs := []string{"import", "add", "change", "replace", "destroy", "forget", "invoke"}
	for i, n := range []int{c.Import, c.Add, c.Change, c.Replace, c.Destroy, c.Forget, c.Invoke} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, verbs[i]))
		}
	}
	if c.Unknown > 0 {
		parts = append(parts, fmt.Sprintf("%d with an unknown action", c.Unknown))
	}
	return cmp.Or(strings.Join(parts, ", "), "no resource to change")
}
