package module

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

type texts map[string]string

func rootOf(files texts) Root {
	root := Root{Files: tree.Tree{}, Dir: "."}
	for name, text := range files {
		root.Files[name] = tree.File{Mode: tree.Regular, Data: []byte(text)}
	}
	return root
}

// stored reads a module, and passes its schema through the JSON that it is stored as.
func stored(t *testing.T, root Root, tofu bool) *Schema {
	t.Helper()
	read, err := root.Read(tofu)
	testenv.Must(t, err)
	var schema Schema
	testenv.Must(t, json.Unmarshal([]byte(encode(t, read)), &schema))
	return &schema
}

func encode(t *testing.T, v any) string {
	t.Helper()
	encoded, err := json.Marshal(v)
	testenv.Must(t, err)
	return string(encoded)
}

func TestSchemaComesFromAllTheFilesThatAnEngineLoads(t *testing.T) {
	root := rootOf(texts{
		"a.tf":             "\ufeffvariable \"zone\" {\r\n  type = string\r\n  description = \"Where\"\r\n}\r\nvariable \"size\" {}\r\nvariable \"name\" {}\r\n",
		"b.tf.json":        "\ufeff" + `{"variable": {"disks": {"type": "list(object({gb = number, kind = optional(string, \"ssd\")}))", "default": []}}}`,
		"shared/key.txt":   "variable \"key\" {\n  sensitive = true\n  default = \"hidden\"\n}\n",
		"0_override.tf":    `variable "size" { default = 9007199254740993 }`,
		"terraform.tfvars": `zone = "weak"`,
		"z.auto.tfvars":    `zone = "strong"`,
		".hidden.tf":       "not HCL",
		"child/main.tf":    `variable "inner" {}`,
	})
	root.Files["c.tf"] = tree.File{Mode: tree.Link, Data: []byte("shared/key.txt")}
	testenv.Equal(t, "schema", encode(t, stored(t, root, false).JSONSchema()), `{"type":"object","properties":{`+
		`"disks":{"type":"array","default":[],"items":{"type":"object","properties":{"gb":{"type":"number"},"kind":{"type":"string","default":"ssd"}},"required":["gb"],"additionalProperties":false}},`+
		`"key":{"x-untyped":true,"writeOnly":true},"name":{"x-untyped":true},"size":{"default":9007199254740993,"x-untyped":true},"zone":{"type":"string","description":"Where","default":"strong"}},`+
		`"required":["name"],"additionalProperties":false,"x-order":["zone","size","name","disks","key"]}`)
}

func TestTofuFileHidesItsTwinFromOpenTofuAlone(t *testing.T) {
	root := rootOf(texts{"main.tf": `variable "a" {}`, "main.tofu": `variable "b" {}`})
	testenv.Equal(t, "Terraform's inputs", stored(t, root, false).JSONSchema().Order, []string{"a"})
	testenv.Equal(t, "OpenTofu's inputs", stored(t, root, true).JSONSchema().Order, []string{"b"})
}

func TestFaultsInAModuleHaveFileAndLine(t *testing.T) {
	const deep = 500_000
	for want, files := range map[string]texts{
		"b.tf:2: variable \"a\" is declared twice": {"a.tf": `variable "a" {}`, "b.tf": "\n" + `variable "a" {}`},
		"a.tf:3: the value of \"a\" does not fit":  {"a.tf": "variable \"a\" {\n type = number\n default = \"x\"\n}"},
		"override.tf:1: there is no variable":      {"override.tf": `variable "a" {}`},
		"a.tf.json:2: Invalid JSON":                {"a.tf.json": "{\n,}"},
		"cr.tf:1: Lines end in CR alone":           {"cr.tf": "# comment\rvariable \"a\" {}\r"},
		"terraform.tfvars:1:":                      {"a.tf": "", "terraform.tfvars": "a = "},
		"brackets.tf:1: Nested too deeply":         {"brackets.tf": "a = " + strings.Repeat("(", deep)},
		"not.tf:1: Nested too deeply":              {"not.tf": "a = " + strings.Repeat("!", deep)},
		"if.tf:1: Nested too deeply":               {"if.tf": `a = "` + strings.Repeat("%{if a}", deep/10)},
		"type.tf.json:1: Nested too deeply":        {"type.tf.json": `{"variable": {"a": {"type": "` + strings.Repeat("(", deep) + `"}}}`},
		"deep.tf.json:1: Invalid JSON":             {"deep.tf.json": strings.Repeat("[", deep)},
	} {
		_, err := rootOf(files).Read(false)
		testenv.Equal(t, want+" is invalid", fault.Is(err, fault.Invalid), true)
		testenv.Contains(t, err.Error(), want)
	}
}

