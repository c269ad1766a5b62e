package workspace

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tenant"
)

// maxFile bounds an environment value that is a file.
const maxFile = 512 << 10

// An Edit names the settings that are to be different.
type Edit struct {
	Set              Settings
	UnsetVariables   []string
	UnsetEnv         []string
	UnsetCredentials []string
}

func (s *Settings) apply(e Edit) (faults fault.Fields) {
	merge(s.Variables, e.Set.Variables, e.UnsetVariables, "unset_variables", &faults)
	merge(s.Env, e.Set.Env, e.UnsetEnv, "unset_env", &faults)
	for _, name := range slices.Sorted(maps.Keys(e.Set.Variables)) {
		checkVariable(name, s.Variables[name], &faults)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set.Env)) {
		CheckEnv("env."+name, name, s.Env[name], &faults)
	}

	credentials := credential.Set{}
	maps.Copy(credentials, s.Credentials)
	unset(credentials, e.UnsetCredentials, "unset_dynamic_credentials", &faults)
	maps.Copy(credentials, e.Set.Credentials)
	credentials.Check("dynamic_credentials", &faults)
	for _, name := range e.Set.Credentials.Names() {
		variable := credentials[name].Env
		if err := engine.CheckEnv(variable, ""); variable != "" && err != nil {
			faults.Add("dynamic_credentials."+name+".env", "%v", err)
		}
	}
	s.Credentials = credentials
	return faults
}

func checkVariable(name string, v seal.Value, faults *fault.Fields) {
	path := "variables." + name
	switch {
	case !hclsyntax.ValidIdentifier(name):
		faults.Add(path, "is not a name that a module could give a variable")
	case v.File:
		faults.Add(path+".file", "is only for the environment")
	case !v.IsSet():
		faults.Add(path+".value", "is required")
	default:
		checkVault(path, v, faults)
	}
}

// CheckEnv adds the faults of an environment variable.
func CheckEnv(path, name string, v seal.Value, faults *fault.Fields) {
	text, isText := envText(v)
	if !isText && !v.IsWithheld() {
		faults.Add(path+".value", "must be a string")
		return
	}
	if v.File && len(text) > maxFile {
		faults.Add(path, "must be at most %d KB", maxFile>>10)
	}
	if v.File {
		text = "" // the variable holds a path
	}
	if err := engine.CheckEnv(name, text); err != nil {
		faults.Add(path, "%v", err)
	}
	if v.Enforced {
		faults.Add(path+".enforced", "is only for variables")
	}
	checkVault(path, v, faults)
}

func checkVault(path string, v seal.Value, faults *fault.Fields) {
	if v.Vault == "" || v.Digest != "" {
		return
	}
	if v.JSON != nil {
		faults.Add(path+".vault", "stands in place of value, so give only one of the two")
	}
	if err := credential.VaultReference(v.Vault).Check(); err != nil {
		faults.Add(path+".vault", "%v", err)
	}
}

// merge keeps a value secret, enforced or a file when it is replaced. To end that, unset it as well.
func merge(values, set seal.Values, unsetNames []string, unsetPath string, faults *fault.Fields) {
	unset(values, unsetNames, unsetPath, faults)
	for name, value := range set {
		was := values[name]
		value.Sensitive = value.Sensitive || was.Sensitive || value.Vault != ""
		value.Enforced = value.Enforced || was.Enforced
		value.File = value.File || was.File
		values[name] = value
	}
}

func unset[T any](settings map[string]T, names []string, path string, faults *fault.Fields) {
	for _, name := range names {
		if _, isSet := settings[name]; !isSet {
			faults.Add(path, "%.80q is not set%s", name, fault.Suggest(name, slices.Sorted(maps.Keys(settings))))
		}
		delete(settings, name)
	}
}

// details names, for the audit trail, the settings that an edit sets and unsets, with the values that are not secret.
func (e Edit) details(before, after Settings) tenant.Details {
	details := tenant.Details{
		"variables":                 joinNames(e.Set.Variables),
		"env":                       joinNames(e.Set.Env),
		"dynamic_credentials":       joinNames(e.Set.Credentials),
		"unset_variables":           strings.Join(e.UnsetVariables, ","),
		"unset_env":                 strings.Join(e.UnsetEnv, ","),
		"unset_dynamic_credentials": strings.Join(e.UnsetCredentials, ","),
	}
	addValues(details, "variables.", before.Variables, after.Variables)
	addValues(details, "env.", before.Env, after.Env)
	for _, name := range slices.Concat(e.Set.Credentials.Names(), e.UnsetCredentials) {
		details["dynamic_credentials."+name] = describeCredential(after.Credentials, name)
		details["dynamic_credentials."+name+".before"] = describeCredential(before.Credentials, name)
	}
	return details
}

func joinNames[T any](set map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(set)), ",")
}

// addValues hides both sides of a value that is secret on either.
func addValues(details tenant.Details, prefix string, before, after seal.Values) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, is := before[name], after[name]
		if reflect.DeepEqual(was, is) {
			continue
		}
		isSecret := was.Sensitive || is.Sensitive || was.File || is.File
		details[prefix+name] = describeValue(is, isSecret)
		details[prefix+name+".before"] = describeValue(was, isSecret)
	}
}

func describeValue(v seal.Value, isSecret bool) string {
	text := fault.Sentence(string(v.JSON))
	switch {
	case !v.IsSet():
		return tenant.None
	case v.Vault != "":
		text = "vault " + v.Vault
	case isSecret:
		text = seal.Hidden
	}
	if v.Enforced {
		text += ", enforced"
	}
	return text
}

func describeCredential(all credential.Set, name string) string {
	c, exists := all[name]
	if !exists {
		return tenant.None
	}
	encoded, _ := json.Marshal(c) // its fields are text, and none is secret
	return fault.Sentence(string(encoded))
}
