package module

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
)

var (
	folderPathUses = regexp.MustCompile(`\babspath\s*\(|\bpath\.cwd\b`)
	workspaceUses  = regexp.MustCompile(`\b(terraform|tofu)\s*(\.\s*|\[\s*\\?")workspace\b`)

	settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "terraform"}}}
	requiredSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "required_version"}}}
)

// NoteNeeds records what the root module asks of its surroundings, and once an init has listed them, what its children do.
// Other folders, such as a repository's examples, do not count. A fault in a file is for Read, or the engine, to report.
func (s *Schema) NoteNeeds(r Root, tofu bool) {
	var required []string
	for _, dir := range slices.Compact(slices.Sorted(maps.Values(r.moduleDirs()))) {
		required = append(required, s.noteModule(Root{Files: r.Files, Dir: dir}, tofu)...)
	}
	s.RequiredVersions = slices.Compact(slices.Sorted(slices.Values(required)))
}

// moduleDirs returns the folder of the root module, under "", and of each child that an init has listed, under a key such as "a.b".
func (r Root) moduleDirs() map[string]string {
	var listed struct{ Modules []struct{ Key, Dir string } }
	_ = json.Unmarshal(r.Files[path.Join(r.Dir, ".terraform/modules/modules.json")].Data, &listed) // without children there is none
	dirs := map[string]string{"": r.Dir}
	for _, child := range listed.Modules {
		if dir, err := r.Files.Resolve(r.Dir + "/" + child.Dir); err == nil {
			dirs[child.Key] = dir
		}
	}
	return dirs
}

// noteModule returns the module's required_version constraints.
func (s *Schema) noteModule(r Root, tofu bool) (constraints []string) {
	for _, name := range r.configFiles(tofu) {
		target, _ := r.Files.Resolve(path.Join(r.Dir, name)) // a broken link leads to no text
		s.UsesFolderPath = s.UsesFolderPath || folderPathUses.Match(r.Files[target].Data)
		s.UsesWorkspaceName = s.UsesWorkspaceName || workspaceUses.Match(r.Files[target].Data)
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