func TestLongFlatFileIsNotTakenForADeepOne(t *testing.T) {
	line := `locals { a = "${-1 + 2} %{if true}x%{endif}" == "" ? [-1, -2] : f(!b) }` + "\n"
	testenv.Equal(t, "inputs", len(stored(t, rootOf(texts{"a.tf": strings.Repeat(line, 5000) + `variable "a" {}`}), false).Inputs), 1)
}

func TestAnyTextIsReadOrRefused(t *testing.T) {
	words := rapid.SampledFrom([]string{
		`variable "a" {`, `output "o" {`, "terraform {", `backend "s3" {`, "}", "\n", "type =", "default =", "sensitive =", "list(", "optional(", ")",
		"string", "null", "1/0", `"${`, `"`, "[", "]", "<<E\n", `{"terraform":`, `{"cloud":{}`, `{"variable":{"a":{"type":`, ",", "\xff",
	})
	testenv.Property(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(words).Draw(t, "words"), " ")
		for _, name := range []string{"a.tf", "a.tf.json"} {
			root := rootOf(texts{name: text})
			_, before := root.Read(false)
			testenv.Equal(t, "read or refused", before == nil || fault.Is(before, fault.Invalid), true)
			root.Detach()
			_, after := root.Read(false)
			testenv.Equal(t, "readable after Detach", after == nil, before == nil)
		}
	})
}

func TestDetachCutsStateBlocksAndNothingElse(t *testing.T) {
	root := rootOf(texts{
		"a.tf": "terraform {\n  backend \"s3\" {\n    key = \"}\"\n  }\n  required_version = \">= 1\"\n  encryption {}\n}\n" +
			"resource \"lb\" \"a\" {\n  backend {}\n}\n",
		"b.tf.json": `{"terraform": {"required_version": "1", "cloud": {"a": [1]}}, "locals": {"backend": 1}}`,
	})
	root.Detach()
	squeezed := func(name string) string { return strings.ReplaceAll(string(root.Files[name].Data), " ", "") }
	testenv.Equal(t, "HCL", squeezed("a.tf"), "terraform{\n\n\n\nrequired_version=\">=1\"\n\n}\nresource\"lb\"\"a\"{\nbackend{}\n}\n")
	testenv.Equal(t, "JSON", squeezed("b.tf.json"), `{"terraform":{"required_version":"1","//":0},"locals":{"backend":1}}`)
}

func TestOnlyModulesThatAreLoadedSayWhatTheyNeed(t *testing.T) {
	root := rootOf(texts{
		"main.tf":                         `terraform { required_version = ">= 1.3" }`,
		"child/main.tf":                   `terraform { required_version = "< 2" }` + "\n" + `locals { a = terraform.workspace }`,
		"examples/main.tf":                `terraform { required_version = "0.12" }` + "\n" + `locals { a = path.cwd }`,
		".terraform/modules/modules.json": `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "child", "Dir": "child"}]}`,
	})
	var schema Schema
	schema.NoteNeeds(root, false)
	testenv.Equal(t, "needs", schema, Schema{RequiredVersions: []string{"< 2", ">= 1.3"}, UsesWorkspaceName: true})
}
