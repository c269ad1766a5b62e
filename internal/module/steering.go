package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// These stand among a version's address inputs for the parts of an order that a manifest or a module can read.
const (
	StackName          = "stack.name"
	StackExternalRef   = "stack.external_ref"
	StackLabels        = "stack.labels"
	TerraformWorkspace = "terraform.workspace"
)

// DependencyOutput returns what stands among a version's address inputs for an output of a dependency.
func DependencyOutput(dependency, output string) string {
	return "dependency." + dependency + "." + output
}

// AddressInputs returns the inputs whose value decides where a provider connects to, and so where its credentials go.
// It follows variables, locals, child modules, the manifest's fixed values and the inputs of components.
// An input with options is not among them, since its publisher has chosen each value.
//
// IsAddress tells by an argument's path whether it is a provider's address. OfComponents has the result for each component, by name.
func (c *Config) AddressInputs(s *Schema, isAddress func(path string) bool, ofComponents map[string][]string) []string {
	var reached []string
	for module := range c.dirs {
		for _, block := range c.module(module).providers {
			for path, source := range block {
				if !isAddress(path) {
					continue
				}
				origin := c.originOf(definition{module, bindEach(source, block["for_each"])})
				reached = append(reached, origin.variables...)
				if origin.readsWorkspaceName {
					reached = append(reached, TerraformWorkspace)
				}
			}
		}
	}
	for _, component := range s.Components {
		for _, name := range ofComponents[component.Name] {
			reached = append(reached, component.sourcesOf(name)...)
		}
	}

	free, seen := map[string]bool{}, map[string]bool{}
	for ; len(reached) > 0; reached = reached[1:] {
		name := reached[0]
		in := s.Input(name)
		switch {
		case seen[name]:
		case in != nil && in.Fixed != "":
			reached = append(reached, manifestReads(definition{source: in.Fixed}.parse())...)
		case in != nil && in.OptionsFrom != "":
			reached = append(reached, manifestReads(definition{source: in.OptionsFrom}.parse())...)
		case name == StackName && s.StackName != "":
			free[name] = true
			reached = append(reached, manifestReads(definition{source: s.StackName}.parse())...)
		case in == nil || in.Options == nil:
			free[name] = true
		}
		seen[name] = true
	}
	return slices.Sorted(maps.Keys(free))
}

// sourcesOf returns what one of the component's inputs, or its name, is computed from.
func (c Component) sourcesOf(name string) []string {
	if steps := strings.Split(name, "."); steps[0] == "dependency" && len(steps) == 3 {
		return []string{DependencyOutput(c.Passes(steps[1]), steps[2])}
	}
	keys := manifestReads(definition{source: c.ForEach}.parse())
	switch name {
	case StackName:
		return append(keys, StackName)
	case StackLabels:
		return []string{StackLabels}
	case StackExternalRef, TerraformWorkspace:
		return nil // no order chooses a component's
	}
	expr := inputExpression(definition{source: c.Inputs}.parse(), name)
	if expr == nil {
		return nil
	}
	sources := manifestReads(expr)
	if slices.ContainsFunc(expr.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "each" }) {
		sources = append(sources, keys...)
	}
	return sources
}

// inputExpression returns the part of a component's inputs that gives one of them: all of it, unless the object is written out.
func inputExpression(inputs hclsyntax.Expression, name string) hclsyntax.Expression {
	switch expr := inputs.(type) {
	case *hclsyntax.TemplateWrapExpr:
		return inputExpression(expr.Wrapped, name)
	case *hclsyntax.ParenthesesExpr:
		return inputExpression(expr.Expression, name)
	case *hclsyntax.ObjectConsExpr:
		var found hclsyntax.Expression
		for _, item := range expr.Items {
			switch constantText(item.KeyExpr) {
			case "":
				return inputs
			case name:
				found = item.ValueExpr
			}
		}
		return found
	default:
		return inputs
	}
}

// manifestReads returns the inputs, and the parts of the order, that an expression of the manifest reads.
func manifestReads(expr hclsyntax.Expression) (read []string) {
	if expr == nil {
		return nil
	}
	for _, traversal := range expr.Variables() {
		reference := names(traversal)
		whole := strings.Join(reference, ".")
		switch {
		case reference[0] == "input" && len(reference) > 1:
			read = append(read, reference[1])
		case reference[0] == "dependency" && len(reference) > 2:
			read = append(read, DependencyOutput(reference[1], reference[2]))
		case whole == StackName, whole == StackExternalRef:
			read = append(read, whole)
		case strings.HasPrefix(whole, StackLabels):
			read = append(read, StackLabels)
		case whole == "stack":
			read = append(read, StackName, StackExternalRef, StackLabels)
		}
	}
	return read
}
