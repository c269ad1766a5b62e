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
	for _, dir := range slices.Compact(slices.Sorted(maps.Values(c.dirs))) {
		folder := Root{Files: c.root.Files, Dir: dir}
		finder := pathFinder{module: dir, root: c.root.Dir, faults: &faults}
		for _, name := range folder.configFiles(c.tofu) {
			file, diagnostics := folder.parse(name)
			if diagnostics.HasErrors() || !bytes.Contains(file.Bytes, []byte("..")) {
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
	module, root string // their folders
	faults       *fault.Fields
}

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func (f pathFinder) searchJSON(source []byte, filename string) {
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

func (f pathFinder) search(within hclsyntax.Node) {
	_ = hclsyntax.VisitAll(within, func(node hclsyntax.Node) hcl.Diagnostics { // it returns what this does
		written := pathOf(node)
		place := strings.NewReplacer("${path.module}", f.module, "${path.root}", f.root, "${path.cwd}", f.root).Replace(written)
		if !strings.HasPrefix(written, "${") {
			place = f.root + "/" + place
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
func pathOf(node hclsyntax.Node) string {
	switch n := node.(type) {
	case *hclsyntax.Attribute:
		if slices.Contains(pathArguments, n.Name) {
			return beginningOf(n.Expr)
		}
	case *hclsyntax.FunctionCallExpr:
		if n.Name == "fileset" && len(n.Args) == 2 {
			return joinBeginnings(n.Args, "/")
		}
		if len(n.Args) > 0 && (strings.HasPrefix(n.Name, "file") || n.Name == "templatefile" || n.Name == "abspath") {
			return beginningOf(n.Args[0])
		}
	}
	if expr, isExpression := node.(hclsyntax.Expression); isExpression && strings.HasPrefix(beginningOf(expr), "${path.") {
		return beginningOf(expr)
	}
	return ""
}

// unknownPart stands for a part of a path that only a run can tell, and ends it.
const unknownPart = "…"

// beginningOf writes an expression out as a template, as far as it is made of text and of path.module and its like.
func beginningOf(expr hclsyntax.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return constantText(e)
	case *hclsyntax.ScopeTraversalExpr:
		if steps := names(e.Traversal); len(steps) == 2 && steps[0] == "path" {
			return "${path." + steps[1] + "}"
		}
	case *hclsyntax.TemplateWrapExpr:
		return beginningOf(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return joinBeginnings(e.Parts, "")
	case *hclsyntax.FunctionCallExpr:
		return beginningOfCall(e)
	}
	return unknownPart
}

func beginningOfCall(call *hclsyntax.FunctionCallExpr) string {
	if call.Name == "abspath" && len(call.Args) == 1 {
		return beginningOf(call.Args[0])
	}
	if len(call.Args) < 2 {
		return unknownPart
	}
	if list, isList := call.Args[1].(*hclsyntax.TupleConsExpr); isList && call.Name == "join" {
		return joinBeginnings(list.Exprs, beginningOf(call.Args[0]))
	}
	if call.Name != "format" {
		return unknownPart
	}
	if rest, isFirst := strings.CutPrefix(beginningOf(call.Args[0]), "%s"); isFirst {
		return beginningOf(call.Args[1]) + rest
	}
	return unknownPart
}

func joinBeginnings(parts []hclsyntax.Expression, separator string) string {
	var texts []string
	for _, part := range parts {
		text := beginningOf(part)
		texts = append(texts, text)
		if strings.HasSuffix(text, unknownPart) {
			break
		}
	}
	return strings.Join(texts, separator)
}
