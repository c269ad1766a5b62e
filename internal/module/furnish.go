package module

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/tree"
)

// SetVariables adds variables, as JSON, in a file that an engine loads unasked and after the module's own. It returns that file.
func (r Root) SetVariables(variables []byte) tree.Tree {
	return r.addLast("stackyard.auto.tfvars.json", variables, func(name string) bool { return strings.Contains(name, ".auto.tfvars") })
}

// OutputAt returns the name of the output that is declared at this place in one of the root's files, or "".
func (r Root) OutputAt(filename string, line, column int) string {
	file, diagnostics := r.parse(filename)
	if diagnostics.HasErrors() {
		return ""
	}
	content, _, _ := file.Body.PartialContent(fileSchema)
	for _, block := range content.Blocks {
		if at := block.DefRange.Start; block.Type == "output" && at.Line == line && at.Column == column {
			return block.Labels[0]
		}
	}
	return ""
}

// MarkSensitive makes outputs sensitive. A module that was written as a child often returns
// a secret unmarked, which a root module may not do. It returns the file that it has added.
func (r Root) MarkSensitive(outputs []string) tree.Tree {
	if len(outputs) == 0 {
		return nil
	}
	blocks := map[string]map[string]bool{}
	for _, name := range outputs {
		blocks[name] = map[string]bool{"sensitive": true}
	}
	override, _ := json.Marshal(map[string]map[string]map[string]bool{"output": blocks}) // maps of strings always encode
	return r.addLast("stackyard_override.tf.json", override, func(name string) bool { return configName.MatchString(name) && isOverride(name) })
}

// addLast adds a file under a name that sorts after those of its kind, since the last one wins.
func (r Root) addLast(name string, data []byte, sameKind func(string) bool) tree.Tree {
	others := slices.DeleteFunc(r.names(), func(other string) bool { return !sameKind(other) })
	if len(others) > 0 && name <= others[len(others)-1] {
		name = others[len(others)-1] + "." + name
	}
	added := tree.Tree{path.Join(r.Dir, name): {Mode: tree.Regular, Data: data}}
	maps.Copy(r.Files, added)
	return added
}

// AddImports gives the module import blocks, which unlike the import command go through the plan.
func (r Root) AddImports(imports []Import) error {
	if len(imports) == 0 {
		return nil
	}
	file := hclwrite.NewEmptyFile()
	for _, i := range imports {
		to, err := ParseAddress(i.Address)
		if err != nil {
			return fmt.Errorf("%q %w", i.Address, err)
		}
		block := file.Body().AppendNewBlock("import", nil).Body()
		block.SetAttributeTraversal("to", to.steps)
		block.SetAttributeValue("id", cty.StringVal(i.ID))
	}
	r.addLast("stackyard_imports.tf", file.Bytes(), func(name string) bool { return strings.Contains(name, "stackyard_imports.") })
	return nil
}
