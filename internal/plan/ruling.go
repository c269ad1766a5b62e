package plan

import (
	"fmt"
	"slices"
	"strings"
)

// A Level is how much a policy's ruling weighs.
type Level string

// The levels, named as the rules that give them.
const (
	Deny    Level = "deny"
	Approve Level = "approve"
	Warn    Level = "warn"
)

// A Ruling is one thing that a policy says of a plan.
type Ruling struct {
	Policy  string `json:"policy"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Group   string `json:"group,omitempty"` // as group:NAME; one of its members must approve
}

// Refusal says why the plan may not be applied, or returns "".
func (r Review) Refusal() string {
	if i := slices.IndexFunc(r.Resources, func(r Resource) bool { return r.Claim.Conflict != "" }); i >= 0 {
		return r.Resources[i].Claim.Conflict
	}
	if denied := r.Ruled(Deny); denied != "" {
		return "the plan is denied by the policy " + denied
	}
	return r.Refused
}

// Ruled words the rulings of one level, as in "no-gpus: too costly (and 2 more)", or returns "" if there are none.
func (r Review) Ruled(level Level) string {
	rulings := slices.DeleteFunc(slices.Clone(r.Rulings), func(ruling Ruling) bool { return ruling.Level != level })
	if len(rulings) == 0 {
		return ""
	}
	text := rulings[0].Policy + ": " + strings.TrimSuffix(rulings[0].Message, ".")
	if len(rulings) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(rulings)-1)
	}
	return text
}

// Groups returns those of which the policies want a member's approval.
func (r Review) Groups() (groups []string) {
	for _, ruling := range r.Rulings {
		if ruling.Level == Approve && ruling.Group != "" && !slices.Contains(groups, ruling.Group) {
			groups = append(groups, ruling.Group)
		}
	}
	return groups
}
