package claim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/testenv"
)

// held returns what a plan with one new resource will hold, given its provider's arguments and environment.
func held(t *testing.T, resourceType, attributes string, arguments, env map[string]string) *Object {
	t.Helper()
	provider, _, _ := strings.Cut(resourceType, "_")
	var p tfjson.Plan
	testenv.Must(t, json.Unmarshal(fmt.Appendf(nil, `{"format_version": "1.2",
"resource_changes": [{"address": "module.m[\"k\"].%[1]s.r[0]", "mode": "managed", "type": %[1]q, "change": {"actions": ["create"], "after": %[2]s}}],
"configuration": {"provider_config": {"p.alias": {"full_name": "host/maker/%[3]s"}},
"root_module": {"module_calls": {"m": {"module": {"resources": [{"address": "%[1]s.r", "provider_config_key": "p.alias"}]}}}}}}`,
		resourceType, attributes, provider), &p))
	return Identities(nil).PlannedClaims(&p, ReadProviders(&p, nil, given("p.alias", arguments, env)))[0].Holds
}

// given returns the settings of one provider block. An argument of "" is opaque, and one of "later" is pending.
func given(block string, texts, env map[string]string) func() Settings {
	arguments := map[string]Argument{}
	for name, text := range texts {
		arguments[name] = Argument{Text: text}
		if text == "" || text == "later" {
			arguments[name] = Argument{Fingerprint: "f", Pending: text == "later"}
		}
	}
	return func() Settings {
		return Settings{Arguments: map[string]map[string]Argument{block: arguments}, Env: env}
	}
}

func TestOneNameIsOneObjectUnlessTheConfigurationShowsOtherwise(t *testing.T) {
	type settings = map[string]string
	const queue, role, bucket = "aws_sqs_queue", "aws_iam_role", "aws_s3_bucket"
	north, south, name := settings{"region": "north"}, settings{"region": "south"}, `{"name": "a"}`
	arn := func(account string) settings {
		return settings{"assume_role.role_arn": "arn:aws:iam::" + account + ":role/r"}
	}
	for what, c := range map[string]struct {
		a, b *Object
		same bool
	}{
		"two regions":               {held(t, queue, name, north, nil), held(t, queue, name, south, nil), false},
		"argument and environment":  {held(t, queue, name, north, settings{"AWS_REGION": "south"}), held(t, queue, name, nil, settings{"AWS_REGION": "North"}), true},
		"a region that is unknown":  {held(t, queue, name, settings{"region": ""}, settings{"AWS_REGION": "north"}), held(t, queue, name, south, nil), true},
		"the resource's own region": {held(t, queue, `{"name": "a", "region": "south"}`, north, nil), held(t, queue, name, south, nil), true},
		"two names":                 {held(t, queue, name, north, nil), held(t, queue, `{"name": "b"}`, north, nil), false},
		"a role in two regions":     {held(t, role, name, north, nil), held(t, role, name, south, nil), true},
		"a role in two accounts":    {held(t, role, name, arn("1"), nil), held(t, role, name, arn("2"), nil), false},
		"two ways to one account":   {held(t, role, name, arn("1"), nil), held(t, role, name, settings{"allowed_account_ids": "1"}, nil), true},
		"a bucket in two accounts":  {held(t, bucket, `{"bucket": "a"}`, arn("1"), nil), held(t, bucket, `{"bucket": "a"}`, arn("2"), nil), true},
		"Azure's letter case":       {held(t, "azurerm_resource_group", name, nil, nil), held(t, "azurerm_resource_group", `{"name": "A"}`, nil, nil), true},
		"a default, and two types": {
			held(t, "kubernetes_secret", `{"metadata": [{"name": "a"}]}`, nil, nil),
			held(t, "kubernetes_secret_v1", `{"metadata": [{"name": "a", "namespace": "default"}]}`, nil, nil), true,
		},
	} {
		testenv.Equal(t, what, c.a.MayBe(*c.b), c.same)
	}
	testenv.Equal(t, "a file in the run's own folder", held(t, "local_file", `{"filename": "./a"}`, nil, nil), nil)
}

