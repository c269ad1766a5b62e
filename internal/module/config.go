package module

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A Config is a prepared module with its children, read as far as questions about it need.
// It reads the files, since a plan's own account of the configuration leaves out locals and functions.
type Config struct {
	root    Root
	tofu    bool
	dirs    map[string]string // by module: "a.b" for module.a.module.b, and "" for the root
	modules map[string]*declarations
}

// Config returns the configuration as Terraform, or OpenTofu, would load it.
func (r Root) Config(tofu bool) *Config {
	return &Config{root: r, tofu: tofu, dirs: r.moduleDirs(), modules: map[string]*declarations{}}
}

// arguments has the source of each argument of a block, as an HCL template, by a path such as "assume_role.role_arn".
type arguments map[string]string

// declarations are the blocks of one module, with overrides merged in.
type declarations struct {
	locals    arguments
	blocks    map[string]arguments // by type and labels, as "module.vpc" or "resource.local_file.page"
	providers map[string]arguments // by "name" or "name.alias"
}

var declarationSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "action", LabelNames: []string{"type", "name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "provider", LabelNames: []string{"name"}},
	{Type: "locals"},
}}

func (c *Config) module(name string) *declarations {
	if c.modules[name] != nil {
		return c.modules[name]
	}
	d := &declarations{locals: arguments{}, blocks: map[string]arguments{}, providers: map[string]arguments{}}
	c.modules[name] = d
	folder := Root{Files: c.root.Files, Dir: c.dirs[name]}
	for _, filename := range folder.configFiles(c.tofu) {
		file, diagnostics := folder.parse(filename)
		if diagnostics.HasErrors() {
			continue // the engine reports it
		}
		content, _, _ := file.Body.PartialContent(declarationSchema)
		for _, block := range content.Blocks {
			d.add(block, &reader{source: file.Bytes})
		}
	}
	return d
}

func (d *declarations) add(block *hcl.Block, rd *reader) {
	switch block.Type {
	case "locals":
		maps.Copy(d.locals, rd.attributes(block.Body))
	case "provider":
		key := strings.TrimSuffix(block.Labels[0]+"."+aliasOf(block.Body), ".")
		mergeInto(d.providers, key, rd.nestedArguments(block.Body))
	case "resource", "action":
		mergeInto(d.blocks, block.Type+"."+strings.Join(block.Labels, "."), rd.nestedArguments(block.Body))
	default:
		mergeInto(d.blocks, block.Type+"."+block.Labels[0], rd.attributes(block.Body))
	}
}

func mergeInto(blocks map[string]arguments, key string, more arguments) {
	if blocks[key] == nil {
		blocks[key] = arguments{}
	}
	maps.Copy(blocks[key], more)
}

func attributesOf(body hcl.Body) hcl.Attributes {
	attributes, _ := body.JustAttributes() // it objects to blocks, and returns the attributes all the same
	return attributes
}

func aliasOf(body hcl.Body) string {
	if alias := attributesOf(body)["alias"]; alias != nil {
		return constantText(alias.Expr)
	}
	return ""
}

// constantText returns "" for anything but a constant string.
func constantText(expr hcl.Expression) string {
	if _, isKey := expr.(*hclsyntax.ObjectConsKeyExpr); !isKey && len(expr.Variables()) > 0 {
		return ""
	}
	value, diagnostics := expr.Value(nil)
	if diagnostics.HasErrors() || !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return ""
	}
	return value.AsString()
}

// An expression of a native file is kept between these, which makes it a template, as a string in a JSON file is.
const openTemplate, closeTemplate = "${(", "\n)}"

func inlineTemplate(source string) string {
	return "(" + strings.TrimSuffix(strings.TrimPrefix(source, openTemplate), closeTemplate) + "\n)"
}

// attributes returns the top-level arguments of a block.
func (rd *reader) attributes(body hcl.Body) arguments {
	sources := arguments{}
	for name, attribute := range attributesOf(body) {
		sources[name] = rd.sourceOf(attribute.Expr, openTemplate, closeTemplate)
	}
	return sources
}

