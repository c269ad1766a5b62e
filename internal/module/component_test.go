package module

import (
	"fmt"
	"testing"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/testenv"
)

func component(name, settings string) string {
	return fmt.Sprintf("component %q {\n item = \"i\"\n version = \"1\"\n %s\n}\n", name, settings)
}

func TestManifestRefusesWiringThatLeadsNowhere(t *testing.T) {
	for manifest, want := range map[string]string{
		component("a", "inputs = { x = component.b.x }") + component("b", "inputs = { x = input.x }") + "input \"x\" {\n type = string\n value = component.a.x\n}": "component.a depends on itself",
		component("a", "inputs = { x = component.b.x }"):                 `there is no component "b"`,
		component("a", "inputs = { x = input.x }"):                       `there is no input "x"`,
		component("a", "inputs = { x = each.key }"):                      "each is only for",
		component("a", `inputs = "x"`):                                   "must be an object",
		component("a", "for_each = [1]"):                                 "list or set of strings",
		component("a", `for_each = ["k", "k"]`):                          `the key "k" twice`,
		component("a", "for_each = [for i in range(201) : tostring(i)]"): "more than 200 keys",
		component("a", "") + `input "x" {}`:                              "give its type",
		`title = "Nothing"`:                                              "has no component",
	} {
		_, err := schemaFrom(t, map[string]string{ManifestName: manifest})
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestSecretCannotBecomeAKey(t *testing.T) {
	schema, err := schemaFrom(t, map[string]string{ManifestName: component("a", "for_each = [input.x]") + `input "x" { type = string }`})
	testenv.Must(t, err)
	_, _, err = schema.NewScope(seal.Values{"x": {JSON: []byte(`"hush"`), Sensitive: true}}, Surroundings{}).Expand(schema.Components[0])
	testenv.Contains(t, fmt.Sprint(err), "is sensitive")
}

func TestSharedKeyGoesByWhatInputsMean(t *testing.T) {
	schema, err := schemaFrom(t, map[string]string{"main.tf": `variable "v" { type = object({ n = number, s = set(string) }) }`})
	testenv.Must(t, err)
	key := func(value string) string { return schema.SharedKey("", seal.Values{"v": {JSON: []byte(value)}}) }
	testenv.Equal(t, "the same inputs", key(`{"s": ["b", "a"], "n": "5"}`), key(`{"n":5.0,"s":["a","b"]}`))
	testenv.Equal(t, "other inputs have the same key", key(`{"n":6,"s":["a","b"]}`) == key(`{"n":5,"s":["a","b"]}`), false)
}
