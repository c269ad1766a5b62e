package module

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/stackyard/stackyard/internal/tree"
)

var configName = regexp.MustCompile(`^([^.].*)\.(tf|tofu)(\.json)?$`)

// A Root is the root module within a tree of files.
type Root struct {
	Files tree.Tree
	Dir   string // "." for the top
}

// Exists reports whether the folder has any configuration, or a manifest.
func (r Root) Exists() bool { return r.hasConfig() || r.hasManifest() }

func (r Root) hasConfig() bool { return slices.ContainsFunc(r.names(), configName.MatchString) }

// HasTofuFiles reports whether some of the configuration is for OpenTofu alone.
func (r Root) HasTofuFiles() bool { return slices.ContainsFunc(r.names(), isTofu) }

// Readme returns the start of the module's README.md, as text that Postgres takes.
func (r Root) Readme() string {
	const maxReadme = 256 << 10
	for _, name := range r.names() {
		if target, err := r.Files.Resolve(path.Join(r.Dir, name)); err == nil && strings.EqualFold(name, "README.md") {
			text := string(bytes.TrimPrefix(r.Files[target].Data, []byte("\ufeff")))
			return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxReadme)], "\x00", ""), "\uFFFD")
		}
	}
	return ""
}

// names returns the names of the files in the root's folder, sorted.
func (r Root) names() []string {
	var names []string
	for name := range r.Files {
		if path.Dir(name) == r.Dir {
			names = append(names, path.Base(name))
		}
	}
	slices.Sort(names)
	return names
}

// configFiles returns the files that an engine loads, in its order: overrides come last.
// OpenTofu lets a .tofu file hide the .tf of the same name, and Terraform does not see it.
func (r Root) configFiles(tofu bool) []string {
	names := r.names()
	var primary, overrides []string
	for _, name := range names {
		parts := configName.FindStringSubmatch(name)
		switch {
		case parts == nil, isTofu(name) && !tofu:
		case tofu && !isTofu(name) && slices.Contains(names, parts[1]+".tofu"+parts[3]):
		case isOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...)
}

// valueFiles returns the variable files that an engine loads unasked, weakest first.
func (r Root) valueFiles() []string {
	var plain, auto []string
	for _, name := range r.names() {
		switch bare := strings.TrimSuffix(name, ".json"); {
		case bare == "terraform.tfvars":
			plain = append(plain, name)
		case strings.HasSuffix(bare, ".auto.tfvars"):
			auto = append(auto, name)
		}
	}
	return append(plain, auto...)
}

// parse reads one file of the root's folder, through a link if it is one.
func (r Root) parse(name string) (*hcl.File, hcl.Diagnostics) {
	name = path.Join(r.Dir, name)
	target, err := r.Files.Resolve(name)
	file, ok := r.Files[target]
	if err != nil || !ok {
		return nil, refuse(name, 1, "Broken link: it leads to no file in the archive")
	}
	source := bytes.TrimPrefix(file.Data, []byte("\ufeff"))
	if diagnostics := checkSource(source, name); diagnostics != nil {
		return nil, diagnostics
	}
	if isJSON(name) {
		return hcljson.Parse(source, name)
	}
	return hclsyntax.ParseConfig(source, name, hcl.InitialPos)
}

func isJSON(name string) bool { return strings.HasSuffix(name, ".json") }

func isTofu(name string) bool {
	parts := configName.FindStringSubmatch(name)
	return parts != nil && parts[2] == "tofu"
}

func isOverride(name string) bool {
	stem := configName.FindStringSubmatch(name)[1]
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// Configuration returns what is read of a module once it is on disk: the files that an engine parses, and the links to them.
// It shares no memory with the rest, which can be large.
func Configuration(files tree.Tree) tree.Tree {
	kept := tree.Tree{}
	for name, file := range files {
		base := path.Base(name)
		isRead := configName.MatchString(base) || base == ".terraform.lock.hcl" || base == "modules.json"
		if isRead || file.Mode == tree.Link {
			kept[name] = tree.File{Mode: file.Mode, Data: bytes.Clone(file.Data)}
		}
		if !isRead || file.Mode != tree.Link {
			continue
		}
		target, _ := files.Resolve(name) // a broken link leads to no file
		if linked, exists := files[target]; exists {
			kept[target] = tree.File{Mode: linked.Mode, Data: bytes.Clone(linked.Data)}
		}
	}
	return kept
}

// Words returns each run of letters, digits, _ and - in the files. Whichever block names a type, in whichever syntax, that is among them.
func Words(files tree.Tree) map[string]bool {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	words := map[string]bool{}
	for _, file := range files {
		for word := range bytes.FieldsFuncSeq(file.Data, isSeparator) {
			if !words[string(word)] { // which, unlike adding it, copies nothing
				words[string(word)] = true
			}
		}
	}
	return words
}
