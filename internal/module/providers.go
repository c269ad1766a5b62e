package module

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/stackyard/stackyard/internal/seal"
)

var providerSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: []string{"name"}}, {Type: "locals"}}}

// ProviderSettings returns the arguments of the root module's provider blocks, by "name" or "name.alias" and then by a path such as
// "assume_role.role_arn". An argument that takes more than variables and locals to compute, or is no single value, is "".
func (r Root) ProviderSettings(tofu bool, s *Schema, variables seal.Values) map[string]map[string]string {
	e := settingsReader{v: validator{schema: s, resolved: variables, values: map[string]cty.Value{}, budget: totalBudget}, locals: map[string]string{}, known: map[string]cty.Value{}}
	sources := map[string]map[string]string{}
	for _, name := range r.configFiles(tofu) {
		file, diagnostics := r.parse(name)
		if diagnostics.HasErrors() {
			continue
		}
		content, _, _ := file.Body.PartialContent(providerSchema)
		for _, block := range content.Blocks {
			arguments := (&reader{source: file.Bytes}).arguments(block.Body)
			if block.Type == "locals" {
				maps.Copy(e.locals, arguments)
				continue
			}
			key := strings.TrimSuffix(block.Labels[0]+"."+e.text(arguments["alias"]), ".")
			if sources[key] == nil {
				sources[key] = map[string]string{}
			}
			maps.Copy(sources[key], arguments)
		}
	}
	for _, arguments := range sources {
		for path, source := range arguments {
			if arguments[path] = e.text(source); e.value(source).IsNull() {
				delete(arguments, path)
			}
		}
	}
	return sources
}

// arguments returns the source of each attribute, in nested blocks too.
func (rd *reader) arguments(body hcl.Body) map[string]string {
	sources := map[string]string{}
	attributes, _ := body.JustAttributes() // it objects to blocks, and returns the attributes all the same
	for name, attribute := range attributes {
		sources[name] = rd.sourceOf(attribute.Expr, "${(", "\n)}")
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			for name, source := range rd.arguments(block.Body) {
				sources[block.Type+"."+name] = source
			}
		}
	}
	return sources
}

type settingsReader struct {
	v      validator
	locals map[string]string    // their source
	known  map[string]cty.Value // by source
}

func (e *settingsReader) text(source string) string {
	value := e.value(source)
	if value.IsKnown() && !value.IsNull() && value.CanIterateElements() && value.LengthInt() == 1 {
		value = value.AsValueSlice()[0]
	}
	if text, err := convert.Convert(value, cty.String); err == nil && text.IsKnown() && !text.IsNull() {
		return text.AsString()
	}
	return ""
}

func (e *settingsReader) value(source string) cty.Value {
	if value, seen := e.known[source]; seen {
		return value
	}
	e.known[source] = cty.DynamicVal // for a local that reads itself
	e.known[source], _ = e.v.evaluate(source, cty.DynamicPseudoType, func(name string) cty.Value {
		if local, declared := e.locals[name]; declared {
			return e.value(local)
		}
		return cty.DynamicVal
	})
	return e.known[source]
}
