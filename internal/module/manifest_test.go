package module

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func TestEachSourceBeatsThoseAfterIt(t *testing.T) {
	var module, manifest string
	inputs, shared := seal.Values{}, seal.Values{"undeclared": {JSON: json.RawMessage("1")}}
	for i, name := range []string{"fixed", "enforced", "ordered", "shared", "preset", "own"} {
		module += fmt.Sprintf("variable %q { default = \"module\" }\n", name)
		if i <= 2 {
			inputs[name] = seal.Value{JSON: json.RawMessage(`"order"`)}
		}
		if i <= 3 {
			shared[name] = seal.Value{JSON: json.RawMessage(`"workspace"`), Enforced: i <= 1}
		}
		if i >= 1 && i <= 4 {
			manifest += fmt.Sprintf("input %q { default = \"manifest\" }\n", name)
		}
	}
	schema := stored(t, rootOf(texts{"main.tf": module, ManifestName: manifest + `input "fixed" { value = "${upper(workspace.name)}/${stack.external_ref}" }`}), false)
	r := schema.Resolve(inputs, Surroundings{WorkspaceVariables: shared, WorkspaceName: "prod", ExternalRef: "${a}"})
	testenv.Equal(t, "values", encode(t, r.Values.Plain()),
		`{"enforced":"workspace","fixed":"PROD/${a}","ordered":"order","preset":"manifest","shared":"workspace"}`)
	testenv.Equal(t, "sources", encode(t, r.Sources),
		`{"enforced":"workspace","fixed":"manifest","ordered":"order","own":"module","preset":"manifest","shared":"workspace"}`)
}

const offered = `
variable "size" {
  type = number
  validation {
    condition     = var.size < 5
    error_message = "Too big."
  }
}
variable "zones" { type = set(string) }
variable "key" { default = "hunter2" }
output "a" { value = 1 }`

func TestManifestShapesTheFormAndItsOptionsHold(t *testing.T) {
	schema := stored(t, rootOf(texts{"main.tf": offered, ManifestName: "\ufefftitle = \"Server\"\r\n" + `
		input "size" {
		  label   = "Size"
		  options = [1, 2]
		  default = 2
		}
		input "zones" { options = ["a", 7] }
		input "key" {
		  sensitive = true
		  on_form   = false
		}`}), false)
	testenv.Equal(t, "schema", encode(t, schema.JSONSchema().Properties), `{"key":{"x-off-form":true,"x-untyped":true,"writeOnly":true},`+
		`"size":{"type":"number","title":"Size","default":2,"enum":[1,2]},"zones":{"type":"array","items":{"type":"string","enum":["a","7"]}}}`)
	faults := func(size, zones string) string {
		return fmt.Sprint(checked(schema, seal.Values{"size": {JSON: json.RawMessage(size)}, "zones": {JSON: json.RawMessage(zones)}}, nil))
	}
	testenv.Equal(t, "faults", faults(`"1.0"`, `[7, "a"]`), "[]")
	testenv.Equal(t, "faults", faults("3", `["a", "b"]`), `[{inputs.size must be one of 1, 2} {inputs.zones must be one of "a", "7"}]`)
	testenv.Contains(t, faults("null", "null"), "inputs.size must be one of", "inputs.zones must be one of")
}

func TestFaultsInAManifestHaveFileAndLine(t *testing.T) {
	for manifest, want := range map[string]string{
		`titel = "a"`:                             `Did you mean "title"?`,
		`input "sise" {}`:                         `no variable "sise"; did you mean "size"?`,
		`output "b" {}`:                           `no output "b"`,
		`input "size" { options = ["big"] }`:      "an option does not fit",
		`input "size" { options = 1 }`:            "must be a list",
		`input "size" { default = [] }`:           "size must be a number",
		`input "size" { value = "big" }`:          "size must be a number",
		`input "size" { value = stack.ticket }`:   `attribute named "ticket"`,
		`input "size" { value = file("/etc/x") }`: "unknown function",
		`input "size" { default = 9 }`:            "size: Too big.",
		`input "size" { value = 9 }`:              "size: Too big.",
		`input "size" { value = 1 / 0 }`:          "infinite",
		`module "a" {}`:                           "Unsupported block type",
	} {
		_, err := rootOf(texts{"main.tf": offered, ManifestName: "\n" + manifest}).Read(false)
		testenv.Contains(t, fmt.Sprint(err), "stackyard.hcl:2: ", want)
	}
}

func TestLongListIsCheckedElementByElement(t *testing.T) {
	schema := stored(t, rootOf(texts{"main.tf": `variable "a" { type = list(number) }` + "\n" + `variable "b" { type = list(any) }`}), false)
	long := seal.Value{JSON: json.RawMessage("[" + strings.Repeat("1,", 200_000) + "true]")}
	testenv.Equal(t, "faults", fmt.Sprint(checked(schema, seal.Values{"a": long, "b": long}, nil)), "[{inputs.a[200000] must be a number, not true or false}]")
}
