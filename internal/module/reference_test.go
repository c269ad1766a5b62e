package module

import (
	"os"
	"regexp"
	"testing"

	"github.com/hashicorp/hcl/v2"
)

func TestManifestReferenceNamesEveryBlockAndAttribute(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/manifest.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, schema := range []*hcl.BodySchema{manifestSchema, manifestInputSchema, manifestOutputSchema, identitySchema, operationSchema, componentSchema, dependencySchema} {
		var names []string
		for _, attribute := range schema.Attributes {
			names = append(names, attribute.Name)
		}
		for _, block := range schema.Blocks {
			names = append(names, block.Type)
		}
		for _, name := range names {
			if !regexp.MustCompile("`" + name + `\b`).Match(page) {
				t.Errorf("the reference lacks %s", name)
			}
		}
	}
}