func resourceOf(t *testing.T, resourceType, attributes string) Resource {
	t.Helper()
	r := Resource{Type: resourceType}
	testenv.Must(t, json.Unmarshal([]byte(attributes), &r.Attributes))
	return r
}

func TestNamesCompareAsTheirSystemDoes(t *testing.T) {
	record := func(zone, name string) string {
		return fmt.Sprintf(`{"zone_id": %q, "name": %q, "type": "A"}`, zone, name)
	}
	long := strings.Repeat("a", 63)
	for _, c := range []struct {
		resourceType, a, b string
		same               bool
	}{
		{"aws_route53_record", record("Z1", "www.example.com"), record("/hostedzone/Z1", "WWW.example.com."), true},
		{"aws_route53_record", record("Z1", "*.example.com"), record("Z1", `\052.example.com`), true},
		{"aws_route53_record", record("Z1", "www"), record("Z2", "www"), false},
		{"aws_iam_role", `{"name": "Admin"}`, `{"name": "admin"}`, true},
		{"aws_db_instance", `{"identifier": "Shop"}`, `{"identifier": "shop"}`, true},
		{"aws_ssm_parameter", `{"name": "/a"}`, `{"name": "a"}`, true},
		{"aws_sqs_queue", `{"name": "Jobs"}`, `{"name": "jobs"}`, false},
		{"vsphere_folder", `{"type": "vm", "path": "/a/b/"}`, `{"type": "vm", "path": "a/b"}`, true},
		{"vsphere_virtual_machine", `{"name": "a", "folder": "/"}`, `{"name": "a"}`, true},
		{"google_dns_record_set", `{"managed_zone": "z", "name": "A.b.", "type": "A"}`, `{"managed_zone": "z", "name": "a.b", "type": "A"}`, true},
		{"postgresql_role", `{"name": "` + long + `1"}`, `{"name": "` + long + `2"}`, true},
		{"postgresql_role", `{"name": "App"}`, `{"name": "app"}`, false},
		{"aws_iam_role", `{"name": "a", "arn": "arn:aws:iam::1:role/a"}`, `{"name": "a", "arn": "arn:aws:iam::2:role/a"}`, false},
	} {
		a, b := Identities(nil).Identify(resourceOf(t, c.resourceType, c.a)), Identities(nil).Identify(resourceOf(t, c.resourceType, c.b))
		testenv.Equal(t, c.a+" is "+c.b, a.MayBe(*b), c.same)
	}

	stored := resourceOf(t, "aws_route53_record", `{"zone_id": "Z1", "name": "www", "fqdn": "www.example.com", "type": "A"}`)
	full := Identities(nil).Identify(resourceOf(t, "aws_route53_record", record("Z1", "www.example.com.")))
	testenv.Equal(t, "a record's full name", Identities(nil).Alias(stored).MayBe(*full), true)

	inAccount := func(id string) Object {
		r := resourceOf(t, "aws_iam_role", `{"name": "a"}`)
		r.Identity = map[string]any{"account_id": id}
		return *Identities(nil).Identify(r)
	}
	testenv.Equal(t, "identities in two accounts", inAccount("1").MayBe(inAccount("2")), false)
}

func TestKeysAreThoseThatSchema7Stored(t *testing.T) {
	for text, r := range map[string]Resource{
		`postgresql_database name="shop"`: resourceOf(t, "postgresql_database", `{"name": "shop"}`),
		`local_file filename="/srv/a"`:    resourceOf(t, "local_sensitive_file", `{"filename": "/srv/./a"}`),
		`azurerm_resource_group name="a"`: resourceOf(t, "azurerm_resource_group", `{"name": "A"}`),

		`kubernetes_role metadata.0.name="a" metadata.0.namespace="default"`: resourceOf(t, "kubernetes_role_v1", `{"metadata": [{"name": "a"}]}`),
	} {
		testenv.Equal(t, text, Identities(nil).Identify(r).Key, fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))))
	}
}

