package module

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
)

var (
	settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "terraform"}}}
	requiredSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "required_version"}}}
)

// RequiredVersions returns the required_version of the root module and, once an init has listed them, of its children.
// A fault in a file is for Read, or the engine, to report.
func (r Root) RequiredVersions(tofu bool) []string {
	var listed struct{ Modules []struct{ Dir string } }
	_ = json.Unmarshal(r.Files[path.Join(r.Dir, ".terraform/modules/modules.json")].Data, &listed) // without children there is none
	dirs := []string{r.Dir}
	for _, child := range listed.Modules {
		dirs = append(dirs, path.Join(r.Dir, child.Dir))
	}
	var all []string
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		all = append(all, Root{Files: r.Files, Dir: dir}.requiredVersions(tofu)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func (r Root) requiredVersions(tofu bool) (constraints []string) {
	for _, name := range r.configFiles(tofu) {
		file, diagnostics := r.parse(name)
		if diagnostics.HasErrors() {
			continue
		}
		content, _, _ := file.Body.PartialContent(settingsSchema)
		for _, block := range content.Blocks {
			settings, _, _ := block.Body.PartialContent(requiredSchema)
			var constraint string
			if setting := settings.Attributes["required_version"]; setting == nil || gohcl.DecodeExpression(setting.Expr, nil, &constraint).HasErrors() {
				continue
			}
			if isOverride(name) {
				constraints = nil
			}
			constraints = append(constraints, constraint)
		}
	}
	return constraints
}
