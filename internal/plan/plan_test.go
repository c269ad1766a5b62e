package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func reviewOf(t rapid.TB, resources string) Review {
	var p tfjson.Plan
	p.UseJSONNumber(true)
	testenv.Must(t, json.Unmarshal([]byte(`{"format_version": "1.2", "resource_changes": [`+resources+`]}`), &p))
	return New(&p, seal.NewMask(Secrets(&p)...))
}

func TestEachActionCountsOnce(t *testing.T) {
	review := reviewOf(t, `
		{"address": "a.new", "change": {"actions": ["create"]}},
		{"address": "a.same", "change": {"actions": ["no-op"]}},
		{"address": "data.a.read", "mode": "data", "change": {"actions": ["read"]}},
		{"address": "ephemeral.a.open", "mode": "ephemeral", "change": {"actions": ["open"]}},
		{"address": "a.adopted", "change": {"actions": ["no-op"], "importing": {"id": "1"}}},
		{"address": "a.edited", "change": {"actions": ["update"]}},
		{"address": "a.tainted", "action_reason": "replace_because_tainted", "change": {"actions": ["delete", "create"]}},
		{"address": "a.swapped", "change": {"actions": ["create", "delete"]}},
		{"address": "a.orphaned", "change": {"actions": ["create", "forget"]}},
		{"address": "a.gone", "change": {"actions": ["delete"]}},
		{"address": "a.left", "change": {"actions": ["forget"]}}`)
	testenv.Equal(t, "changes", review.Changes, Changes{Add: 2, Import: 1, Change: 1, Replace: 2, Destroy: 1, Forget: 2})
	testenv.Equal(t, "losses", review.Losses(), "replace a.tainted (it is tainted, because an earlier apply failed part-way through it) and 4 more")
}

func TestAttributesShowBeforeAndAfter(t *testing.T) {
	review := reviewOf(t, `{"address": "a.b", "change": {"actions": ["delete", "create"],
		"before": {"id": "1", "name": "old", "size": 9007199254740993, "unset": null, "tags": {"a": "x"}},
		"after": {"name": "new", "size": 9007199254740993, "unset": null, "tags": {"a": "x"}},
		"after_unknown": {"id": true, "tags": {"b": true}}, "replace_paths": [["name"]]}}`)
	encoded, err := json.Marshal(review.Resources[0])
	testenv.Must(t, err)
	testenv.Equal(t, "resource", string(encoded), `{"address":"a.b","action":"replace","reason":"name cannot be changed in place","attributes":[`+
		`{"name":"id","before":"1","after":"(known after apply)","changed":true,"unknown":true},`+
		`{"name":"name","before":"old","after":"new","changed":true,"forces_replacement":true},`+
		`{"name":"size","before":9007199254740993,"after":9007199254740993,"changed":false},`+
		`{"name":"tags","before":{"a":"x"},"after":{"a":"x","b":"(known after apply)"},"changed":true,"unknown":true}]}`)
}

func TestMarkedValueShowsNowhereWhateverItsDepth(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		value, mark := `"canary"`, "true"
		for _, inList := range rapid.SliceOfN(rapid.Bool(), 0, 5).Draw(t, "nesting") {
			if inList {
				value, mark = `["plain",`+value+"]", "[false,"+mark+"]"
			} else {
				value, mark = `{"k":`+value+"}", `{"k":`+mark+"}"
			}
		}
		side := rapid.SampledFrom([]string{"before", "after"}).Draw(t, "side")
		review := reviewOf(t, `{"address": "a.b", "change": {"actions": ["update"],
			"`+side+`": {"marked": `+value+`, "derived": "user:canary@host"}, "`+side+`_sensitive": {"marked": `+mark+`}}}`)
		encoded, err := json.Marshal(review)
		testenv.Must(t, err)
		testenv.Contains(t, string(encoded), strings.Replace(value, "canary", seal.Hidden, 1), "user:(sensitive)@host")
	})
}

func TestMembersOfAMarkedValueShowInNoDerivedAttribute(t *testing.T) {
	review := reviewOf(t, `{"address": "a.b", "change": {"actions": ["update"],
"before": {"input": {"pw": "hunter2", "pin": 918273}, "output": {"pw": "hunter2", "pin": 918273}}, "before_sensitive": {"input": true}}}`)
	testenv.Equal(t, "output", string(review.Resources[0].Attributes[1].Before), `{"pin":"(sensitive)","pw":"(sensitive)"}`)
}

func TestDriftIsNotBlamedForAReplacementWithAnotherCause(t *testing.T) {
	var p tfjson.Plan
	testenv.Must(t, json.Unmarshal([]byte(`{"format_version": "1.2",
"resource_drift": [{"address": "a.b", "change": {"actions": ["update"], "before": {"limit": 1, "tags": null}, "after": {"limit": 2, "tags": {}}}}],
"resource_changes": [{"address": "a.b", "change": {"actions": ["delete", "create"], "replace_paths": [["name"]],
"before": {"limit": 2, "name": "old"}, "after": {"limit": 1, "name": "new"}}}]}`), &p))
	testenv.Equal(t, "finding", New(&p, seal.Mask{}).Drift[0].Message(), "Changed outside (limit): the next apply will revert it.")
}

