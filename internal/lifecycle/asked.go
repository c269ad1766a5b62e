package lifecycle

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/seal"
)

// Asked is what a run was asked to do to its stack's inputs. It holds no secret.
type Asked struct {
	Changes   []InputChange `json:"changes,omitempty"`
	Overrides []Override    `json:"overrides,omitempty"`
}

// An InputChange is one input before and after. A side on which it is not set is nil, and a secret is masked on both.
type InputChange struct {
	Name      string          `json:"name"`
	Before    json.RawMessage `json:"before,omitempty"`
	After     json.RawMessage `json:"after,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// An Override is an input for which the workspace has a variable too. The input wins, unless that is enforced.
type Override struct {
	Name           string          `json:"name"`
	WorkspaceValue json.RawMessage `json:"workspace_value"`
	Enforced       bool            `json:"enforced,omitempty"`
}

// InputChanges compares the inputs with these names.
func InputChanges(before, after seal.Values, names []string) (changes []InputChange) {
	for _, name := range names {
		isSecret := before[name].Sensitive || after[name].Sensitive
		changes = append(changes, InputChange{Name: name, Before: before[name].Shown(isSecret), After: after[name].Shown(isSecret), Sensitive: isSecret})
	}
	return changes
}

// Overrides returns the inputs that a workspace's variables compete with.
func Overrides(inputs, variables seal.Values) (overrides []Override) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		shared := variables[name]
		isSecret := shared.Sensitive || inputs[name].Sensitive
		if shared.IsSet() && (isSecret || !shared.Equals(inputs[name])) { // that two secrets are equal must not show
			overrides = append(overrides, Override{Name: name, WorkspaceValue: shared.Shown(isSecret), Enforced: shared.Enforced})
		}
	}
	return overrides
}
