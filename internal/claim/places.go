package claim

import (
	"cmp"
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

// placeless providers keep nothing anywhere that a setting could name.
var placeless = []string{"terraform", "local", "null", "random", "time", "tls", "archive", "external", "cloudinit", "http"}

// addressed providers find their objects by their address alone, whatever their credentials.
var addressed = []string{"postgresql", "vsphere", "mysql", "vault"}

// usualArguments say where a provider works that places does not list.
var usualArguments = []string{"host", "hostname", "server", "address", "endpoint", "url", "base_url", "port", "account_id", "project", "region"}

// envPrefixes are for the providers whose environment variables do not begin with their own name.
var envPrefixes = map[string]string{"postgresql": "PG", "kubernetes": "KUBE_", "helm": "KUBE_", "kubectl": "KUBE_", "azurerm": "ARM_", "azuread": "ARM_"}

func envPrefix(provider string) string {
	return cmp.Or(envPrefixes[provider], strings.ToUpper(provider)+"_")
}

func sourcesOf(provider string) map[string]source {
	if sources := places[provider]; sources != nil {
		return sources
	}
	sources := map[string]source{}
	for _, name := range usualArguments {
		sources[name] = source{arguments: []string{name}, env: []string{envPrefix(provider) + strings.ToUpper(name)}}
	}
	sources["address"] = source{arguments: []string{"address"}, env: []string{envPrefix(provider) + "ADDRESS", envPrefix(provider) + "ADDR"}}
	return sources
}

// No list has every provider's arguments, so they are also known by the words in their names.
var (
	addressWords = words(`hosts?|hostname|hostaddr|servers?|addr|address(es)?|endpoints?|urls?|uris?|port|domain|dsn|site|connection_string|config_paths?|context`)
	scopeWords   = words(`account|tenant|org|organization|owner|namespace|profile|subscription|project|region|zone|database|environment`)
	proxyWords   = words(`proxy`)
	labelWords   = words(`tags|labels|annotations`)
	switchWords  = words(`skip|use`)
	secretWords  = words(`password|secret|token|key`)
)

func words(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[._])(` + alternatives + `)($|[._])`)
}

// IsAddress reports whether a provider's argument, named by its path, decides which machine gets the provider's credentials.
// A region or a project does not: it chooses among the maker's own machines.
func IsAddress(path string) bool {
	return (addressWords.MatchString(path) || proxyWords.MatchString(path)) && !labelWords.MatchString(path) && !switchWords.MatchString(path)
}

// locates reports whether an argument or an environment variable decides which objects a provider sees.
func locates(name string) bool {
	for _, other := range []*regexp.Regexp{proxyWords, labelWords, switchWords, secretWords} {
		if other.MatchString(name) {
			return false
		}
	}
	return addressWords.MatchString(name) || scopeWords.MatchString(name)
}

var (
	accountOfARN = regexp.MustCompile(`^arn:[^:]*:iam::(\d+):.*`)
	userInURL    = regexp.MustCompile(`://[^/]*@`)
)

// placeText leaves out the parts of a setting that say who connects, and not where to.
func placeText(value string) string {
	return userInURL.ReplaceAllString(accountOfARN.ReplaceAllString(value, "$1"), "://")
}

// placeDigest passes over the usual ways to spell one place.
func placeDigest(value string) string {
	value = strings.TrimRight(strings.TrimPrefix(strings.ToLower(value), "https://"), "/.")
	if value == "127.0.0.1" || value == "::1" {
		value = "localhost"
	}
	return digest(value)
}
