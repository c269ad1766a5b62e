package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/seal"
)

// An expression is one in the manifest that is evaluated for each stack.
type expression struct {
	owner   string // such as input.size, component.folder or output.url
	setting *hcl.Attribute
	source  string
}

func (rd *reader) readExpression(owner string, setting *hcl.Attribute) string {
	source := rd.sourceOf(setting.Expr, openTemplate, closeTemplate)
	rd.expressions = append(rd.expressions, expression{owner, setting, source})
	return source
}

// checkExpressions refuses references that lead nowhere or in a circle, and puts the components in order.
func (rd *reader) checkExpressions() {
	reads := map[string][]string{}
	for _, e := range rd.expressions {
		for _, reference := range e.setting.Expr.Variables() {
			if target := rd.checkReference(e, names(reference)); target != "" {
				reads[e.owner] = append(reads[e.owner], target)
			}
		}
	}
	for _, e := range rd.expressions {
		if rd.faults != nil {
			return
		}
		var after []string
		for _, target := range reachable(reads, e.owner) {
			if target == e.owner {
				rd.faults.Add(position(&e.setting.Range), "%s depends on itself, which is a cycle: it reads %s", e.owner, strings.Join(reads[e.owner], ", "))
			} else if name, ok := strings.CutPrefix(target, "component."); ok {
				after = append(after, name)
			}
		}
		switch kind, name, _ := strings.Cut(e.owner, "."); kind {
		case "component":
			rd.schema.component(name).After = after
		case "input":
			rd.schema.Input(name).Wired = after != nil
		}
	}
	// Whatever a component reads has fewer before it.
	slices.SortStableFunc(rd.schema.Components, func(a, b Component) int { return len(a.After) - len(b.After) })
	if rd.faults == nil {
		rd.tryExpressions()
	}
}

// checkReference returns the input or component that a reference names, if it does.
func (rd *reader) checkReference(e expression, steps []string) string {
	at, kind, name := position(&e.setting.Range), steps[0], strings.Join(steps[1:min(2, len(steps))], "")
	owner := rd.schema.component(strings.TrimPrefix(e.owner, "component."))
	switch c := rd.schema.component(name); {
	case kind == "dependency":
		rd.checkDependencyReference(at, steps)
	case e.setting.Name == "options":
		rd.faults.Add(at, "options are written out, or read a dependency; they cannot read %s", kind)
	case kind == "each" && (e.setting.Name != "inputs" || owner.ForEach == ""):
		rd.faults.Add(at, "each is only for the inputs of a component that has for_each")
	case kind == "input" && rd.schema.Input(name) == nil, kind == "component" && c == nil:
		rd.faults.Add(at, "there is no %s %q", kind, name)
	case kind == "component" && c.ForEach == "" && len(steps) > 2:
		c.Reads = append(c.Reads, steps[2])
		return kind + "." + name
	case kind == "input", kind == "component":
		return kind + "." + name
	}
	return ""
}

func reachable(edges map[string][]string, from string) []string {
	seen := map[string]bool{}
	for next := slices.Clone(edges[from]); len(next) > 0; next = next[1:] {
		if !seen[next[0]] {
			seen[next[0]], next = true, append(next, edges[next[0]]...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// tryExpressions evaluates each as far as it can be without a stack.
func (rd *reader) tryExpressions() {
	sc := rd.schema.blankScope()
	for _, e := range rd.expressions {
		value, err := sc.evaluate(e.source, cty.DynamicVal)
		switch kind, name, _ := strings.Cut(e.owner, "."); {
		case err != nil:
		case kind == "component":
			_, _, err = sc.Expand(*rd.schema.component(name))
		case kind == "input":
			var fixed seal.Value
			if fixed, err = sealed(value); fixed.JSON != nil {
				rd.checkAt(e.setting, *rd.schema.Input(name), fixed.JSON)
			}
		}
		if err != nil {
			rd.faults.Add(position(&e.setting.Range), "%v", err)
		}
	}
}
