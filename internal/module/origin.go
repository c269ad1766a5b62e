package module

import (
	"slices"
	"strings"
)

// An origin is what an expression's value comes from, through variables, locals and the outputs of child modules.
type origin struct {
	readsWorkspaceName bool     // terraform.workspace
	variables          []string // of the root module
	computed           bool     // it reads what a provider returns, or cannot be read
}

func (c *Config) originOf(start definition) origin {
	var o origin
	seen := map[definition]bool{start: true}
	for queue := []definition{start}; len(queue) > 0; queue = queue[1:] {
		expr := queue[0].parse()
		if expr == nil {
			o.computed = true
			continue
		}
		for _, traversal := range expr.Variables() {
			reference := names(traversal)
			if queue[0].module == "" && variableOf(traversal) != "" {
				o.variables = append(o.variables, reference[1])
			}
			if slices.Equal(reference[1:], []string{"workspace"}) && (reference[0] == "terraform" || reference[0] == "tofu") {
				o.readsWorkspaceName = true
			}
			o.computed = o.computed || isProvided(reference)
			for _, next := range c.define(queue[0].module, reference) {
				if !seen[next] {
					seen[next] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return o
}

// isProvided reports whether a reference is to a resource, a data source or an ephemeral resource.
func isProvided(reference []string) bool {
	return !slices.Contains([]string{"var", "local", "module", "each", "count", "path", "terraform", "tofu"}, reference[0])
}

// Written tells which values follow from the configuration and its variables alone. It implements plan.Written.
type Written struct {
	config  *Config
	answers map[definition]bool
}

// Written returns a Written that remembers its answers, since a resource's instances ask the same.
func (c *Config) Written() Written { return Written{config: c, answers: map[definition]bool{}} }

// Argument reports whether the resource's block sets the value at this path, from nothing that a provider returns.
func (w Written) Argument(address string, path []string) bool {
	parsed, err := ParseAddress(address)
	if err != nil {
		return false
	}
	at := placeOf(parsed)
	block := w.config.module(at.module).blocks[at.block]
	for length := len(path); length > 0; length-- {
		if source, isSet := block[strings.Join(path[:length], ".")]; isSet {
			return w.isWritten(definition{at.module, bindEach(source, block["for_each"])})
		}
	}
	return false
}

// Output is Argument for an output of the root module.
func (w Written) Output(name string) bool {
	return w.isWritten(definition{source: w.config.module("").blocks["output."+name]["value"]})
}

func (w Written) isWritten(d definition) bool {
	if _, asked := w.answers[d]; !asked {
		w.answers[d] = d.source != "" && !w.config.originOf(d).computed
	}
	return w.answers[d]
}
