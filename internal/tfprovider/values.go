package tfprovider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/stackyard/stackyard/api"
)

// values are what a workspace and a variable set have in common.
type values struct {
	Variables          types.Dynamic `tfsdk:"variables"`
	Enforced           types.Set     `tfsdk:"enforced"`
	Env                types.Map     `tfsdk:"env"`
	SecretVariables    types.Map     `tfsdk:"secret_variables"`
	SecretVariablesWO  types.Map     `tfsdk:"secret_variables_wo"`
	SecretEnv          types.Map     `tfsdk:"secret_env"`
	SecretEnvWO        types.Map     `tfsdk:"secret_env_wo"`
	SecretsWOVersion   types.Int32   `tfsdk:"secrets_wo_version"`
	SecretNames        types.Set     `tfsdk:"secret_names"`
	DynamicCredentials types.Dynamic `tfsdk:"dynamic_credentials"`
}

func withValues(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["variables"] = schema.DynamicAttribute{Optional: true, Description: "An object of Terraform variables."}
	attributes["enforced"] = textSet()
	attributes["env"] = textMap()
	attributes["dynamic_credentials"] = schema.DynamicAttribute{Optional: true, Description: "An object of credentials, each with the API's fields."}
	return withSecrets(attributes, "secret_variables", "secret_env")
}

func (v values) secretNames() types.Set {
	return secretNames(map[string][]types.Map{"variables.": {v.SecretVariables, v.SecretVariablesWO}, "env.": {v.SecretEnv, v.SecretEnvWO}})
}

// own leaves out values from Vault and files, which the provider does not manage.
func own(all api.Values) api.Values {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(_ string, v api.Value) bool { return v.Vault != "" || v.File })
	return kept
}

// changeFrom returns the change that makes what the server has into what is configured.
func (v values) changeFrom(ctx context.Context, had api.VariableSet) (api.VariableSetChange, error) {
	change := api.VariableSetChange{Variables: api.Values{}, Env: api.Values{}}
	variables, variablesErr := objectOf(ctx, "variables", v.Variables)
	credentials, credentialsErr := objectOf(ctx, "dynamic_credentials", v.DynamicCredentials)
	decoder := json.NewDecoder(bytes.NewReader(encode(credentials)))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(variablesErr, credentialsErr, decoder.Decode(&change.DynamicCredentials)); err != nil {
		return change, err
	}
	for name, value := range variables {
		change.Variables[name] = api.Value{Value: value}
	}
	for name, text := range textsOf(v.SecretVariables, v.SecretVariablesWO) {
		change.Variables[name] = api.Value{Value: encode(text), Sensitive: true}
	}
	for _, name := range namesOf(v.Enforced.Elements()) {
		variable, exists := change.Variables[name]
		if !exists {
			return change, fmt.Errorf("enforced names %q, which is not among the variables", name)
		}
		variable.Enforced = true
		change.Variables[name] = variable
	}
	for name, text := range textsOf(v.Env) {
		change.Env[name] = api.Value{Value: encode(text)}
	}
	for name, text := range textsOf(v.SecretEnv, v.SecretEnvWO) {
		change.Env[name] = api.Value{Value: encode(text), Sensitive: true}
	}
	change.UnsetVariables = toUnset(change.Variables, own(had.Variables))
	change.UnsetEnv = toUnset(change.Env, own(had.Env))
	change.UnsetDynamicCredentials = missingFrom(change.DynamicCredentials, had.DynamicCredentials)
	return change, nil
}

// toUnset includes the values that lose a mark, since a mark lasts until its value is unset.
func toUnset(wanted, had api.Values) (names []string) {
	for name, was := range had {
		now, stays := wanted[name]
		if !stays || was.Enforced && !now.Enforced || was.Sensitive && !now.Sensitive {
			names = append(names, name)
		}
	}
	return names
}

func (v *values) take(ctx context.Context, have api.VariableSet) {
	var secrets, enforced []string
	variables, env := api.Inputs{}, map[string]string{}
	for name, variable := range own(have.Variables) {
		if variable.Enforced {
			enforced = append(enforced, name)
		}
		if variable.Sensitive {
			secrets = append(secrets, "variables."+name)
		} else {
			variables[name] = variable.Value
		}
	}
	for name, variable := range own(have.Env) {
		var text string
		if variable.Sensitive {
			secrets = append(secrets, "env."+name)
		} else if json.Unmarshal(variable.Value, &text) == nil {
			env[name] = text
		}
	}
	credentials := api.Inputs{}
	for name, credential := range have.DynamicCredentials {
		credentials[name] = encode(credential)
	}
	v.Variables = dynamicOf(ctx, variables, v.Variables)
	v.DynamicCredentials = dynamicOf(ctx, credentials, v.DynamicCredentials)
	v.Env = mapOf(env, v.Env)
	v.Enforced = setOf(enforced, v.Enforced)
	v.SecretNames = nameSet(secrets)
}
