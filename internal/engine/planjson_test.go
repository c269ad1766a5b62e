package engine

import (
	"reflect"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/testenv"
)

const samplePlan = `{"format_version": "1.2", "variables": {"id": {"value": 9007199254740993}},
"planned_values": {"root_module": {"resources": [{"address": "t.a", "values": {"n": 1}}]}},
"resource_changes": [{"address": "t.a[0]", "index": 0, "change": {"actions": ["update"], "before": null,
	"after": {"n": 1.10, "list": [2, "\u00e9", null, {"deep": 1e3}]}, "after_unknown": {"id": true}, "replace_paths": [["list", 3]]}}],
"prior_state": {"format_version": "1.0", "values": {"root_module": {"resources": [{"address": "t.a[0]", "values": {"id": "a"}}]}}},
"checks": [{"address": {"kind": "check", "to_display": "check.a"}, "status": "fail", "instances": [{"address": {"instance_key": 1}}]}],
"configuration": {"root_module": {"resources": [{"address": "t.a", "expressions": {"n": {"constant_value": 1}}}]}}}`

func TestPlanIsReadAsTerraformJSONReadsIt(t *testing.T) {
	var want tfjson.Plan
	want.UseJSONNumber(true)
	testenv.Must(t, want.UnmarshalJSON([]byte(samplePlan)))
	want.PlannedValues = nil
	got, err := parsePlan([]byte(samplePlan))
	testenv.Must(t, err)
	testenv.Equal(t, "plan", reflect.DeepEqual(got, &want), true)
}

func TestNoPartOfAPlanParses(t *testing.T) {
	for length := range len(samplePlan) {
		_, err := parsePlan([]byte(samplePlan[:length]))
		testenv.Equal(t, "is refused", err != nil, true)
	}
}
