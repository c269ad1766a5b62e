package claim

import (
	"encoding/json"
	"fmt"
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
	return Identities(nil).Stakes(&p, func() Settings { return Settings{map[string]map[string]string{"p.alias": arguments}, env} })[0].Holds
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

func TestTableHasThreeColumnsAndEachTypeOnce(t *testing.T) {
	count := 0
	for line := range strings.Lines(types) {
		if columns := strings.Fields(line); len(columns) > 0 && line[0] != '#' {
			testenv.Equal(t, "columns of "+line, len(columns), 3)
			count += strings.Count(columns[0], ",") + 1
		}
	}
	testenv.Equal(t, "types", len(builtIn()), count)
}
