package module

import (
	"testing"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

func readWithManifest(manifest string) (*Schema, error) {
	const module = `
variable "size" { type = number }
variable "vpc" { type = string }
resource "random_password" "owner" {}
action "local_command" "restart" {}
module "child" { source = "./child" }`
	files := tree.Tree{"main.tf": {Mode: tree.Regular, Data: []byte(module)}, ManifestName: {Mode: tree.Regular, Data: []byte(manifest)}}
	return Root{Files: files, Dir: "."}.Read(false)
}

func TestPublishingChecksEveryNameOfAnOperationOrADependency(t *testing.T) {
	const network = `dependency "network" { item = "network" }` + "\n"
	for manifest, want := range map[string]string{
		`operation "a" { inputs = ["sise"] }`:                                                  `there is no input "sise"`,
		`operation "a" { set = { sise = 1 } }`:                                                 `there is no input "sise"`,
		`operation "a" { set = { size = "big" } }`:                                             "must be a number",
		`operation "a" { replace = ["random_password.onwer"] }`:                                "random_password.owner",
		`operation "a" { replace = ["module.other.a.b"] }`:                                     "does not have",
		`operation "a" { replace = ["data.a.b"] }`:                                             "is not a resource's address",
		`operation "a" { invoke = "action.local_command.stop" }`:                               "does not have",
		`operation "a" { invoke = "action.a.b -destroy" }`:                                     "is not an action's address",
		`operation "a" { label = "Nothing" }`:                                                  "does nothing",
		"operation \"a\" {\ninvoke = \"action.local_command.restart\"\ninputs = [\"size\"]\n}": "cannot go with",
		`input "vpc" { value = "x" }` + "\n" + `operation "a" { inputs = ["vpc"] }`:            "fixed value",
		`input "vpc" { value = dependency.network.id }`:                                        `there is no dependency "network"`,
		network + `input "vpc" { value = dependency.network }`:                                 "name one output",
		network + `input "vpc" { options = [input.size] }`:                                     "cannot read input",
	} {
		_, err := readWithManifest(manifest)
		if err == nil {
			t.Errorf("%s is taken", manifest)
			continue
		}
		testenv.Contains(t, err.Error(), want)
	}
}

func TestOptionsComeFromTheChosenDependency(t *testing.T) {
	schema, err := readWithManifest(`dependency "network" { item = "network" }` + "\n" + `input "size" { options = dependency.network.sizes }`)
	testenv.Must(t, err)
	inputs := seal.Values{"size": {JSON: []byte("2")}, "vpc": {JSON: []byte(`"a"`)}}
	for output, want := range map[string]string{`["1", 2]`: "", `[3]`: "must be one of 3", `[]`: "has none", `{"a": 2}`: "must be a list", `["x"]`: "does not fit"} {
		around := Surroundings{Dependencies: Upstreams{"network": {Outputs: seal.Values{"sizes": {JSON: []byte(output)}}}}}
		faults := schema.Check(inputs, schema.Resolve(inputs, around))
		testenv.Equal(t, "faults with "+output, faults != nil, want != "")
		if faults != nil {
			testenv.Contains(t, faults.Err().Error(), want)
		}
	}
	secret := Surroundings{Dependencies: Upstreams{"network": {Outputs: seal.Values{"sizes": {JSON: []byte("[7]"), Sensitive: true}}}}}
	testenv.Equal(t, "options from a secret", schema.WithOptions(secret).Input("size").Options == nil, true)
}

func TestAnAddressWithoutKeysCoversEachInstance(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a.b", "a.b"}:                         true,
		{"a.b", `a.b["k"]`}:                    true,
		{"a.b[0]", "a.b[0]"}:                   true,
		{"module.m.a.b", "module.m[1].a.b[2]"}: true,
		{"a.b[0]", "a.b[1]"}:                   false,
		{"a.b[0]", "a.b"}:                      false,
		{"a.b", "a.bc"}:                        false,
		{"a.b", "module.m.a.b"}:                false,
		{"module.m[0].a.b", "module.m[1].a.b"}: false,
	} {
		declared, err := ParseAddress(pair[0])
		testenv.Must(t, err)
		instance, err := ParseAddress(pair[1])
		testenv.Must(t, err)
		testenv.Equal(t, pair[0]+" covers "+pair[1], declared.Covers(instance), want)
	}
}
