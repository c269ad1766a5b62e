package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// AddStateEdits shows, ahead of what the engine has planned, the instances that were forgotten or moved in the state before that.
func (r *Review) AddStateEdits(forgotten []string, moved map[string]string) {
	var rows []Resource
	for _, address := range forgotten {
		rows = append(rows, Resource{Address: address, Action: Forget, Reason: "an admin has asked to forget it, so the object stays, and is no longer managed"})
		r.Changes.count(Forget, false)
	}
	for _, from := range slices.Sorted(maps.Keys(moved)) {
		i := slices.IndexFunc(r.Resources, func(planned Resource) bool { return planned.Address == moved[from] })
		if i >= 0 {
			r.Resources[i].MovedFrom = from
			continue
		}
		rows = append(rows, Resource{Address: moved[from], MovedFrom: from, Action: Move})
	}
	r.Resources = append(rows, r.Resources...)
}

// UnmetTarget returns the first of the targets that names nothing in a plan, or "". An engine passes over such a target.
func UnmetTarget(p *tfjson.Plan, targets []string) string {
	for _, target := range targets {
		isWithin := func(change *tfjson.ResourceChange) bool {
			rest, hasPrefix := strings.CutPrefix(change.Address, target)
			return hasPrefix && (rest == "" || rest[0] == '.' || rest[0] == '[')
		}
		if !slices.ContainsFunc(p.ResourceChanges, isWithin) {
			return target
		}
	}
	return ""
}

// Shape lists what a plan does, without the values. Plans of the same shape can be reviewed together.
func (r Review) Shape() (lines []string) {
	for _, resource := range LostFirst(r.Resources) {
		line := fmt.Sprintf("%s %s", resource.Action, resource.Address)
		changed := namesOf(resource.Attributes, func(a Attribute) bool { return a.Changed })
		if resource.Action == Update || resource.Action == Replace {
			line += " (" + strings.Join(changed, ", ") + ")"
		}
		lines = append(lines, line)
	}
	for _, invocation := range r.Invocations {
		lines = append(lines, invocation.String())
	}
	for _, output := range r.Outputs {
		lines = append(lines, "change the output "+output.Name)
	}
	for _, ruling := range r.Rulings {
		lines = append(lines, fmt.Sprintf("policy %s (%s): %s", ruling.Policy, ruling.Level, ruling.Message))
	}
	return append(lines, r.Redirects...)
}
