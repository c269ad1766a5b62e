package plan

import (
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// A Component is a component in the plan of a stack that has it, at any depth.
type Component struct {
	Action  string          `json:"action,omitempty"` // of its run
	Address string          `json:"address"`
	Digest  string          `json:"digest,omitempty"`
	Item    string          `json:"item"`
	RunID   string          `json:"run_id,omitempty"`
	Shared  bool            `json:"shared,omitempty"`
	StackID string          `json:"stack_id,omitempty"`
	Status  ComponentStatus `json:"status"`

	MovedFrom string `json:"moved_from,omitempty"` // the address that its stack has had
	Retain    *bool  `json:"retain,omitempty"`     // the new value, if the run changes it
}

// Remarks words what the plan changes about the component itself.
func (c Component) Remarks() (remarks []string) {
	if c.MovedFrom != "" {
		remarks = append(remarks, "moved from "+c.MovedFrom)
	}
	if c.Retain != nil {
		remarks = append(remarks, fmt.Sprintf("retain = %t → %t", !*c.Retain, *c.Retain))
	}
	return remarks
}

// A ComponentStatus says what the plan does with a Component.
type ComponentStatus string

// The statuses.
const (
	Planned  ComponentStatus = "planned"
	Applied  ComponentStatus = "applied" // in an earlier round of the run
	Deferred ComponentStatus = "deferred"
	Reused   ComponentStatus = "reused"
	Released ComponentStatus = "released" // the stack lets go of it, and it lives on
	Failed   ComponentStatus = "failed"
)

// Include adds a component's plan, under that component's address; or for "" the plan of the stack's own module.
func (r *Review) Include(address string, part Review) {
	prefix := strings.TrimPrefix(address+".", ".")
	within := func(resources []Resource) []Resource {
		resources = slices.Clone(resources)
		for i := range resources {
			resources[i].Address = prefix + resources[i].Address
			resources[i].Component = address
		}
		return resources
	}
	r.Resources = append(r.Resources, within(part.Resources)...)
	r.Remaining = append(r.Remaining, within(part.Remaining)...)
	for _, finding := range part.Drift {
		finding.Address = prefix + finding.Address
		r.Drift = append(r.Drift, finding)
	}
	for _, invocation := range part.Invocations {
		invocation.Address = prefix + invocation.Address
		invocation.Component = address
		if invocation.TriggeredBy != "" {
			invocation.TriggeredBy = prefix + invocation.TriggeredBy
		}
		r.Invocations = append(r.Invocations, invocation)
	}
	for _, check := range part.Checks {
		check.Address = prefix + check.Address
		r.Checks = append(r.Checks, check)
	}
	for _, ruling := range part.Rulings {
		ruling.Message = inComponent(address, ruling.Message)
		r.Rulings = append(r.Rulings, ruling)
	}
	for _, warning := range part.Warnings {
		r.Warnings = append(r.Warnings, inComponent(address, warning))
	}
	for _, redirect := range part.Redirects {
		r.Redirects = append(r.Redirects, inComponent(address, redirect))
	}
	if r.Refused == "" && part.Refused != "" {
		r.Refused = inComponent(address, part.Refused)
	}
	if address == "" {
		r.Outputs = part.Outputs
	}
	r.Changes.include(part.Changes)
}

func inComponent(address, message string) string {
	if address == "" {
		return message
	}
	return "in " + address + ", " + message
}

// Outputs returns what a plan's outputs will be, secrets included. One that only the apply will tell has no JSON.
func Outputs(p *tfjson.Plan) seal.Values {
	outputs := seal.Values{}
	for name, change := range p.OutputChanges {
		value := seal.Value{Sensitive: anyMarked(change.AfterSensitive)}
		if !anyMarked(change.AfterUnknown) {
			value.JSON = encode(change.After)
		}
		outputs[name] = value
	}
	return outputs
}
