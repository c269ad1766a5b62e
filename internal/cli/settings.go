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

// settingsFlags are the variables, environment and dynamic credentials of a workspace or a variable set.
type settingsFlags struct {
	vars, secretVars, vaultVars []string
	env, secretEnv, vaultEnv    []string
	envFiles, secretEnvFiles    []string
	vaultEnvFiles               []string
	enforced, credentials       []string
	unsetVars, unsetEnv         []string
	unsetCredentials            []string
}

func (f *settingsFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.vars, "var", nil, "a variable for every stack, as NAME=VALUE; a JSON list or object is read as one")
	flags.StringArrayVar(&f.secretVars, "secret-var", nil, "like --var, and never shown again")
	flags.StringArrayVar(&f.vaultVars, "vault-var", nil, "a variable that each run reads from Vault, as NAME=MOUNT/data/PATH#KEY")
	flags.StringArrayVar(&f.env, "env", nil, "an environment variable for every run, as NAME=VALUE")
	flags.StringArrayVar(&f.secretEnv, "secret-env", nil, "like --env, and never shown again")
	flags.StringArrayVar(&f.vaultEnv, "vault-env", nil, "like --vault-var, for the environment")
	flags.StringArrayVar(&f.envFiles, "env-file", nil, "a text file that every run gets, with its path in a variable, as NAME=FILE")
	flags.StringArrayVar(&f.secretEnvFiles, "secret-env-file", nil, "like --env-file, and never shown again")
	flags.StringArrayVar(&f.vaultEnvFiles, "vault-env-file", nil, "like --env-file, with the content from Vault, as NAME=MOUNT/data/PATH#KEY")
	flags.StringSliceVar(&f.enforced, "enforce", nil, "names, among the variables given here, that beat an order's input")
	flags.StringArrayVar(&f.credentials, "credential", nil, "a dynamic credential, as NAME=KIND,FIELD=VALUE,…; a VALUE of @FILE is that file's text")
	command.Long = command.Short + ".\n\nA NAME without =VALUE takes its value from this command's environment, which keeps a secret out of the shell's history."
}

func (f *settingsFlags) registerUnset(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.unsetVars, "unset-var", nil, "a variable to remove")
	command.Flags().StringArrayVar(&f.unsetEnv, "unset-env", nil, "an environment variable to remove")
	command.Flags().StringArrayVar(&f.unsetCredentials, "unset-credential", nil, "a dynamic credential to remove")
}

func (f *settingsFlags) change() (api.VariableSetChange, error) {
	c := api.VariableSetChange{
		Variables:               api.Values{},
		Env:                     api.Values{},
		DynamicCredentials:      api.DynamicCredentials{},
		UnsetVariables:          f.unsetVars,
		UnsetEnv:                f.unsetEnv,
		UnsetDynamicCredentials: f.unsetCredentials,
	}
	err := errors.Join(
		assign(c.Variables, f.vars, false, structured),
		assign(c.Variables, f.secretVars, true, structured),
		assignFromVault(c.Variables, f.vaultVars, false),
		assign(c.Env, f.env, false, quote),
		assign(c.Env, f.secretEnv, true, quote),
		assignFromVault(c.Env, f.vaultEnv, false),
		assignFiles(c.Env, f.envFiles, false),
		assignFiles(c.Env, f.secretEnvFiles, true),
		assignFromVault(c.Env, f.vaultEnvFiles, true),
		assignCredentials(c.DynamicCredentials, f.credentials),
	)
	if err != nil {
		return c, err
	}
	for _, name := range f.enforced {
		value, given := c.Variables[name]
		if !given {
			return c, fmt.Errorf("--enforce %s needs its value, from --var, --secret-var or --vault-var", name)
		}
		value.Enforced = true
		c.Variables[name] = value
	}
	return c, nil
}

func assignFromVault(values api.Values, assignments []string, isFile bool) error {
	for _, assignment := range assignments {
		name, reference, _ := strings.Cut(assignment, "=")
		if reference == "" {
			return fmt.Errorf("%s names no secret: write %[1]s=MOUNT/data/PATH#KEY", name)
		}
		values[name] = api.Value{Vault: reference, File: isFile}
	}
	return nil
}

func assignFiles(values api.Values, assignments []string, sensitive bool) error {
	for _, assignment := range assignments {
		name, file, _ := strings.Cut(assignment, "=")
		if file == "" {
			return fmt.Errorf("%s names no file: write NAME=FILE, and runs get that file's path in the variable NAME", name)
		}
		text, err := ReadText(file)
		if err != nil {
			return err
		}
		values[name] = api.Value{Value: quote(string(text)), Sensitive: sensitive, File: true}
	}
	return nil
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
