package module

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
)

// typeSource is typeexpr.TypeString, which leaves optional() out.
func typeSource(t cty.Type) string {
	switch {
	case t.IsObjectType() && t.AttributeOptional("a") && t.AttributeType("a").IsPrimitiveType():
		return "object({ a = optional(" + typeSource(t.AttributeType("a")) + ", " + map[bool]string{true: "true", false: "1"}[t.AttributeType("a") == cty.Bool] + ") })"
	case t.IsObjectType() && t.AttributeOptional("a"):
		return "object({ a = optional(" + typeSource(t.AttributeType("a")) + ") })"
	case t.IsObjectType():
		return "object({ a = " + typeSource(t.AttributeType("a")) + " })"
	case t.IsTupleType():
		return "tuple([" + typeSource(t.TupleElementType(0)) + ", " + typeSource(t.TupleElementType(1)) + "])"
	case t.IsCollectionType():
		kind, _, _ := strings.Cut(typeexpr.TypeString(t), "(")
		return kind + "(" + typeSource(t.ElementType()) + ")"
	default:
		return typeexpr.TypeString(t)
	}
}

var conditions = []string{
	"V != null", "length(V) > 1", `can(regex("^1", V))`, "can(tonumber(V))", "can(tobool(V))", "can(tolist(V))", "can(toset(V))", "can(tostring(V))",
	"can(V.a)", "try(V.a != null, true)", "try(V > 0.7, false)", `contains([1, "x", true], V)`, "try(alltrue(V), false)", "try(anytrue(V), false)", "can(length(V))",
	`try(startswith(V, "t"), false)`, `try(endswith(V, "1"), false)`, `try(strcontains(V, "."), false)`, "can(cidrhost(V, 0))", "can(keys(V))",
	"try(length(distinct(V)) == length(V), false)", "try(length(flatten(V)) == 1, false)", `try(join("", V) == "11", false)`, "can(merge(V))",
	`jsonencode(V) != "[]"`, "try(floor(V) == V, false)", "can(compact(V))", "can(sort(V))", "can(concat(V, [1]))", "can(setunion(V, [1]))",
	"try(alltrue([for x in V : x != null]), false)",
}

// Each case is one variable of a module, and each engine is asked about hundreds at once.
func TestOrderTimeCheckRefusesNothingThatAnEngineAccepts(t *testing.T) {
	type sample struct{ block, value string }
	draw := rapid.Custom(func(t *rapid.T) sample {
		s := sample{block: "nullable = " + fmt.Sprint(rapid.IntRange(0, 5).Draw(t, "nullable") < 5), value: drawJSON(t, 2)}
		if rapid.Bool().Draw(t, "typed") {
			s.block += "\ntype = " + typeSource(drawType(t, 2))
		}
		if rapid.IntRange(0, 3).Draw(t, "validated") < 3 {
			s.block += "\nvalidation {\ncondition = " + rapid.SampledFrom(conditions).Draw(t, "condition") + "\nerror_message = \"No.\"\n}"
		}
		return s
	})
	config, values, refusedBy := map[string]string{}, map[string]json.RawMessage{}, map[string]int{}
	for seed := range 1500 {
		s, name := draw.Example(seed), fmt.Sprint("v", seed)
		block := fmt.Sprintf("variable %q {\n%s\n}\n", name, strings.ReplaceAll(s.block, "V", "var."+name))
		schema := stored(t, rootOf(texts{"main.tf": block}), false)
		given := schema.Given(map[string]json.RawMessage{name: json.RawMessage(s.value)})
		for by, faults := range map[string]int{"type": len(checked(schema, given, nil)), "validation": len(schema.Validate(schema.Resolve(given, Surroundings{})))} {
			if faults > 0 {
				config[name], values[name], refusedBy[by] = block, json.RawMessage(s.value), refusedBy[by]+1
			}
		}
	}
	testenv.Equal(t, fmt.Sprint("many refusals of each kind in ", refusedBy), min(refusedBy["type"], refusedBy["validation"]) > 200, true)

	// An engine stops after the first phase that has errors, so it is asked again about the rest.
	for _, engine := range []string{"terraform", "tofu"} {
		for left, before := maps.Clone(config), 0; len(left) > 0; {
			if len(left) == before {
				t.Fatalf("%s accepts these, of the values %s:\n%s", engine, encode(t, subset(values, left)), slices.Sorted(maps.Values(left)))
			}
			before = len(left)
			for _, name := range regexp.MustCompile(`\bv\d+\b`).FindAllString(planErrors(t, engine, left, subset(values, left)), -1) {
				delete(left, name)
			}
		}
	}
}

func subset(values map[string]json.RawMessage, config map[string]string) map[string]json.RawMessage {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(name string, _ json.RawMessage) bool { return config[name] == "" })
	return values
}

func planErrors(t *testing.T, engine string, config map[string]string, values map[string]json.RawMessage) string {
	dir := t.TempDir()
	for name, block := range config {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name+".tf"), []byte(block), 0o600))
	}
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "terraform.tfvars.json"), []byte(encode(t, values)), 0o600))
	plan := exec.Command(engine, "plan", "-json", "-input=false")
	plan.Dir, plan.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1"}
	output, err := plan.Output()
	if plan.ProcessState == nil {
		t.Fatal(err)
	}
	return errorsIn(output)
}

// errorsIn returns the errors' details and files. It leaves out their snippets, which quote every variable.
func errorsIn(output []byte) (text string) {
	for line := range strings.Lines(string(output)) {
		var message struct {
			Diagnostic struct {
				Severity, Detail string
				Range            struct{ Filename string }
			}
		}
		if json.Unmarshal([]byte(line), &message) == nil && message.Diagnostic.Severity == "error" {
			text += message.Diagnostic.Detail + " " + message.Diagnostic.Range.Filename + "\n"
		}
	}
	return text
}
