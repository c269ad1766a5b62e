package module

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
	"github.com/stackyard/stackyard/internal/tree"
)

// prepared returns a module as an init would leave it. A folder "child" is its module.child.
func prepared(t *testing.T, files map[string]string) (*Config, *Schema) {
	t.Helper()
	root := Root{Dir: ".", Files: tree.Tree{
		".terraform/modules/modules.json": {Data: []byte(`{"Modules": [{"Key": "child", "Dir": "child"}]}`)},
	}}
	for name, text := range files {
		root.Files[name] = tree.File{Data: []byte(text)}
	}
	schema, err := root.Read(false)
	testenv.Must(t, err)
	return root.Config(false), schema
}

const providersSource = `
variable "env" {}
variable "port" { default = 5433 }
locals {
  host = "${local.name}.internal"
  name = "db-${var.env}"
  loop = local.loop
  all  = { known = "a", other = file("x") }
}
module "child" {
  source = "./child"
  host   = local.host
}
provider "p" {
  host    = local.host
  port    = var.port
  loop    = local.loop
  unset   = null
  allowed = ["1"]
  part    = local.all.known
  tried   = try(file("x"), "fallback")
  opaque  = format("%s.internal", local.name)
  read    = data.x.y.region
  made    = x.server[0].port
  later   = x.server[0].address
  output  = module.child.url
  nested  = { host = var.env }
  role { arn = upper(var.env) }
  dynamic "assume" {
    for_each = [var.env]
    content { arn = assume.value }
  }
  dynamic "none" {
    for_each = []
    content { arn = "a" }
  }
}
provider "p" { alias = "other" }`

func providerSettings(t *testing.T, env string) map[string]map[string]ProviderArgument {
	config, schema := prepared(t, map[string]string{"main.tf": providersSource, "child/main.tf": `
variable "host" {}
variable "scheme" { default = "https" }
provider "q" { host = var.host }
output "url" { value = "${var.scheme}://${var.host}" }`})
	return config.ProviderSettings(schema, seal.Values{"env": {JSON: []byte(`"` + env + `"`)}}, func() []Object {
		return []Object{
			{Address: "data.x.y", Attributes: map[string]any{"region": "north"}},
			{Address: "x.server[0]", Attributes: map[string]any{"port": "7"}, Unknown: map[string]any{"address": true}},
		}
	})
}

func TestProviderSettingsAreComputedAsFarAsTheyCanBe(t *testing.T) {
	settings := providerSettings(t, "int")
	texts := map[string]string{}
	for path, argument := range settings["p"] {
		texts[path] = argument.Text
		testenv.Equal(t, path+" is pending", argument.Pending, path == "later")
		testenv.Equal(t, path+" is computed", argument.Computed, path == "later" || path == "made" || path == "read")
	}
	testenv.Equal(t, "arguments", texts, map[string]string{
		"host": "db-int.internal", "port": "5433", "allowed": "1", "part": "a", "read": "north", "made": "7",
		"output": "https://db-int.internal", "nested.host": "int", "role.arn": "INT", "assume.arn": "int",
		"loop": "", "tried": "", "opaque": "", "later": "",
	})
	testenv.Equal(t, "an alias", settings["p.other"], map[string]ProviderArgument{})
	testenv.Equal(t, "a child's own block", settings["module.child:q"]["host"].Text, "db-int.internal")
}

func TestFingerprintChangesOnlyWithWhatAnArgumentReads(t *testing.T) {
	before, after := providerSettings(t, "int")["p"], providerSettings(t, "prod")["p"]
	testenv.Equal(t, "reads the variable", before["opaque"] == after["opaque"], false)
	testenv.Equal(t, "does not read it", before["tried"], after["tried"])
}

