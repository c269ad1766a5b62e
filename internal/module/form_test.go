package module

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

func schemaFrom(t rapid.TB, files map[string]string) (*Schema, error) {
	t.Helper()
	root := Root{Dir: ".", Files: tree.Tree{}}
	for name, text := range files {
		root.Files[name] = tree.File{Data: []byte(text)}
	}
	return root.Read(false)
}

// fromForm returns the JSON that one field becomes for the variable my-var, or its faults.
func fromForm(t rapid.TB, declaration, field string, value any) string {
	t.Helper()
	schema, err := schemaFrom(t, map[string]string{"main.tf": "variable \"my-var\" {\n" + declaration + "\n}"})
	testenv.Must(t, err)
	encoded, err := json.Marshal(value)
	testenv.Must(t, err)
	inputs, faults := schema.FromForm(map[string]json.RawMessage{field: encoded})
	if faults != nil {
		return faults.Err().Error()
	}
	return string(inputs["my-var"].JSON)
}

func TestFormTextIsConvertedByType(t *testing.T) {
	const disks = "type = list(object({ size_gb = number, boot = optional(bool) }))"
	for _, c := range [][3]string{
		{"type = string", "0042", `"0042"`},
		{"type = string", "Yes", `"Yes"`},
		{"type = string", ` ["a"] `, `" [\"a\"] "`},
		{"type = string", " ", ""},
		{"type = string", "(empty)", `""`},
		{"type = string", "(null)", "null"},
		{"type = bool", "YES", "true"},
		{"type = bool", " no ", "false"},
		{"type = bool", "False", "false"},
		{"type = number", "+007", "7"},
		{"type = number", "-0.50", "-0.50"},
		{"type = number", ".5", "0.5"},
		{"type = number", "0", "0"},
		{"type = number", "9007199254740993", "9007199254740993"},
		{"type = list(string)", "id1,id2", `["id1","id2"]`},
		{"type = set(string)", "a, \"b,c\"\r\nd,", `["a","b,c","d"]`},
		{"type = list(string)", "(empty)", "[]"},
		{"type = list(number)", "80,443", "[80,443]"},
		{"type = list(bool)", `["Yes", false]`, "[true,false]"},
		{"type = tuple([string, number])", "007, 007", `["007",7]`},
		{disks, `[{"Size GB": "8", "boot": "Yes"}, {"size_gb": "9", "boot": ""}, {"size_gb": "", "boot": ""}]`, `[{"boot":true,"size_gb":8},{"size_gb":9}]`},
		{disks, `[{ size_gb = 2 * 4 }]`, `[{"size_gb":8}]`},
		{"type = object({ ports = list(number) })", `[{"ports": "1, 2"}]`, `{"ports":[1,2]}`},
		{"type = map(number)", `[{"name": "a", "value": "1"}, {"Key": "b", "Value": ""}, {"name": "", "value": ""}]`, `{"a":1}`},
		{"type = map(string)", "env=prod, team = a=b", `{"env":"prod","team":"a=b"}`},
		{"type = map(string)", "(empty)", "{}"},
		{"type = map(object({ size = number }))", `[{"name": "a", "size": "1"}]`, `{"a":{"size":1}}`},
		{"", "Yes", `"Yes"`},
		{"", "[1]", "[1]"},
		{"", "[draft] notes", `"[draft] notes"`},
		{"default = true", "No", "false"},
		{"default = 1", "02", `"02"`},
	} {
		testenv.Equal(t, c[0]+" from "+c[1], fromForm(t, c[0], "MY_VAR", c[1]), c[2])
	}
	for _, prefix := range []string{"tf_var_", "sensitive_tf_var_"} {
		testenv.Equal(t, prefix, fromForm(t, "type = string", prefix+"my_var", `"a"`), `"\"a\""`)
		testenv.Equal(t, prefix+"hcl_", fromForm(t, "type = string", prefix+"hcl_my_var", `"a"`), `"a"`)
	}
}

func TestAmbiguousFormTextIsRefusedWithTheReason(t *testing.T) {
	for _, c := range [][3]string{
		{"type = number", "1,024", "is ambiguous"},
		{"type = number", "1.024,5", "is ambiguous"},
		{"type = number", "8 GB", "with no unit"},
		{"type = list(number)", "1,024", "is ambiguous"},
		{"type = list(number)", "1, x", "inputs.my-var[1]: must be a number"},
		{"type = bool", "maybe", "must be Yes, No"},
		{"type = list(string)", "[a", "neither JSON nor an HCL literal"},
		{"type = list(string)", `[file("/etc/passwd")]`, "neither JSON nor"},
		{"type = list(number)", "[for a in [1] : 1e999999999]", "neither JSON nor"},
		{"type = map(string)", "a=1, a=2", "each name once"},
		{"type = map(string)", `[{"name": "a", "value": "1"}, {"name": "a", "value": "2"}]`, "an earlier row"},
		{"type = map(string)", `[{"name": "", "value": "1"}]`, "no name"},
		{"type = map(string)", `[{"a": "1"}]`, "columns name and value"},
	} {
		testenv.Contains(t, fromForm(t, c[0], "my-var", c[1]), c[2])
	}
}

func TestAnyFormTextGivesJSONOrAFault(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		declaration := rapid.SampledFrom([]string{"string", "number", "any", "list(number)", "map(any)", "map(object({a = bool}))", "tuple([])", "object({a = set(string)})"}).Draw(t, "type")
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"[", "]", "{", "}", `"name"`, `"a"`, ":", "=", ",", "1", "0", " ", "\n", `"`, "null", "(empty)", "${"}), 0, 8).Draw(t, "text"), "")
		result := fromForm(t, "type = "+declaration, "my-var", text)
		testenv.Equal(t, result+" is JSON, a fault or nothing", result == "" || json.Valid([]byte(result)) || strings.HasPrefix(result, "inputs.my-var"), true)
	})
}
