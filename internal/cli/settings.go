package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

// settingsFlags are the variables and environment of a workspace or a variable set.
type settingsFlags struct {
	vars, secretVars, env, secretEnv []string
	enforced                         []string
	unsetVars, unsetEnv              []string
}

func (f *settingsFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.vars, "var", nil, "a variable for every stack, as NAME=VALUE; a JSON list or object is read as one")
	flags.StringArrayVar(&f.secretVars, "secret-var", nil, "like --var, and never shown again")
	flags.StringArrayVar(&f.env, "env", nil, "an environment variable for every run, as NAME=VALUE")
	flags.StringArrayVar(&f.secretEnv, "secret-env", nil, "like --env, and never shown again")
	flags.StringSliceVar(&f.enforced, "enforce", nil, "names, among the variables given here, that beat an order's input")
	command.Long = command.Short + ".\n\nA NAME without =VALUE takes its value from this command's environment, which keeps a secret out of the shell's history."
}

func (f *settingsFlags) registerUnset(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.unsetVars, "unset-var", nil, "a variable to remove")
	command.Flags().StringArrayVar(&f.unsetEnv, "unset-env", nil, "an environment variable to remove")
}

func (f *settingsFlags) values() (variables, env api.Values, err error) {
	variables, env = api.Values{}, api.Values{}
	err = errors.Join(
		assign(variables, f.vars, false, structured), assign(variables, f.secretVars, true, structured),
		assign(env, f.env, false, quote), assign(env, f.secretEnv, true, quote))
	for _, name := range f.enforced {
		value, given := variables[name]
		if !given {
			return nil, nil, fmt.Errorf("--enforce %s needs its value, from --var or --secret-var", name)
		}
		value.Enforced = true
		variables[name] = value
	}
	return variables, env, err
}

func assign(values api.Values, assignments []string, sensitive bool, encode func(string) json.RawMessage) error {
	for _, assignment := range assignments {
		name, text, ok := strings.Cut(assignment, "=")
		if !ok {
			if text, ok = os.LookupEnv(name); !ok {
				return fmt.Errorf("%s has no value: write %[1]s=VALUE, or export it", name)
			}
		}
		values[name] = api.Value{Value: encode(text), Sensitive: sensitive}
	}
	return nil
}

// structured leaves numbers and booleans as text, which an engine converts where a module wants that.
func structured(text string) json.RawMessage {
	if (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return quote(text)
}
