package workspace

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Settings are what a workspace, or a variable set, gives to runs.
type Settings struct {
	Variables seal.Values `json:"variables"`
	Env       seal.Values `json:"env"`
}

// An Edit names the settings that are to be different.
type Edit struct {
	Set            Settings
	UnsetVariables []string
	UnsetEnv       []string
}

func newSettings() Settings { return Settings{Variables: seal.Values{}, Env: seal.Values{}} }

func (s Settings) redacted() Settings {
	return Settings{Variables: s.Variables.Redacted(), Env: s.Env.Redacted()}
}

// overlay lays stronger settings over s. An enforced variable gives way only to another.
func (s Settings) overlay(stronger Settings) {
	maps.Copy(s.Env, stronger.Env)
	for name, value := range stronger.Variables {
		if value.Enforced || !s.Variables[name].Enforced {
			s.Variables[name] = value
		}
	}
}

func (s Settings) apply(e Edit) (faults fault.Fields) {
	for _, name := range slices.Sorted(maps.Keys(e.Set.Variables)) {
		if !hclsyntax.ValidIdentifier(name) {
			faults.Add("variables."+name, "is not a name that a module could give a variable")
		} else if e.Set.Variables[name].JSON == nil {
			faults.Add("variables."+name+".value", "is required")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set.Env)) {
		if text, ok := envText(e.Set.Env[name]); !ok {
			faults.Add("env."+name+".value", "must be a string")
		} else if err := engine.CheckEnv(name, text); err != nil {
			faults.Add("env."+name, "%v", err)
		} else if e.Set.Env[name].Enforced {
			faults.Add("env."+name+".enforced", "is only for variables")
		}
	}
	merge(s.Variables, e.Set.Variables, e.UnsetVariables, "unset_variables", &faults)
	merge(s.Env, e.Set.Env, e.UnsetEnv, "unset_env", &faults)
	return faults
}

// merge keeps a value secret, or enforced, when it is replaced. To end that, unset it as well.
func merge(values, set seal.Values, unset []string, unsetPath string, faults *fault.Fields) {
	for _, name := range unset {
		if _, ok := values[name]; !ok {
			faults.Add(unsetPath, "%.80q is not set%s", name, fault.Suggest(name, slices.Sorted(maps.Keys(values))))
		}
		delete(values, name)
	}
	for name, value := range set {
		value.Sensitive, value.Enforced = value.Sensitive || values[name].Sensitive, value.Enforced || values[name].Enforced
		values[name] = value
	}
}

// details names, for the audit trail, the settings that an edit touches, and none of their values.
func (e Edit) details() tenant.Details {
	names := func(set seal.Values, unset []string) string {
		return strings.Join(append(slices.Sorted(maps.Keys(set)), unset...), ",")
	}
	return tenant.Details{"variables": names(e.Set.Variables, e.UnsetVariables), "env": names(e.Set.Env, e.UnsetEnv)}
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
