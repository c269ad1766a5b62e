package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/testenv"
)

func judged(t *testing.T, limit time.Duration, sources ...string) (said []string) {
	t.Helper()
	files := map[string]string{}
	for i, source := range sources {
		files[fmt.Sprint(i, ".rego")] = source
	}
	rulings, err := Judge(t.Context(), []Policy{{Name: "p", Files: files}}, []byte(`{"tags": null, "size": 9007199254740993}`), Facts{Order: Order{Item: "vm"}, Run: Run{IsDestroy: true}}, limit)
	testenv.Must(t, err)
	for _, r := range rulings {
		said = append(said, string(r.Level)+" "+r.Message)
	}
	return said
}

func TestRulesFollowConftestsConvention(t *testing.T) {
	for source, want := range map[string][]string{
		`deny contains "a" if input.stackyard.item == "vm"`:                                             {"deny a"},
		"import input.plan as tfplan\ndeny contains \"b\" if { tfplan.size > 1; input.run.is_destroy }": {"deny b"},
		`deny[msg] { msg := "old syntax" }`:                                                             {"deny old syntax"},
		`deny[msg] if { msg := "keys" }`:                                                                {"deny keys"},
		`violation contains {"msg": "a", "details": 1} if true`:                                         {"deny a"},
		`warn_size contains sprintf("%d", [input.size]) if true`:                                        {"warn 9007199254740993"},
		`approve if true`:           {"approve its rule approve holds"},
		`deny := {"msg": "single"}`: {"deny single"},
		`default deny := false`:     nil,
		"deny_public(r) if r.public\napprove_list := [\"ann\"]\nwarn contains \"a\" if deny_public({\"public\": true})": {"warn a"},
		`deny contains "a" if count(input.tags) == 0`:                                                                   nil,
		"deny_x contains \"x\" if true\ndeny_y contains \"y\" if true\nexception contains [\"x\"] if true":              {"deny y"},
	} {
		testenv.Equal(t, source, judged(t, time.Minute, "\ufeffpackage main\r\n"+source), want)
	}
	testenv.Equal(t, "with a library", judged(t, time.Minute, "package lib\nword := \"b\"", "package a.b\nimport data.lib\nwarn contains lib.word if true"), []string{"warn b"})
}

func TestPolicyThatFailsDenies(t *testing.T) {
	for source, want := range map[string]string{
		"deny := 1 if true\ndeny := 2 if true":                                                               "conflicting values",
		`warn contains "a" if regex.match("(", "x")`:                                                         "0.rego:2: regex.match",
		`warn contains "a" if { some x in numbers.range(1, 1e5); some y in numbers.range(1, 1e5); x+y < 0 }`: "time limit of 3s",
	} {
		testenv.Contains(t, strings.Join(judged(t, 3*time.Second, "package main\n"+source), ""), string(plan.Deny)+" the policy failed", want)
	}
	greedy := "package main\ns0 := concat(\"\", [\"0123456789\" | some _ in numbers.range(1, 1000)])\n"
	for i := range 2 {
		greedy += fmt.Sprintf("s%d := concat(\"\", [s%d | some _ in numbers.range(1, 1000)])\n", i+1, i)
	}
	testenv.Contains(t, strings.Join(judged(t, time.Minute, greedy+`warn contains "a" if count(s2) > 0`), ""), "out of memory")
}

func TestUploadNamesEachFault(t *testing.T) {
	for source, want := range map[string]string{
		"package main\n\ndeny contains if {":    "a.rego:3",
		"package main\ndeny contains x if true": "a.rego:2: var x is unsafe",
		"package main\nallow := true":           "would never act",
		"":                                      "empty module",
		"package main\ndeny contains \"a\" if http.send({})":            "cannot reach the network",
		"package main\ndeny contains \"a\" if net.lookup_ip_addr(\"\")": "cannot reach the network",
		"package main\ndeny contains \"a\" if opa.runtime()":            "cannot reach the network",
	} {
		faults, err := compile(t.Context(), map[string]string{"a.rego": source})
		testenv.Must(t, err)
		testenv.Contains(t, fmt.Sprint(faults.Err()), want)
	}
}

func TestPathThatNoInputHasIsRefused(t *testing.T) {
	for condition, want := range map[string]string{
		`input.tfplan.resource_changes[_]`:                "input.tfplan",
		`some r in input.resource_change; r`:              "resource_changes",
		`input.plan.resources[_]`:                         "input.plan.resources",
		`run := input.run; run.cost_estimate.delta > 1`:   "cost_estimate",
		`input.stackyard.stack == "a"`:                    "stack_name",
		`input["run"].workspace.owner == "a"`:             "owner",
		`input.plan.resource_changes[_].change.action[_]`: "actions",

		`input.plan.resource_changes[_].change.after.anything == 1`:       "",
		`some i in input.action_invocations; i.type == "local_command"`:   "",
		`"prod" in input.run.workspace.tags; input.run.variables.a.b`:     "",
		`input.stackyard.expires_at == null; input.variables.x.value > 1`: "",
		`walk(input, [_, v]); v == 1; object.get(input, "checks", [])`:    "",
		`some key; input[key]`: "",
	} {
		faults, err := compile(t.Context(), map[string]string{"a.rego": "package main\ndeny contains \"a\" if { " + condition + " }"})
		testenv.Must(t, err)
		if want == "" {
			testenv.Must(t, faults.Err())
		} else {
			testenv.Contains(t, fmt.Sprint(faults.Err()), "a.rego:2", "never such a field", want)
		}
	}
}