func TestAddressInputsAreThoseThatReachAnAddress(t *testing.T) {
	const variables = `
variable "a" { default = "" }
variable "b" { default = "" }
`
	const component = `component "c" {
  item    = "i"
  version = "1"
`
	for what, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"directly, beside a region": {map[string]string{"p.tf": "provider \"p\" {\nhost = var.a\nregion = var.b\n}"}, "a"},
		"through locals":            {map[string]string{"p.tf": "locals { x = format(\"%s\", local.y) }\nlocals { y = var.a }\nprovider \"p\" { host = local.x }"}, "a"},
		"in JSON":                   {map[string]string{"p.tf.json": `{"provider": {"p": {"cluster": {"host": "${var.a}"}}}}`}, "a"},
		"in a dynamic block":        {map[string]string{"p.tf": "provider \"p\" {\ndynamic \"c\" {\nfor_each = var.a\ncontent { host = c.value }\n}\n}"}, "a"},
		"in an override":            {map[string]string{"p.tf": `provider "p" { host = var.b }`, "override.tf": `provider "p" { host = var.a }`}, "a"},
		"not through a resource":    {map[string]string{"p.tf": "resource \"x\" \"y\" { name = var.a }\nprovider \"p\" { host = x.y.host }"}, ""},
		"in a child's block": {map[string]string{
			"p.tf": "module \"child\" {\nh = var.a\nn = var.b\n}", "child/main.tf": `provider "p" { host = var.h }`,
		}, "a"},
		"through a child's output": {map[string]string{
			"p.tf":          "module \"child\" {\nh = var.a\nn = var.b\n}\nprovider \"p\" { host = module.child.h }",
			"child/main.tf": "output \"h\" { value = var.h }\noutput \"n\" { value = var.n }",
		}, "a"},
		"from the workspace's name": {map[string]string{"p.tf": `provider "p" { host = "${terraform.workspace}.example" }`}, TerraformWorkspace},
		"not with options":          {map[string]string{"p.tf": `provider "p" { host = var.a }`, ManifestName: `input "a" { options = ["x"] }`}, ""},
		"through a fixed value": {map[string]string{
			"p.tf": `provider "p" { host = var.a }`, ManifestName: `input "a" { value = "${input.b}.${stack.name}" }`,
		}, "b stack.name"},
		"through a component": {map[string]string{ManifestName: component + "inputs = { host = input.a, name = input.b }\n}"}, "a"},
		"through its keys":    {map[string]string{ManifestName: component + "for_each = [input.b]\ninputs = { host = each.key }\n}"}, "b"},
		"through a merge":     {map[string]string{ManifestName: component + "inputs = merge({ host = input.a })\n}"}, "a"},
	} {
		c.files["variables.tf"] = variables
		config, schema := prepared(t, c.files)
		isAddress := func(path string) bool { return strings.HasSuffix(path, "host") }
		got := config.AddressInputs(schema, isAddress, map[string][]string{"c": {"host"}})
		testenv.Equal(t, what, strings.Join(got, " "), c.want)
	}
}

func TestWrittenValuesReadNothingThatAProviderReturns(t *testing.T) {
	config, _ := prepared(t, map[string]string{"main.tf": `
variable "v" {}
locals { derived = "u:${terraform_data.x.output}" }
resource "x" "y" {
  for_each = data.a.b.keys
  name     = "${var.v}-1"
  key      = each.key
  data     = { url = local.derived, plain = "a" }
  metadata { name = "shop" }
}
output "plain" { value = var.v }
output "derived" { value = local.derived }`})
	written := config.Written()
	for path, want := range map[string]bool{
		"name": true, "data.plain": true, "metadata.name": true,
		"data.url": false, "metadata.uid": false, "id": false, "key": false, "for_each": false,
	} {
		testenv.Equal(t, path, written.Argument(`x.y["k"]`, strings.Split(path, ".")), want)
	}
	testenv.Equal(t, "outputs", []bool{written.Output("plain"), written.Output("derived"), written.Output("none")}, []bool{true, false, false})
}

func TestRenamedInputKeepsItsValue(t *testing.T) {
	_, schema := prepared(t, map[string]string{
		"main.tf": `variable "limit" { default = 10 }`, ManifestName: `input "limit" { renamed_from = "max" }`,
	})
	fifty, seven := seal.Value{JSON: []byte("50")}, seal.Value{JSON: []byte("7")}
	carried, dropped := schema.Carry(seal.Values{"max": fifty, "gone": seven, "tf_env_A": seven})
	testenv.Equal(t, "carried", carried, seal.Values{"limit": fifty, "tf_env_A": seven})
	testenv.Equal(t, "dropped", dropped, []string{"gone"})
	_, dropped = schema.Carry(seal.Values{"max": fifty, "limit": seven})
	testenv.Equal(t, "dropped, where both names are given", dropped, []string{"max"})

	shared := func(inputs, workspace seal.Values) string {
		return string(schema.Resolve(inputs, Surroundings{WorkspaceVariables: workspace}).Values["limit"].JSON)
	}
	testenv.Equal(t, "the workspace's former name", shared(nil, seal.Values{"max": fifty}), "50")
	testenv.Equal(t, "its new name", shared(nil, seal.Values{"max": fifty, "limit": seven}), "7")
	testenv.Equal(t, "enforced", shared(seal.Values{"limit": seven}, seal.Values{"max": {JSON: fifty.JSON, Enforced: true}}), "50")
}

func TestRenameMustLeadToOneInput(t *testing.T) {
	for manifest, want := range map[string]string{
		`input "a" { renamed_from = "b" }`:                                           "which this version still has",
		"input \"a\" { renamed_from = \"c\" }\ninput \"b\" { renamed_from = \"c\" }": "both renamed from",
	} {
		_, err := schemaFrom(t, map[string]string{"main.tf": "variable \"a\" {}\nvariable \"b\" {}", ManifestName: manifest})
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}
