package plan

import (
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// A Check is the result of one of the module's check blocks.
type Check struct {
	Address  string             `json:"address"`
	Status   tfjson.CheckStatus `json:"status"` // unknown if only the apply will tell
	Problems []string           `json:"problems,omitempty"`
}

// Failed reports whether an assertion does not hold, or could not be evaluated.
func (c Check) Failed() bool {
	return c.Status == tfjson.CheckStatusFail || c.Status == tfjson.CheckStatusError
}

// checksOf leaves out preconditions, postconditions and validations, since a plan exists only if none of those fails.
func checksOf(p *tfjson.Plan, mask seal.Mask) []Check {
	var checks []Check
	for _, block := range p.Checks {
		if block.Address.Kind != tfjson.CheckKindCheckBlock {
			continue
		}
		for _, instance := range block.Instances {
			check := Check{Address: instance.Address.ToDisplay, Status: instance.Status}
			for _, problem := range instance.Problems {
				check.Problems = append(check.Problems, mask.Apply(problem.Message))
			}
			checks = append(checks, check)
		}
	}
	return checks
}

// Cautions returns what an approver should read beside the changes: redirects, checks that fail, and warnings.
func (r Review) Cautions() []string {
	cautions := slices.Clone(r.Redirects)
	for _, check := range r.Checks {
		if check.Failed() {
			cautions = append(cautions, strings.TrimSpace(check.Address+" fails. "+strings.Join(check.Problems, " ")))
		}
	}
	return append(cautions, r.Warnings...)
}
