// Package plan turns an engine's plan into one that people can review. It does no I/O.
package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// A Review is a plan with the secrets in its attributes masked. Its addresses must match the state's, so they are masked only to be shown.
type Review struct {
	Changes    Changes     `json:"changes"`
	Resources  []Resource  `json:"resources"`
	Outputs    []Attribute `json:"outputs,omitempty"` // that change
	Drift      []Finding   `json:"drift,omitempty"`
	Rulings    []Ruling    `json:"rulings,omitempty"`
	Components []Component `json:"components,omitempty"`

	Invocations []Invocation `json:"invocations,omitempty"`
	Checks      []Check      `json:"checks,omitempty"`
	Warnings    []string     `json:"warnings,omitempty"` // the engine's and the providers'

	// Redirects says, for each provider that points elsewhere than at the last apply, what has changed.
	Redirects []string `json:"redirects,omitempty"`

	// Refused says why the plan may not be applied, if neither a claim nor a policy is the cause.
	Refused string `json:"refused,omitempty"`

	// Waits says why the plan needs approval, or would if it were no preview. It is empty if it needs none.
	Waits string `json:"waits,omitempty"`

	// Remaining is what an update would still do after a refresh.
	Remaining []Resource `json:"remaining,omitempty"`
}

// A Resource is one resource that the plan acts on.
type Resource struct {
	Address    string      `json:"address"`
	MovedFrom  string      `json:"moved_from,omitempty"`
	Action     Action      `json:"action"`
	Imported   bool        `json:"imported,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	Inputs     []string    `json:"inputs,omitempty"` // the changed inputs that are behind it
	Attributes []Attribute `json:"attributes"`
	Claim      Claim       `json:"claim,omitzero"`
	Component  string      `json:"component,omitempty"` // the address of the component that has it, with which its own begins
	RunID      string      `json:"run_id,omitempty"`    // of that component; an old and a new one can have the same address
}

// IsLost reports whether the object that is there now is deleted, replaced or forgotten, or may be by an unknown action.
func (r Resource) IsLost() bool {
	switch r.Action {
	case Create, Update, Import, Move:
		return false
	default:
		return true
	}
}

// LostFirst returns the resources with those that are lost at the top, and otherwise in their order.
func LostFirst(resources []Resource) []Resource {
	kept := func(r Resource) bool { return !r.IsLost() }
	return append(slices.DeleteFunc(slices.Clone(resources), kept), slices.DeleteFunc(slices.Clone(resources), Resource.IsLost)...)
}

// Advice says how to avoid a replacement that is not wanted for its own sake.
func (r Resource) Advice() string {
	switch {
	case r.Action != Replace || !slices.ContainsFunc(r.Attributes, forces):
		return ""
	case r.Imported:
		return "To keep the object, reject this plan, and import it with inputs that match it."
	default:
		return "To keep what exists, reject this plan, and order a new stack instead."
	}
}

func forces(a Attribute) bool { return a.ForcesReplacement }

// An Attribute is a top-level attribute of a resource, before and after.
type Attribute struct {
	Name              string          `json:"name"`
	Before            json.RawMessage `json:"before,omitempty"`
	After             json.RawMessage `json:"after,omitempty"`
	Changed           bool            `json:"changed"`
	ForcesReplacement bool            `json:"forces_replacement,omitempty"`
	Sensitive         bool            `json:"sensitive,omitempty"` // in whole or in part, like the next
	Unknown           bool            `json:"unknown,omitempty"`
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
		attributes := attributesOf(change.Change, mask)
		review.Resources = append(review.Resources, Resource{
			Address:    RowAddress(change.Address, change.DeposedKey),
			MovedFrom:  change.PreviousAddress,
			Action:     action,
			Imported:   change.Change.Importing != nil,
			Reason:     reasonFor(change, action, attributes),
			Attributes: attributes,
		})
	}
	for _, name := range slices.Sorted(maps.Keys(p.OutputChanges)) {
		was, will := sides(p.OutputChanges[name])
		if output := compare(name, was, will, mask); output.Changed {
			review.Outputs = append(review.Outputs, output)
		}
	}
	review.Drift = findDrift(p, review.Resources, mask)
	review.Checks = checksOf(p, mask)
	review.Invocations = invocationsOf(p, mask)
	review.Changes.Invoke = len(review.Invocations)
	return review
}

// RowAddress returns the Address of a Resource. It tells a deposed object from the one that has taken its address.
func RowAddress(address, deposedKey string) string {
	if deposedKey == "" {
		return address
	}
	return address + " (deposed " + deposedKey + ")"
}

// Acts reports whether the plan acts on a resource, or invokes an action.
func (r Review) Acts() bool { return len(r.Resources)+len(r.Invocations) > 0 }

func reasonFor(change *tfjson.ResourceChange, action Action, attributes []Attribute) string {
	reason := string(change.ActionReason)
	switch {
	case !action.IsKnown():
		return "Stackyard does not know this action of the engine, so it may lose the object"
	case reason == "replace_because_tainted":
		return "it is tainted, because an earlier apply failed part-way through it"
	case reason == "replace_by_triggers":
		return "something in its replace_triggered_by changes"
	case reason == "replace_by_request":
		return "its replacement was asked for"
	case strings.HasPrefix(reason, "delete_because"):
		return "it is no longer in the configuration"
	}
	forcing := namesOf(attributes, forces)
	if len(forcing) == 0 {
		return ""
	}
	return strings.Join(forcing, ", ") + " cannot be changed in place"
}

func namesOf(attributes []Attribute, test func(Attribute) bool) (names []string) {
	for _, attribute := range attributes {
		if test(attribute) {
			names = append(names, attribute.Name)
		}
	}
	return names
}

// Masked returns the review with the keys in its addresses masked too.
func (r Review) Masked(mask seal.Mask) Review {
	r.Resources = maskResources(r.Resources, mask)
	r.Remaining = maskResources(r.Remaining, mask)
	r.Drift = slices.Clone(r.Drift)
	for i := range r.Drift {
		r.Drift[i].Address = mask.Address(r.Drift[i].Address)
	}
	r.Invocations = slices.Clone(r.Invocations)
	for i := range r.Invocations {
		r.Invocations[i].Address = mask.Address(r.Invocations[i].Address)
		r.Invocations[i].TriggeredBy = mask.Address(r.Invocations[i].TriggeredBy)
	}
	r.Checks = slices.Clone(r.Checks)
	for i := range r.Checks {
		r.Checks[i].Address = mask.Address(r.Checks[i].Address)
	}
	return r
}

func maskResources(resources []Resource, mask seal.Mask) []Resource {
	masked := slices.Clone(resources)
	for i := range masked {
		masked[i].Address = mask.Address(masked[i].Address)
		masked[i].MovedFrom = mask.Address(masked[i].MovedFrom)
	}
	return masked
}

// Losses says what the plan would delete, replace or forget, and what it would invoke, as in "replace a.b and 2 more".
func (r Review) Losses() string {
	var parts []string
	lost := slices.DeleteFunc(slices.Clone(r.Resources), func(resource Resource) bool { return !resource.IsLost() })
	if len(lost) > 0 {
		parts = append(parts, Summary(lost))
	}
	if len(r.Invocations) > 0 {
		parts = append(parts, r.Invocations[0].String()+andMore(len(r.Invocations)))
	}
	return strings.Join(parts, ", and ")
}

// Without returns the review without the replacements of these instances, and without the action that is invoked by itself.
// A key that is masked matches no instance, so such a replacement stays.
func (r Review) Without(replaced []string, invoked string) Review {
	resources := len(r.Resources)
	r.Resources = slices.DeleteFunc(slices.Clone(r.Resources), func(resource Resource) bool {
		return resource.Action == Replace && slices.Contains(replaced, resource.Address)
	})
	r.Changes.Replace -= resources - len(r.Resources)
	r.Invocations = slices.DeleteFunc(slices.Clone(r.Invocations), func(i Invocation) bool {
		address, _, _ := strings.Cut(i.Address, "[")
		return i.TriggeredBy == "" && address == invoked
	})
	r.Changes.Invoke = len(r.Invocations)
	return r
}

// Harm is Losses, or for a plan that has none, what makes it as dangerous. It is empty for a plan that is safe to apply unseen.
func (r Review) Harm() string {
	if losses := r.Losses(); losses != "" || len(r.Redirects) == 0 {
		return losses
	}
	return "work in another place, since " + r.Redirects[0]
}

func andMore(count int) string {
	if count < 2 {
		return ""
	}
	return fmt.Sprintf(" and %d more", count-1)
}

// Summary words the first of the resources, and counts the rest. It prefers one with a known input behind it.
func Summary(resources []Resource) string {
	if len(resources) == 0 {
		return ""
	}
	first := resources[max(0, slices.IndexFunc(resources, func(r Resource) bool { return r.Inputs != nil }))]
	text := fmt.Sprintf("%s %s", first.Action, first.Address)
	if first.Reason != "" {
		text += " (" + first.Reason + ")"
	}
	return text + andMore(len(resources))
}
