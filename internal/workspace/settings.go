package workspace

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
)

// Settings are what a workspace, or a variable set, gives to runs.
type Settings struct {
	Variables   seal.Values    `json:"variables"`
	Env         seal.Values    `json:"env"`
	Credentials credential.Set `json:"credentials,omitempty"`
}

func newSettings() Settings {
	return Settings{Variables: seal.Values{}, Env: seal.Values{}, Credentials: credential.Set{}}
}

func (s Settings) clone() Settings {
	return Settings{Variables: maps.Clone(s.Variables), Env: maps.Clone(s.Env), Credentials: maps.Clone(s.Credentials)}
}

func (s Settings) redacted() Settings {
	return Settings{Variables: s.Variables.Redacted(), Env: s.Env.Redacted(), Credentials: s.Credentials}
}

// overlay lays stronger settings over s. An enforced variable gives way only to another.
func (s Settings) overlay(stronger Settings) {
	maps.Copy(s.Env, stronger.Env)
	s.Credentials.Overlay(stronger.Credentials)
	for name, value := range stronger.Variables {
		if value.Enforced || !s.Variables[name].Enforced {
			s.Variables[name] = value
		}
	}
}

// Environment returns the environment variables as text.
func (s Settings) Environment() map[string]string {
	env := make(map[string]string, len(s.Env))
	for name, value := range s.Env {
		env[name], _ = envText(value)
	}
	return env
}

// envText also takes a number or a boolean, as people write ports and switches.
func envText(v seal.Value) (string, bool) {
	if len(v.JSON) == 0 || slices.Contains([]byte("{[n"), v.JSON[0]) {
		return "", false
	}
	text := string(v.JSON)
	if text[0] == '"' {
		err := json.Unmarshal(v.JSON, &text)
		return text, err == nil
	}
	return text, true
}

// CheckOrderEnv holds the environment variables that an order or an update gives against those that the workspace allows.
func (w *Workspace) CheckOrderEnv(env seal.Values, faults *fault.Fields) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		path := "inputs.tf_env_" + name
		if text, ok := envText(env[name]); !slices.Contains(w.OrderEnv, name) {
			faults.Add(path, "is not an environment variable that this workspace lets orders set; an admin can list it in order_env")
		} else if !ok {
			faults.Add(path, "must be a string")
		} else if err := engine.CheckEnv(name, text); err != nil {
			faults.Add(path, "%v", err)
		}
	}
}

// RevealFor is Reveal with a stack's own environment variables, as far as the workspace still allows them.
func (w *Workspace) RevealFor(env seal.Values) Settings {
	all := w.Reveal()
	for name, value := range env {
		if slices.Contains(w.OrderEnv, name) {
			all.Env[name] = value
		}
	}
	return all
}