// nestedArguments also leads into nested blocks, and into objects that are written out.
// The argument of a repeated or dynamic block is a list.
func (rd *reader) nestedArguments(body hcl.Body) arguments {
	sources := arguments{}
	for name, attribute := range attributesOf(body) {
		rd.addArgument(sources, name, attribute.Expr)
	}
	native, isNative := body.(*hclsyntax.Body)
	if !isNative {
		return sources
	}
	repeated := map[string][]string{}
	for _, block := range native.Blocks {
		for path, source := range rd.blockArguments(block) {
			repeated[path] = append(repeated[path], inlineTemplate(source))
		}
	}
	for path, list := range repeated {
		source := list[0]
		if len(list) > 1 {
			source = "[" + strings.Join(list, ", ") + "]"
		}
		sources[path] = openTemplate + source + closeTemplate
	}
	return sources
}

func (rd *reader) addArgument(sources arguments, path string, expr hcl.Expression) {
	pairs, diagnostics := hcl.ExprMap(expr)
	isWrittenOut := !diagnostics.HasErrors()
	for _, pair := range pairs {
		isWrittenOut = isWrittenOut && constantText(pair.Key) != ""
	}
	if !isWrittenOut {
		sources[path] = rd.sourceOf(expr, openTemplate, closeTemplate)
		return
	}
	for _, pair := range pairs {
		rd.addArgument(sources, path+"."+constantText(pair.Key), pair.Value)
	}
}

func (rd *reader) blockArguments(block *hclsyntax.Block) arguments {
	sources := arguments{}
	if block.Type != "dynamic" || len(block.Labels) != 1 {
		for path, source := range rd.nestedArguments(block.Body) {
			sources[block.Type+"."+path] = source
		}
		return sources
	}
	iterator := block.Labels[0]
	if named := block.Body.Attributes["iterator"]; named != nil {
		iterator = hcl.ExprAsKeyword(named.Expr)
	}
	collection := inlineTemplate(rd.attributes(block.Body)["for_each"])
	for _, content := range block.Body.Blocks {
		for path, source := range rd.nestedArguments(content.Body) {
			loop := fmt.Sprintf("[for %s in [for k, v in %s : {key = k, value = v}] : %s]", iterator, collection, inlineTemplate(source))
			sources[block.Labels[0]+"."+path] = openTemplate + loop + closeTemplate
		}
	}
	return sources
}

// A definition is an expression, with the module that it is evaluated in.
type definition struct {
	module string
	source string
}

// parse returns nil for a source that is too large or too deep to be read safely.
func (d definition) parse() hclsyntax.Expression {
	if len(d.source) > maxValue || checkNative([]byte(d.source), "") != nil {
		return nil
	}
	expr, diagnostics := hclsyntax.ParseTemplate([]byte(d.source), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil
	}
	return expr
}

func childModule(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

// moduleAddress turns "a.b" into "module.a.module.b".
func moduleAddress(module string) string {
	if module == "" {
		return ""
	}
	return "module." + strings.ReplaceAll(module, ".", ".module.")
}

// define returns what a reference to a local, a child's variable or a child's output stands for.
// It returns nothing for a variable of the root module, and for what providers return.
func (c *Config) define(module string, reference []string) []definition {
	if len(reference) < 2 {
		return nil
	}
	kind, name := reference[0], reference[1]
	switch {
	case kind == "local":
		return []definition{{module, c.module(module).locals[name]}}
	case kind == "var" && module != "":
		caller := place{module: module}.caller()
		call := c.module(caller.module).blocks[caller.block]
		if call[name] == "" {
			return []definition{{module, c.module(module).blocks["variable."+name]["default"]}}
		}
		return []definition{{caller.module, bindEach(call[name], call["for_each"])}}
	case kind == "module":
		return c.outputsOf(childModule(module, name), reference[2:])
	default:
		return nil
	}
}

// outputsOf returns the output that the rest of a reference names, or all of them if it names none.
func (c *Config) outputsOf(module string, rest []string) (outputs []definition) {
	blocks := c.module(module).blocks
	if len(rest) > 0 && blocks["output."+rest[0]] != nil {
		return []definition{{module, blocks["output."+rest[0]]["value"]}}
	}
	for _, key := range slices.Sorted(maps.Keys(blocks)) {
		if strings.HasPrefix(key, "output.") {
			outputs = append(outputs, definition{module, blocks[key]["value"]})
		}
	}
	return outputs
}

// bindEach makes an argument that reads each.key or each.value depend on its block's for_each. Its value is then unknown.
func bindEach(source, forEach string) string {
	if forEach == "" || !strings.Contains(source, "each.") {
		return source
	}
	return source + forEach
}
