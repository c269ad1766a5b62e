package worker

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/workspace"
)

// settings returns what a phase's engine commands get. Variables stay as they were for the plan.
// Credentials, which are the environment and ephemeral variables, are the workspace's current ones.
func (a *attempt) settings(ctx context.Context, phase credential.Phase) (engine.Settings, error) {
	var current *runner.Settings
	err := a.retryOnOutage(func(ctx context.Context) (err error) {
		current, err = a.Runner.Settings(ctx, a.task)
		return err
	})
	if err != nil {
		return engine.Settings{}, err
	}
	var env map[string]string
	if a.needsEngine() {
		env, err = a.logIn(ctx, current, phase)
		if err != nil {
			return engine.Settings{}, err
		}
	}
	lasting, ephemeral := a.task.Version.Schema.Split(current.Variables)
	if a.variables == nil {
		a.variables = lasting
		a.noteRestored(current.Restored)
	}
	if err := a.refillVariables(lasting); err != nil {
		return engine.Settings{}, err
	}
	a.env = withPlaces(current.Shared)
	a.secrets.Give(current.Variables, current.Shared.Variables, current.Shared.Env)
	for _, upstream := range a.task.Run.Options.Dependencies { // a value may be only a part of such an output, or be computed from it
		a.secrets.Give(upstream.Outputs)
	}
	a.updateMask()
	return engine.Settings{Variables: a.variables.Plain(), Ephemeral: ephemeral.Plain(), Env: env, Emit: a.journal.add}, nil
}

// refillVariables gives the planned variables their values from Vault, which a parked plan lacks. Those must not have changed.
func (a *attempt) refillVariables(current seal.Values) error {
	for _, name := range slices.Sorted(maps.Keys(a.variables)) {
		planned := a.variables[name]
		if !planned.IsTransient() {
			continue
		}
		if !planned.Equals(current[name]) {
			return errOutdated("the value of " + name + ", which came from Vault, has changed since the plan")
		}
		a.variables[name] = current[name]
	}
	return nil
}

// withPlaces returns the environment with the variables that say where its dynamic credentials lead.
// Those are transient, so that a destroy never restores one without its token.
func withPlaces(shared workspace.Settings) seal.Values {
	env := maps.Clone(shared.Env)
	for name, text := range shared.Credentials.Places() {
		encoded, _ := json.Marshal(text) // a string always encodes
		env[name] = seal.Value{JSON: encoded}.Transient()
	}
	return env
}

func (a *attempt) noteRestored(names []string) {
	if len(names) == 0 {
		return
	}
	text := "The workspace no longer has " + strings.Join(names, ", ") + ", so this destroy uses the values of the last apply."
	a.journal.add(engine.Message{Level: "warn", Text: text})
	a.warnings = append(a.warnings, text)
}
