package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/stackyard/stackyard/api"
)

var marks = map[api.ResourceAction]struct {
	sign  string
	style lipgloss.Style
}{
	api.ResourceActionCreate:  {"+", good},
	api.ResourceActionImport:  {"<", good},
	api.ResourceActionUpdate:  {"~", notable},
	api.ResourceActionReplace: {"±", bad},
	api.ResourceActionDelete:  {"-", bad},
	api.ResourceActionForget:  {".", bad},
}

// showPlan prints what a run changes, and returns the digest of what it printed.
func (s *session) showPlan(ctx context.Context, runID string) (string, error) {
	found, err := s.GetPlanWithResponse(ctx, runID)
	if err != nil {
		return "", err
	}
	plan := found.JSON200
	s.say(unstyled, "\nPlan: %s\nDigest: %s", summarise(plan.Changes), plan.Digest)
	for _, resource := range plan.Resources {
		mark := marks[resource.Action]
		s.say(mark.style, "  %s %s", mark.sign, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", resource.Action, resource.Address, resource.Reason), ": "))
		for _, a := range resource.Attributes {
			switch {
			case resource.Action == api.ResourceActionCreate:
				s.say(unstyled, "      %s = %s", a.Name, literal(a.After))
			case resource.Action == api.ResourceActionDelete, resource.Action == api.ResourceActionForget, !a.Changed:
			case a.ForcesReplacement:
				s.say(bad, "      %s = %s → %s  (forces replacement)", a.Name, literal(a.Before), literal(a.After))
			default:
				s.say(unstyled, "      %s = %s → %s", a.Name, literal(a.Before), literal(a.After))
			}
		}
	}
	return plan.Digest, nil
}

func summarise(c api.Changes) string {
	var parts []string
	verbs := []string{"import", "add", "change", "replace", "destroy", "forget"}
	for i, n := range []int{c.Import, c.Add, c.Change, c.Replace, c.Destroy, c.Forget} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, verbs[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no resource to change")
}
