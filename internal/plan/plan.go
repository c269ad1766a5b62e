// Package plan turns an engine's plan into one that people can review. It does no I/O.
package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// An Action is what a plan does to one resource.
type Action string

// The actions. Import is for a resource that is imported and otherwise left as it is.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Import  Action = "import"
	Forget  Action = "forget"
)

// A Review is a plan with the secrets in its attributes masked. Its addresses must match the state's, so they are masked only to be shown.
type Review struct {
	Changes   Changes    `json:"changes"`
	Resources []Resource `json:"resources"`
}

// A Resource is one resource that the plan acts on.
type Resource struct {
	Address    string      `json:"address"`
	Action     Action      `json:"action"`
	Reason     string      `json:"reason,omitempty"`
	Attributes []Attribute `json:"attributes"`
}

// An Attribute is a top-level attribute of a resource, before and after.
type Attribute struct {
	Name              string          `json:"name"`
	Before            json.RawMessage `json:"before,omitempty"`
	After             json.RawMessage `json:"after,omitempty"`
	Changed           bool            `json:"changed"`
	ForcesReplacement bool            `json:"forces_replacement,omitempty"`
}

// New reviews a plan. The engine's own sensitivity marks miss derived attributes,
// so mask should include the plan's Secrets.
func New(p *tfjson.Plan, mask seal.Mask) Review {
	var review Review
	for _, change := range p.ResourceChanges {
		action, acts := actionOf(change)
		if !acts {
			continue
		}
		review.Changes.count(action, change.Change.Importing != nil)
		address := change.Address
		if change.DeposedKey != "" {
			address += " (deposed " + change.DeposedKey + ")"
		}
		attributes := attributesOf(change.Change, mask)
		review.Resources = append(review.Resources, Resource{
			Address:    address,
			Action:     action,
			Reason:     reasonFor(change, attributes),
			Attributes: attributes,
		})
	}
	return review
}

func actionOf(change *tfjson.ResourceChange) (Action, bool) {
	if change.Mode == tfjson.DataResourceMode || change.Change == nil {
		return "", false
	}
	switch actions := change.Change.Actions; {
	case actions.NoOp(), actions.Read():
		return Import, change.Change.Importing != nil
	case actions.Create():
		return Create, true
	case actions.Update():
		return Update, true
	case actions.Delete():
		return Delete, true
	case actions.Forget():
		return Forget, true
	default: // also whatever a later engine adds, so that it waits for approval
		return Replace, true
	}
}

func reasonFor(change *tfjson.ResourceChange, attributes []Attribute) string {
	switch reason := string(change.ActionReason); {
	case reason == "replace_because_tainted":
		return "it is tainted, because an earlier apply failed part-way through it"
	case reason == "replace_by_triggers":
		return "something in its replace_triggered_by changes"
	case reason == "replace_by_request":
		return "its replacement was asked for"
	case strings.HasPrefix(reason, "delete_because"):
		return "it is no longer in the configuration"
	}
	var forcing []string
	for _, attribute := range attributes {
		if attribute.ForcesReplacement {
			forcing = append(forcing, attribute.Name)
		}
	}
	if len(forcing) == 0 {
		return ""
	}
	return strings.Join(forcing, ", ") + " cannot be changed in place"
}

// Masked returns the review with its addresses masked too.
func (r Review) Masked(mask seal.Mask) Review {
	r.Resources = slices.Clone(r.Resources)
	for i := range r.Resources {
		r.Resources[i].Address = mask.Apply(r.Resources[i].Address)
	}
	return r
}

// Losses says what the plan would delete, replace or forget, as in "replace a.b and 2 more".
func (r Review) Losses() string {
	lost := slices.DeleteFunc(slices.Clone(r.Resources), func(resource Resource) bool {
		return resource.Action != Replace && resource.Action != Delete && resource.Action != Forget
	})
	if len(lost) == 0 {
		return ""
	}
	text := fmt.Sprintf("%s %s", lost[0].Action, lost[0].Address)
	if lost[0].Reason != "" {
		text += " (" + lost[0].Reason + ")"
	}
	if len(lost) > 1 {
		text += fmt.Sprintf(" and %d more", len(lost)-1)
	}
	return text
}
