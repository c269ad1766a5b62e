package plan

import (
	"fmt"
	"regexp"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// An Invocation is a Terraform action that the apply will run. Nothing in the plan tells what it does to real objects.
type Invocation struct {
	Address     string      `json:"address"`
	TriggeredBy string      `json:"triggered_by,omitempty"` // a resource's address
	Event       string      `json:"event,omitempty"`        // as the configuration spells it, such as after_update
	Attributes  []Attribute `json:"attributes"`             // of its config block
	Component   string      `json:"component,omitempty"`
}

// String reads as "invoke action.a.b (after_update of c.d)".
func (i Invocation) String() string {
	if i.TriggeredBy == "" {
		return "invoke " + i.Address
	}
	return fmt.Sprintf("invoke %s (%s of %s)", i.Address, i.Event, i.TriggeredBy)
}

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

func invocationsOf(p *tfjson.Plan, mask seal.Mask) []Invocation {
	var invocations []Invocation
	for _, planned := range p.ActionInvocations {
		invocation := Invocation{Address: planned.Address, Attributes: attributesOf(configOf(planned), mask)}
		if trigger := planned.LifecycleActionTrigger; trigger != nil {
			invocation.TriggeredBy = trigger.TriggeringResourceAddress
			invocation.Event = strings.ToLower(wordBoundary.ReplaceAllString(trigger.ActionTriggerEvent, "${1}_$2"))
		}
		invocations = append(invocations, invocation)
	}
	return invocations
}

// configOf returns an invocation's arguments in the form of a new resource's attributes.
func configOf(i *tfjson.ActionInvocation) *tfjson.Change {
	return &tfjson.Change{After: i.ConfigValues, AfterSensitive: i.ConfigSensitive, AfterUnknown: i.ConfigUnknown}
}
