package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// A DriftKind says what a change that was made outside means for the stack.
type DriftKind string

// The kinds.
const (
	Harmless    DriftKind = "harmless"
	WillRevert  DriftKind = "will_revert"
	WillReplace DriftKind = "will_replace"
	Deleted     DriftKind = "deleted"
)

// A Finding is a resource that is not as the state has it.
type Finding struct {
	Address    string      `json:"address"`
	Kind       DriftKind   `json:"kind"`
	Attributes []Attribute `json:"attributes"` // that differ: before is the state, and after is the object
}

// Message says what happened, and what follows.
func (f Finding) Message() string {
	names := strings.Join(namesOf(f.Attributes, func(Attribute) bool { return true }), ", ")
	switch f.Kind {
	case Harmless:
		return "Changed outside (" + names + "), and harmless: the next apply will leave that as it is."
	case WillRevert:
		return "Changed outside (" + names + "): the next apply will revert it."
	case WillReplace:
		return "Changed outside (" + names + "): the next apply will replace it."
	default:
		return "Deleted outside, or changed until its provider no longer knows it: the next apply will create it again, if the module still has it."
	}
}

// Remedy names the action after which the resource, the state and the configuration agree.
func (f Finding) Remedy() string {
	if f.Kind == Harmless {
		return "refresh"
	}
	return "update"
}

// DriftSummary counts the findings by kind, as in "1 deleted outside, 2 that the next apply will revert".
func (r Review) DriftSummary() string {
	var parts []string
	add := func(kind DriftKind, words string) {
		if n := len(slices.DeleteFunc(slices.Clone(r.Drift), func(f Finding) bool { return f.Kind != kind })); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, words))
		}
	}
	add(Deleted, "deleted outside")
	add(WillReplace, "changed outside that the next apply will replace")
	add(WillRevert, "changed outside that the next apply will revert")
	add(Harmless, "changed outside and harmless")
	return strings.Join(parts, ", ")
}

// findDrift sorts what the engine's refresh found by what the plan then does about it.
func findDrift(p *tfjson.Plan, planned []Resource, mask seal.Mask) (findings []Finding) {
	plans := make(map[string]Resource, len(planned))
	for _, resource := range planned {
		plans[resource.Address] = resource
	}
	for _, drift := range p.ResourceDrift {
		if drift.Mode == tfjson.DataResourceMode || drift.Mode == ephemeralMode || drift.Change == nil {
			continue
		}
		if drift.Change.Actions.Delete() {
			findings = append(findings, Finding{Address: drift.Address, Kind: Deleted})
			continue
		}
		differing := slices.DeleteFunc(attributesOf(drift.Change, mask), func(a Attribute) bool {
			return alike(key(drift.Change.Before, a.Name), key(drift.Change.After, a.Name))
		})
		if len(differing) > 0 {
			findings = append(findings, Finding{Address: drift.Address, Kind: kindOf(differing, plans[drift.Address]), Attributes: differing})
		}
	}
	return findings
}

func kindOf(differing []Attribute, planned Resource) DriftKind {
	reverts := func(a Attribute) bool {
		return a.Changed && slices.ContainsFunc(differing, func(d Attribute) bool { return d.Name == a.Name })
	}
	switch {
	case slices.ContainsFunc(planned.Attributes, func(a Attribute) bool { return a.ForcesReplacement && reverts(a) }):
		return WillReplace
	case slices.ContainsFunc(planned.Attributes, reverts) && (planned.Action == Update || planned.Action == Replace):
		return WillRevert
	default:
		return Harmless
	}
}

// alike takes null for equal to an empty value. Many providers store the one at creating, and report the other at the first refresh.
func alike(a, b any) bool {
	switch a := a.(type) {
	case nil:
		return isBlank(b)
	case []any:
		if b, ok := b.([]any); ok {
			return slices.EqualFunc(a, b, alike)
		}
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			return maps.EqualFunc(a, b, alike)
		}
	}
	return b == nil && isBlank(a) || reflect.DeepEqual(a, b)
}

func isBlank(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	default:
		return v == nil || v == "" || v == false || v == json.Number("0")
	}
}