func TestContainersHoldTheirMembers(t *testing.T) {
	const folder = `{"type": "vm", "path": "/prod/web"}`
	for _, c := range []struct {
		containerType, container, memberType, member string
		holds                                        bool
	}{
		{"postgresql_database", `{"name": "a"}`, "postgresql_schema", `{"name": "s", "database": "a"}`, true},
		{"postgresql_database", `{"name": "a"}`, "postgresql_schema", `{"name": "a", "database": "b"}`, false},
		{"postgresql_schema", `{"name": "s", "database": "a"}`, "postgresql_function", `{"schema": "s", "database": "a"}`, true},
		{"kubernetes_namespace_v1", `{"metadata": [{"name": "a"}]}`, "kubernetes_limit_range_v1", `{"metadata": [{"namespace": "a"}]}`, true},
		{"kubernetes_namespace", `{"metadata": [{"name": "a"}]}`, "kubernetes_manifest", `{"manifest": {"metadata": {"namespace": "a"}}}`, true},
		{"kubernetes_namespace", `{"metadata": [{"name": "a"}]}`, "helm_release", `{"namespace": "a"}`, true},
		{"aws_s3_bucket", `{"bucket": "a"}`, "aws_s3_object", `{"bucket": "a"}`, true},
		{"aws_s3_bucket", `{"bucket": "a"}`, "aws_s3_bucket", `{"bucket": "a"}`, false},
		{"aws_route53_zone", `{"zone_id": "Z1"}`, "aws_route53_record", `{"zone_id": "Z1"}`, true},
		{"azurerm_resource_group", `{"name": "Shop"}`, "azurerm_redis_cache", `{"resource_group_name": "shop"}`, true},
		{"azurerm_key_vault", `{"name": "v"}`, "azurerm_key_vault_secret", `{"key_vault_id": "/subscriptions/1/vaults/v"}`, true},
		{"google_storage_bucket", `{"name": "a"}`, "google_storage_bucket_object", `{"bucket": "a"}`, true},
		{"google_folder", `{"name": "folders/1"}`, "google_project", `{"folder_id": "1"}`, true},
		{"vsphere_folder", folder, "vsphere_virtual_machine", `{"folder": "prod/web/eu"}`, true},
		{"vsphere_folder", folder, "vsphere_folder", `{"type": "vm", "path": "prod/web/eu"}`, true},
		{"vsphere_folder", folder, "vsphere_folder", folder, false},
		{"vsphere_folder", folder, "vsphere_virtual_machine", `{"folder": "prod/website"}`, false},
		{"vsphere_folder", folder, "vsphere_compute_cluster", `{"folder": "prod/web"}`, false},
	} {
		inside := InsideOf(resourceOf(t, c.containerType, c.container))
		holds := slices.ContainsFunc(ContainersOf(resourceOf(t, c.memberType, c.member)), inside.MayBe)
		testenv.Equal(t, c.container+" holds "+c.member, holds, c.holds)
	}
}

func TestTablesAreWellFormed(t *testing.T) {
	checkSpellings := func(column string) int {
		attributes := parseAttributes(column)
		for _, a := range attributes {
			testenv.Equal(t, "the spelling in "+column+" exists", spellings[a.spelling] != nil, true)
		}
		return len(attributes)
	}
	count := 0
	for columns := range rowsOf(types) {
		testenv.Equal(t, "columns of "+columns[0], len(columns), 3)
		checkSpellings(columns[1])
		count += strings.Count(columns[0], ",") + 1
	}
	testenv.Equal(t, "types", len(builtIn()), count)
	for columns := range rowsOf(containers) {
		testenv.Equal(t, "columns of "+columns[0], len(columns), 5)
		testenv.Equal(t, "attributes of "+columns[2], checkSpellings(columns[3]), checkSpellings(columns[1]))
	}
}
