package plan

import (
	"slices"
	"strings"
)

// Causes returns, for each resource that exists and changes, the arguments in its configuration that bring that about.
func (r Review) Causes() map[string][]string {
	causes := map[string][]string{}
	for _, resource := range r.Resources {
		switch resource.Action {
		case Replace, ForgetAndCreate:
			causes[resource.Address] = namesOf(resource.Attributes, forces)
		case Update:
			causes[resource.Address] = namesOf(resource.Attributes, func(a Attribute) bool { return a.Changed })
		case Delete:
			causes[resource.Address] = []string{"count", "for_each"}
		default:
		}
	}
	return causes
}

// Blame notes the changed inputs behind each resource's change. Sources has the inputs that each one's Causes depend on.
func (r Review) Blame(sources map[string][]string, changed []string) {
	for i := range r.Resources {
		resource := &r.Resources[i]
		for _, name := range sources[resource.Address] {
			if slices.Contains(changed, name) {
				resource.Inputs = append(resource.Inputs, name)
			}
		}
		switch n := len(resource.Inputs); {
		case resource.Reason == "" || n == 0:
		case n == 1:
			resource.Reason = "the input " + resource.Inputs[0] + " changed, and " + resource.Reason
		default:
			resource.Reason = "the inputs " + strings.Join(resource.Inputs, ", ") + " changed, and " + resource.Reason
		}
	}
}
