package claim

import (
	"regexp"
	"strings"
)

// A source says where a provider's settings show one thing about where it works.
type source struct {
	arguments []string // strongest first, like the next
	env       []string
	fallback  string
}

var places = map[string]map[string]source{
	"postgresql": {
		"host":     {arguments: []string{"host"}, env: []string{"PGHOST"}},
		"port":     {arguments: []string{"port"}, env: []string{"PGPORT"}, fallback: "5432"},
		"database": {arguments: []string{"database"}, env: []string{"PGDATABASE"}, fallback: "postgres"},
	},
	"vsphere": {"server": {arguments: []string{"vsphere_server"}, env: []string{"VSPHERE_SERVER"}}},
	"kubernetes": {
		"cluster": {arguments: []string{"host"}, env: []string{"KUBE_HOST"}},
		"config":  {arguments: []string{"config_path"}, env: []string{"KUBE_CONFIG_PATH"}},
		"context": {arguments: []string{"config_context"}, env: []string{"KUBE_CTX"}},
	},
	"aws": {
		"account": {arguments: []string{"allowed_account_ids", "assume_role.role_arn", "assume_role_with_web_identity.role_arn"}, env: []string{"AWS_ROLE_ARN"}},
		"region":  {arguments: []string{"region"}, env: []string{"AWS_REGION", "AWS_DEFAULT_REGION"}},
	},
	"azurerm": {"subscription": {arguments: []string{"subscription_id"}, env: []string{"ARM_SUBSCRIPTION_ID"}}},
	"google": {
		"project": {arguments: []string{"project"}, env: []string{"GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"}},
		"region":  {arguments: []string{"region"}, env: []string{"GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"}},
		"zone":    {arguments: []string{"zone"}, env: []string{"GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE"}},
	},
}

// usualArguments say where a provider works that places does not list.
var usualArguments = []string{"host", "hostname", "server", "address", "endpoint", "url", "base_url", "port", "account_id", "project", "region"}

var accountOfARN = regexp.MustCompile(`^arn:[^:]*:iam::(\d+):.*`)

// placeOf reads a provider's arguments, of which one that is set and not known is "".
func placeOf(provider string, arguments, env map[string]string) Place {
	sources := places[strings.TrimSuffix(provider, "-beta")]
	if sources == nil {
		sources = map[string]source{}
		for _, name := range usualArguments {
			sources[name] = source{arguments: []string{name}}
		}
	}
	where := Place{}
	for what, s := range sources {
		if value := accountOfARN.ReplaceAllString(s.read(arguments, env), "$1"); value != "" {
			where[what] = placeDigest(value)
		}
	}
	return where
}

func (s source) read(arguments, env map[string]string) string {
	for _, name := range s.arguments {
		if value, set := arguments[name]; set {
			return value
		}
	}
	for _, name := range s.env {
		if env[name] != "" {
			return env[name]
		}
	}
	return s.fallback
}

// placeDigest passes over the usual ways to spell one place.
func placeDigest(value string) string {
	value = strings.TrimRight(strings.TrimPrefix(strings.ToLower(value), "https://"), "/.")
	if value == "127.0.0.1" || value == "::1" {
		value = "localhost"
	}
	return digest(value)
}