func FuzzPlan(f *testing.F) {
	f.Add([]byte(`{"format_version": "1.2", "output_changes": {"o": {"actions": ["create"], "after": "a", "after_sensitive": true}},
		"resource_drift": [{"address": "a.b", "mode": "managed", "change": {"actions": ["update"], "before": {"x": 1}, "after": {"x": 2}}}],
		"resource_changes": [{"address": "a.b", "previous_address": "a.c", "deposed": "1", "change": {"actions": ["delete", "create"], "importing": {"id": "1"},
		"before": {"l": [{"k": "hush-hush"}]}, "after": {"l": []}, "before_sensitive": {"l": [{"k": true}]}, "after_unknown": {"l": [true]}, "replace_paths": [["l", 0]]}}]}`))
	f.Fuzz(func(t *testing.T, shown []byte) {
		var p tfjson.Plan
		if p.UseJSONNumber(true); json.Unmarshal(shown, &p) != nil {
			return
		}
		mask := seal.NewMask(Secrets(&p)...)
		review := New(&p, mask).Masked(mask)
		_, err := json.Marshal([]any{review, Outputs(&p), review.Causes(), review.DriftSummary()})
		testenv.Must(t, err)
		testenv.Equal(t, "it names its losses", review.Losses() != "", review.Changes.Destructive())
	})
}

func TestActionThatIsNotKnownKeepsItsNameAndCountsAsALoss(t *testing.T) {
	for actions, want := range map[string]Action{
		`"archive"`: "archive", `"update", "delete"`: "update,delete", `"read"`: "read", `"forget", "create"`: ForgetAndCreate,
	} {
		review := reviewOf(t, `{"address": "a.b", "mode": "managed", "change": {"actions": [`+actions+`]}}`)
		testenv.Equal(t, "action", review.Resources[0].Action, want)
		testenv.Equal(t, actions+" loses", review.Changes.Loses(), true)
		testenv.Contains(t, review.Losses(), string(want)+" a.b")
	}
}

func TestInvocationsAndChecksAreReviewedWithSecretsMasked(t *testing.T) {
	var p tfjson.Plan
	testenv.Must(t, json.Unmarshal([]byte(`{"format_version": "1.2",
"action_invocations": [{"address": "action.a.b", "config_values": {"stdin": "hunter2", "command": "rm"}, "config_sensitive": {"stdin": true},
	"lifecycle_action_trigger": {"triggering_resource_address": "c.d", "action_trigger_event": "AfterUpdate"}}],
"checks": [
	{"address": {"kind": "check"}, "instances": [{"address": {"to_display": "check.a"}, "status": "fail", "problems": [{"message": "Not hunter2."}]}]},
	{"address": {"kind": "resource"}, "instances": [{"address": {"to_display": "c.d"}, "status": "pass"}]}]}`), &p))
	var whole Review
	whole.Include("component.x", New(&p, seal.NewMask(Secrets(&p)...)))
	testenv.Equal(t, "changes", whole.Changes, Changes{Invoke: 1})
	testenv.Equal(t, "losses", whole.Losses(), "invoke component.x.action.a.b (after_update of component.x.c.d)")
	testenv.Equal(t, "argument", string(whole.Invocations[0].Attributes[1].After), `"(sensitive)"`)
	testenv.Equal(t, "cautions", whole.Cautions(), []string{"component.x.check.a fails. Not (sensitive)."})
	testenv.Equal(t, "checks", len(whole.Checks), 1)
}

// writtenNames takes the values under these top-level names for written.
type writtenNames []string

func (w writtenNames) Argument(_ string, path []string) bool { return slices.Contains(w, path[0]) }
func (w writtenNames) Output(name string) bool               { return slices.Contains(w, name) }

func TestWordInASecretMapStaysReadableWhereItIsWritten(t *testing.T) {
	var p tfjson.Plan
	testenv.Must(t, json.Unmarshal([]byte(`{"format_version": "1.2", "resource_changes": [
{"address": "a.shop", "change": {"actions": ["update"], "before": {"name": "old-shop", "url": "x://s3cr3t"}, "after_sensitive": {"data": true},
	"after": {"name": "shop-db", "id": "default/shop-db", "debug": "true", "echo": "shop:s3cr3t", "data": {"db": "shop", "tls": "true", "pw": "s3cr3t"}}}}]}`), &p))
	spared := ClearTexts(&p, seal.NewMask(Secrets(&p)...), writtenNames{"name", "data", "url"}, []string{"old-shop"})
	mask := seal.NewMaskSparing(spared, Secrets(&p))
	resource := New(&p, mask).Masked(mask).Resources[0]
	shown := resource.Address
	for _, a := range resource.Attributes {
		shown += fmt.Sprintf(" %s=%s>%s", a.Name, a.Before, a.After)
	}
	testenv.Equal(t, "resource", shown, `a.shop data=null>"(sensitive)" debug=null>"true" echo=null>"(sensitive):(sensitive)" `+
		`id=null>"default/shop-db" name="old-shop">"shop-db" url="x://(sensitive)">null`)
}
