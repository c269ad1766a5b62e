package claim

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/testenv"
)

type texts = map[string]string

// planOf returns a plan for one resource that is in the state, with that state's providers.
func planOf(t *testing.T, resourceType, change string, configured bool) (*tfjson.Plan, map[string]string) {
	t.Helper()
	provider, _, _ := strings.Cut(resourceType, "_")
	configuration := "{}"
	if configured {
		configuration = fmt.Sprintf(`{"provider_config": {"p": {"full_name": "h/m/%s"}},
"root_module": {"resources": [{"address": "%s.r", "provider_config_key": "p"}]}}`, provider, resourceType)
	}
	var p tfjson.Plan
	testenv.Must(t, json.Unmarshal(fmt.Appendf(nil, `{"format_version": "1.2", "configuration": %s,
"resource_changes": [{"address": "%[2]s.r", "mode": "managed", "type": %[2]q, "change": %s}]}`, configuration, resourceType, change), &p))
	return &p, map[string]string{resourceType + ".r": `provider["h/m/` + provider + `"]`}
}

const (
	unchanged = `{"actions": ["no-op"], "before": {"name": "a"}, "after": {"name": "a"}}`
	notFound  = `{"actions": ["create"], "after": {"name": "a"}}`
)

func TestProviderThatPointsElsewhereIsNoticed(t *testing.T) {
	for what, c := range map[string]struct {
		resourceType, change           string
		before, beforeEnv, now, nowEnv texts
		want                           string
	}{
		"nothing new":            {"postgresql_role", unchanged, texts{"host": "a"}, nil, texts{"host": "A."}, nil, ""},
		"from block to variable": {"postgresql_role", unchanged, texts{"host": "a"}, nil, nil, texts{"PGHOST": "a"}, ""},
		"a lost port":            {"postgresql_role", unchanged, texts{"port": "1"}, nil, nil, nil, `its port was "1", and is now "5432"`},
		"a lost variable":        {"postgresql_role", unchanged, nil, texts{"PGHOST": "a"}, nil, nil, `its host was "a", and is now not set`},
		"a new password":         {"postgresql_role", notFound, nil, texts{"PGPASSWORD": "a"}, nil, texts{"PGPASSWORD": "b"}, ""},
		"left to the apply":      {"postgresql_role", unchanged, texts{"host": "a"}, nil, texts{"host": "later"}, nil, "known only after the apply"},
		"never learned":          {"postgresql_role", unchanged, texts{"host": "later"}, nil, texts{"host": "a"}, nil, ""},
		"another region":         {"aws_sqs_queue", notFound, texts{"region": "a"}, nil, texts{"region": "b"}, nil, "its region"},
		"another profile":        {"aws_sqs_queue", unchanged, nil, texts{"AWS_PROFILE": "a"}, nil, texts{"AWS_PROFILE": "b"}, "its AWS_PROFILE"},
		"other tags":             {"aws_sqs_queue", notFound, texts{"default_tags.tags.owner": "a"}, nil, texts{"default_tags.tags.owner": "b"}, nil, ""},
		"a key that finds all":   {"aws_sqs_queue", unchanged, nil, texts{"AWS_ACCESS_KEY_ID": "a"}, nil, texts{"AWS_ACCESS_KEY_ID": "b"}, ""},
		"a key that finds none":  {"aws_sqs_queue", notFound, nil, texts{"AWS_ACCESS_KEY_ID": "a"}, nil, texts{"AWS_ACCESS_KEY_ID": "b"}, "other credentials"},
		"an unlisted provider":   {"vault_mount", unchanged, nil, texts{"VAULT_ADDR": "a"}, nil, texts{"VAULT_ADDR": "b"}, "its address"},
		"an unlisted argument":   {"acme_thing", unchanged, texts{"api.base_uri": "a"}, nil, texts{"api.base_uri": "b"}, nil, "its api.base_uri"},
		"a password in a URL":    {"acme_thing", unchanged, texts{"url": "x://u:a@h"}, nil, texts{"url": "x://u:b@h"}, nil, ""},
	} {
		p, stored := planOf(t, c.resourceType, c.change, true)
		last := ReadProviders(p, stored, given("p", c.before, c.beforeEnv)).Targets
		redirects := ReadProviders(p, stored, given("p", c.now, c.nowEnv)).FindRedirects(p, last)
		testenv.Equal(t, what+" is a redirect", len(redirects) == 1, c.want != "")
		testenv.Contains(t, fmt.Sprint(redirects), c.want)
	}
}

func TestRedirectedResourceCountsAsTouchedThoughNothingChanges(t *testing.T) {
	p, stored := planOf(t, "postgresql_role", unchanged, true)
	providers := ReadProviders(p, stored, given("p", texts{"host": "b"}, nil))
	providers.FindRedirects(p, ReadProviders(p, stored, given("p", texts{"host": "a"}, nil)).Targets)
	claim := Identities(nil).PlannedClaims(p, providers)[0]
	testenv.Equal(t, "touched, also by a refresh", []bool{claim.Touches, claim.Idle().Touches}, []bool{true, true})
}

func TestResourceThatLosesItsProviderBlockIsStranded(t *testing.T) {
	before, stored := planOf(t, "postgresql_role", unchanged, true)
	last := ReadProviders(before, stored, given("p", texts{"host": "a"}, nil)).Targets
	p, _ := planOf(t, "postgresql_role", `{"actions": ["delete"], "before": {"name": "a"}}`, false)
	elsewhere := ReadProviders(p, stored, given("p", nil, texts{"PGHOST": "b"})).FindRedirects(p, last)
	testenv.Equal(t, "stranded", elsewhere[0].Strands, "postgresql_role.r")
	testenv.Equal(t, "with the same host from the environment", ReadProviders(p, stored, given("p", nil, texts{"PGHOST": "a"})).FindRedirects(p, last), nil)
}

func TestObjectInAPlaceYetToBeMadeIsClaimedLater(t *testing.T) {
	p, _ := planOf(t, "postgresql_role", notFound, true)
	providers := ReadProviders(p, nil, given("p", texts{"port": "later"}, nil))
	claim := Identities(nil).PlannedClaims(p, providers)[0]
	testenv.Equal(t, "later, and holding nothing", claim.Later && claim.Holds == nil, true)

	completed := providers.Targets.Completed(given("p", texts{"port": "7"}, nil)())
	testenv.Equal(t, "place", completed[`provider["h/m/postgresql"]`].Place()["port"], placeDigest("7"))
}

func TestOnlyDeletingOrRenamingLosesAnObject(t *testing.T) {
	for actions, want := range map[string]bool{
		`"delete", "create"`: true, `"archive"`: true, `"update"`: false, `"forget", "create"`: false, `"create", "forget"`: false,
	} {
		p, stored := planOf(t, "postgresql_database", `{"actions": [`+actions+`], "before": {"name": "a"}, "after": {"name": "a"}}`, true)
		claim := Identities(nil).PlannedClaims(p, ReadProviders(p, stored, given("p", nil, nil)))[0]
		testenv.Equal(t, actions, []bool{claim.Drops != nil, claim.Empties != nil}, []bool{want, want})
	}
}

func TestAddressesAreKnownByTheirNames(t *testing.T) {
	for _, path := range strings.Fields("host port endpoints.s3 vsphere_server base_url kubernetes.host http_proxy config_path storage_custom_endpoint") {
		testenv.Equal(t, path, IsAddress(path), true)
	}
	for _, path := range strings.Fields("region project subscription_id database sslmode default_tags.tags.domain use_fips_endpoint") {
		testenv.Equal(t, path, IsAddress(path), false)
	}
}
