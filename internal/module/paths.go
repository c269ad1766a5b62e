package module

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/stackyard/stackyard/internal/fault"
)

// pathArguments are those that take a path in common providers and provisioners.
var pathArguments = []string{"source_dir", "source_file", "filename", "output_path", "working_dir", "chart", "script"}

// checkPaths finds the paths that lead out of the published files. What lies there would be missing, which fileset and fileexists take in silence.
func (c *Config) checkPaths() (faults fault.Fields) {
	isSearched := map[string]bool{}
	for _, module := range slices.Sorted(maps.Keys(c.dirs)) {
		dir := c.dirs[module]
		if isSearched[dir] {
			continue
		}
		isSearched[dir] = true
		folder := Root{Files: c.root.Files, Dir: dir}
		finder := &pathFinder{config: c, module: module, faults: &faults, followed: map[definition]string{}}
		for _, name := range folder.configFiles(c.tofu) {
			file, diagnostics := folder.parse(name)
			if diagnostics.HasErrors() {
				continue
			}
			if body, isNative := file.Body.(*hclsyntax.Body); isNative {
				finder.search(body)
			} else {
				finder.searchJSON(file.Bytes, path.Join(dir, name))
			}
		}
	}
	return faults
}

// A pathFinder looks through the files of one module.
type pathFinder struct {
	config   *Config
	module   string
	faults   *fault.Fields
	followed map[definition]string // the beginnings of locals and defaults
}

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func (f *pathFinder) searchJSON(source []byte, filename string) {
	line, counted := 1, 0
	for _, at := range jsonString.FindAllIndex(source, -1) {
		line += bytes.Count(source[counted:at[0]], []byte("\n"))
		counted = at[0]
		var text string
		if json.Unmarshal(source[at[0]:at[1]], &text) != nil || !strings.Contains(text, "..") || checkNative([]byte(text), "") != nil {
			continue
		}
		template, diagnostics := hclsyntax.ParseTemplate([]byte(text), filename, hcl.Pos{Line: line, Column: 1})
		if !diagnostics.HasErrors() {
			f.search(template)
		}
	}
}

func (f *pathFinder) search(within hclsyntax.Node) {
	_ = hclsyntax.VisitAll(within, func(node hclsyntax.Node) hcl.Diagnostics { // it returns what this does
		written := f.pathOf(node)
		if !strings.Contains(written, "..") {
			return nil
		}
		root := f.config.root.Dir
		place := strings.NewReplacer("${path.module}", f.config.dirs[f.module], "${path.root}", root, "${path.cwd}", root).Replace(written)
		if !strings.HasPrefix(written, "${") {
			place = root + "/" + place
		}
		at := position(new(node.Range()))
		isNoted := slices.ContainsFunc(*f.faults, func(noted fault.Field) bool { return noted.Path == at })
		if strings.HasPrefix(path.Clean(place)+"/", "../") && !isNoted && len(*f.faults) < 100 {
			f.faults.Add(at, "the path %.200q leads out of what is published; publish a folder that holds it too, "+
				"and name the root module's with --subdir", written)
		}
		return nil
	})
}

// pathOf returns the known beginning of the path that a node stands for, or "" if it is not known to be one.
func (f *pathFinder) pathOf(node hclsyntax.Node) string {
	switch n := node.(type) {
	case *hclsyntax.Attribute:
		if slices.Contains(pathArguments, n.Name) {
			return f.beginningOf(n.Expr)
		}
	case *hclsyntax.Body:
		if command := n.Attributes["command"]; command != nil && n.Attributes["working_dir"] == nil {
			return scriptOf(f.beginningOf(command.Expr))
		}
	case *hclsyntax.FunctionCallExpr:
		if n.Name == "fileset" && len(n.Args) == 2 {
			return f.joinBeginnings(n.Args, "/")
		}
		if len(n.Args) > 0 && (strings.HasPrefix(n.Name, "file") || n.Name == "templatefile" || n.Name == "abspath") {
			return f.beginningOf(n.Args[0])
		}
	}
	if expr, isExpression := node.(hclsyntax.Expression); isExpression {
		if beginning := f.beginningOf(expr); strings.HasPrefix(beginning, "${path.") {
			return beginning
		}
	}
	return ""
}

// unknownPart stands for a part of a path that only a run can tell, and ends it.
const unknownPart = "…"

// beginningOf writes an expression out as a template, as far as it is made of text and of path.module and its like.
func (f *pathFinder) beginningOf(expr hclsyntax.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return constantText(e)
	case *hclsyntax.ScopeTraversalExpr:
		steps := names(e.Traversal)
		if len(steps) == 2 && steps[0] == "path" {
			return "${path." + steps[1] + "}"
		}
		return f.follow(steps)
	case *hclsyntax.ParenthesesExpr:
		return f.beginningOf(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return f.beginningOf(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return f.joinBeginnings(e.Parts, "")
	case *hclsyntax.FunctionCallExpr:
		return f.beginningOfCall(e)
	}
	return unknownPart
}

func (f *pathFinder) beginningOfCall(call *hclsyntax.FunctionCallExpr) string {
	if call.Name == "abspath" && len(call.Args) == 1 {
		return f.beginningOf(call.Args[0])
	}
	if call.Name == "dirname" && len(call.Args) == 1 {
		return f.beginningOf(call.Args[0]) + "/.."
	}
	if len(call.Args) < 2 {
		return unknownPart
	}
	if list, isList := call.Args[1].(*hclsyntax.TupleConsExpr); isList && call.Name == "join" {
		return f.joinBeginnings(list.Exprs, f.beginningOf(call.Args[0]))
	}
	if call.Name != "format" {
		return unknownPart
	}
	if rest, isFirst := strings.CutPrefix(f.beginningOf(call.Args[0]), "%s"); isFirst {
		return f.beginningOf(call.Args[1]) + rest
	}
	return unknownPart
}

func (f *pathFinder) joinBeginnings(parts []hclsyntax.Expression, separator string) string {
	var texts []string
	for _, part := range parts {
		text := f.beginningOf(part)
		texts = append(texts, text)
		if strings.Contains(text, unknownPart) {
			break
		}
	}
	return strings.Join(texts, separator)
}

// follow returns the beginning of a local, or of the default of a root module's variable.
func (f *pathFinder) follow(reference []string) string {
	const maxPath = 1000
	if len(reference) != 2 {
		return unknownPart
	}
	declared := f.config.module(f.module)
	d := definition{module: f.module}
	if reference[0] == "local" {
		d.source = declared.locals[reference[1]]
	} else if reference[0] == "var" && f.module == "" {
		d.source = declared.blocks["variable."+reference[1]]["default"]
	}
	if beginning, isFollowed := f.followed[d]; isFollowed {
		return beginning
	}
	f.followed[d] = unknownPart // which ends a circle
	if expr := d.parse(); d.source != "" && expr != nil {
		if beginning := f.beginningOf(expr); beginning != "" && len(beginning) < maxPath {
			f.followed[d] = beginning
		}
	}
	return f.followed[d]
}

var scriptCall = regexp.MustCompile(`^\s*(?:(?:ba)?sh |python3? )?((?:\.\./)[^\s;&|]+)`)

// scriptOf returns the path above that a command begins by running, or "".
func scriptOf(command string) string {
	if parts := scriptCall.FindStringSubmatch(command); parts != nil {
		return parts[1]
	}
	return ""
}
