package record

import (
	"bytes"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
)

// A LastApply is what a stack's resources were last applied with. It is zero if they never were.
type LastApply struct {
	Effects

	Variables seal.Values
	Inputs    seal.Values // those of the variables that the stack was given
	Wired     seal.Values // those that came from components
	IsPartial bool        // it had targets
}

// FromWorkspace returns the variables that the last apply had from its workspace, by their names in a schema.
func (last LastApply) FromWorkspace(schema *module.Schema) seal.Values {
	applied, _ := schema.Carry(last.Variables)
	given, _ := schema.Carry(last.Inputs)
	shared := seal.Values{}
	for _, in := range schema.Inputs {
		value, wasApplied := applied[in.Name]
		hadOtherSource := in.Fixed != "" || bytes.Equal(value.JSON, given[in.Name].JSON) || bytes.Equal(value.JSON, in.Preset)
		if wasApplied && !hadOtherSource && !value.IsWithheld() {
			shared[in.Name] = value
		}
	}
	return shared
}

// Restore is for a destroy. It adds to a workspace's variables and environment those that the last apply had,
// and that the workspace has lost. It returns their names. What came from Vault was never stored, and stays lost.
//
// If the environment has gained a variable since, it restores no secret that the destroy can do without. The new variable
// may be the secret's successor, as a role is to a key, and providers would prefer the revoked key.
func (last LastApply) Restore(schema *module.Schema, inputs, variables, env seal.Values) (restored []string) {
	hasGained := false
	for name := range env {
		hasGained = hasGained || last.Env != nil && !last.Env[name].IsSet()
	}

	given, _ := schema.Carry(last.Inputs)
	shared := last.FromWorkspace(schema)
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		in := schema.Input(name)
		value := shared[name]
		_, isKept := variables[name]
		_, isKeptByFormerName := variables[in.RenamedFrom]
		if isKept || isKeptByFormerName || value.Sensitive && hasGained && !in.Required {
			continue
		}
		// It beats an input that it has beaten before, and none that the destroy brings.
		value.Enforced = bytes.Equal(inputs[name].JSON, given[name].JSON)
		if value.Enforced {
			restored = append(restored, name)
		}
		variables[name] = value
	}

	for _, name := range slices.Sorted(maps.Keys(last.Env)) {
		if env[name].IsSet() || last.Env[name].IsWithheld() || last.Env[name].Sensitive && hasGained {
			continue
		}
		env[name] = last.Env[name]
		restored = append(restored, name)
	}
	return restored
}
