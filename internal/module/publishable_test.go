package module

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

// inspected reads files as publishing does, and returns the faults as text.
func inspected(t *testing.T, dir string, texts map[string]string) (*Schema, string) {
	root := Root{Files: tree.Tree{}, Dir: dir}
	for name, text := range texts {
		root.Files[name] = tree.File{Mode: tree.Regular, Data: []byte(text)}
	}
	schema, err := root.Read(true)
	testenv.Must(t, err)
	faults := schema.FixSources(root, true)
	root.AddProviders()
	faults = append(faults, root.CheckOrderable(true)...)
	return schema, fmt.Sprint(faults)
}

func TestPathOutOfThePublishedFilesIsRefused(t *testing.T) {
	for _, expression := range []string{
		`fileset("${path.module}/../policies", "*.json")`,
		`fileset(path.module, "../policies/*.json")`,
		`fileexists("../policies/a.json")`,
		`templatefile("${path.root}/../policies/${var.a}.json", {})`,
		`file(format("%s/../a", path.module))`,
		`file(join("/", [path.module, "..", "a"]))`,
		`"${abspath(path.module)}/../a"`,
		`"${dirname(abspath(path.module))}/a"`,
		`fileset(local.above, "*")`,
		`"${local.here}/../a"`,
		`fileset(var.folder, "*")`,
	} {
		text := "# file(\"../commented\")\nlocals { a = " + expression + " }" + `
			locals {
			  above  = "../policies"
			  here   = path.module
			  circle = file(local.circle)
			}
			variable "folder" { default = "../policies" }`
		_, faults := inspected(t, ".", map[string]string{"main.tf": text})
		testenv.Contains(t, faults, "main.tf:2", "..", "--subdir")
		_, faults = inspected(t, "module", map[string]string{"module/main.tf": text})
		testenv.Equal(t, "faults with the folder above", faults, "[]")
	}
	_, faults := inspected(t, ".", map[string]string{
		"main.tf":            `module "a" { source = "./child" }`,
		"child/main.tf.json": "{\"locals\": {\"a\": \"${path.module}/../a\",\n\"b\": \"${path.module}/../../b\"}}",
	})
	testenv.Contains(t, faults, "[{child/main.tf.json:2")
	_, faults = inspected(t, ".", map[string]string{"main.tf": `locals { a = ["../no/path", "${var.a}/../.."] }`, "examples/main.tf": `locals { a = file("../../a") }`})
	testenv.Equal(t, "faults of what is no path, or is not used", faults, "[]")
}

func TestModuleThatNoOrderCouldRunIsRefused(t *testing.T) {
	const aliased = "terraform {\n required_providers {\n random = { configuration_aliases = [random.east] }\n }\n}"
	for _, c := range []struct{ module, manifest, want string }{
		{aliased, "", `manifest, stackyard.hcl: provider "random" { alias = "east" }`},
		{aliased, `provider "random" { alias = "east" }`, "[]"},
		{`resource "azurerm_resource_group" "a" {}`, "", "features"},
		{`resource "azurerm_resource_group" "a" {}`, "provider \"azurerm\" {\n features {}\n}", "[]"},
	} {
		_, faults := inspected(t, ".", map[string]string{"main.tf": c.module, ManifestName: c.manifest})
		testenv.Contains(t, faults, c.want)
	}
}

func TestVariableOfASourceIsFixed(t *testing.T) {
	const calls = "locals { dir = \"./${var.flavor}\" }\nmodule \"c\" { source = local.dir }\n"
	for _, c := range []struct{ variable, manifest, want string }{
		{`variable "flavor" { default = "a$${b}" }`, "", `"a${b}"`},
		{`variable "flavor" { default = "a" }`, `input "flavor" { value = "b" }`, `"b"`},
		{`variable "flavor" {}`, `input "flavor" { default = "b" }`, `"b"`},
		{`variable "flavor" {}`, "", ""},
		{`variable "flavor" {}`, `input "flavor" { value = stack.name }`, ""},
	} {
		schema, faults := inspected(t, ".", map[string]string{"main.tf": calls + c.variable, ManifestName: c.manifest})
		if c.want == "" {
			testenv.Contains(t, faults, "variable.flavor", "give it a default")
			continue
		}
		resolved := schema.Resolve(seal.Values{"flavor": {JSON: []byte(`"ordered"`)}}, Surroundings{})
		testenv.Equal(t, "value at init", string(schema.AtInit["flavor"]), c.want)
		testenv.Equal(t, "value in a run", string(resolved.Values["flavor"].JSON), c.want)
	}
}

func TestTextForAnUntypedVariableStaysText(t *testing.T) {
	for _, variable := range []string{`variable "v" {}`, `variable "v" { default = "1.9" }`, `variable "v" { default = 1.9 }`} {
		schema, _ := inspected(t, ".", map[string]string{"main.tf": variable})
		inputs, faults := schema.FromForm(map[string]json.RawMessage{"v": []byte(`"1.10"`)})
		testenv.Must(t, faults.Err())
		testenv.Equal(t, variable, string(inputs["v"].JSON), `"1.10"`)
	}
}

func TestAttributesAreDroppedAtAnyDepth(t *testing.T) {
	schema, _ := inspected(t, ".", map[string]string{"main.tf": `variable "o" { type = map(list(object({ a = optional(number), free = any }))) }`})
	given := seal.Values{"o": {JSON: []byte(`{"k":[{"a":9007199254740993,"b":1,"c":null,"d":2,"free":{"x":1}}]}`)}}
	kept, dropped := schema.DropAttributes(given, []string{"o.d"})
	testenv.Equal(t, "kept", string(kept["o"].JSON), `{"k":[{"a":9007199254740993,"free":{"x":1}}]}`)
	testenv.Equal(t, "dropped", dropped, []string{"o.b"})
	testenv.Equal(t, "paths", schema.AttributePaths(), []string{"o.a", "o.free"})
}
