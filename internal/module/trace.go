package module

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

var traceSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "data", LabelNames: []string{"type", "name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "locals"},
}}

// Trace takes some arguments of each of some resources, by address, and returns the root module's variables that they depend on.
// It reads the files, since a plan's own account of the configuration leaves out locals.
func (r Root) Trace(tofu bool, arguments map[string][]string) map[string][]string {
	t := tracer{root: r, tofu: tofu, dirs: r.moduleDirs(), blocks: map[string]map[string][]hcl.Body{}, changing: map[place][]string{}}
	places := map[string]place{}
	for address, changing := range arguments {
		if parsed, err := ParseAddress(address); err == nil {
			at := placeOf(parsed)
			places[address], t.changing[at] = at, slices.Compact(slices.Sorted(slices.Values(append(t.changing[at], changing...))))
		}
	}
	sources, known := map[string][]string{}, map[string][]string{}
	for address, at := range places {
		question := fmt.Sprint(at, arguments[address]) // the same for most of a resource's instances
		if _, asked := known[question]; !asked {
			t.seen, t.found = map[argument]bool{}, map[string]bool{}
			t.follow(at, arguments[address]...)
			known[question] = slices.Sorted(maps.Keys(t.found))
		}
		sources[address] = known[question]
	}
	return sources
}

// A place is a block in the configuration.
type place struct {
	module string // as "a.b" for module.a.module.b, and "" for the root
	block  string // its type and labels, as "resource.local_file.page"
}

type argument struct {
	place
	name string // "" for all
}

func placeOf(a Address) place {
	steps := names(a.steps)
	var calls []string
	for ; len(steps) > 2; steps = steps[2:] {
		calls = append(calls, steps[1])
	}
	return place{strings.Join(calls, "."), "resource." + steps[0] + "." + steps[1]}
}

// caller returns the block that calls the place's module.
func (p place) caller() place {
	dot := strings.LastIndex(p.module, ".")
	return place{p.module[:max(dot, 0)], "module." + p.module[dot+1:]}
}

type tracer struct {
	root     Root
	tofu     bool
	dirs     map[string]string                // by module
	blocks   map[string]map[string][]hcl.Body // of the modules read so far
	changing map[place][]string

	seen  map[argument]bool
	found map[string]bool
}

func (t *tracer) follow(at place, arguments ...string) {
	for _, name := range arguments {
		if t.seen[argument{at, name}] {
			continue
		}
		t.seen[argument{at, name}] = true
		for _, reference := range t.references(at, name) {
			t.resolve(at, names(reference))
		}
		if at.module != "" && (name == "count" || name == "for_each") {
			t.follow(at.caller(), name)
		}
	}
}

func (t *tracer) resolve(from place, steps []string) {
	if len(steps) < 2 {
		return
	}
	third := strings.Join(steps[2:min(3, len(steps))], "")
	switch kind, name := steps[0], steps[1]; {
	case kind == "var" && from.module == "":
		t.found[name] = true
	case kind == "var":
		t.follow(from.caller(), name)
	case kind == "local":
		t.follow(place{from.module, "locals"}, name)
	case kind == "each":
		t.follow(from, "for_each")
	case kind == "module":
		t.follow(place{childModule(from.module, name), "output." + third}, "value")
	case kind == "data":
		t.follow(place{from.module, "data." + name + "." + third}, "")
	default:
		// An attribute that the block does not set, such as an id, changes with whatever changes that resource.
		if other := (place{from.module, "resource." + kind + "." + name}); third != "" && t.references(other, third) != nil {
			t.follow(other, third)
		} else {
			t.follow(other, t.changing[other]...)
		}
	}
}

func (t *tracer) references(at place, name string) (all []hcl.Traversal) {
	if t.blocks[at.module] == nil {
		t.blocks[at.module] = Root{Files: t.root.Files, Dir: t.dirs[at.module]}.blocks(t.tofu)
	}
	for _, body := range t.blocks[at.module][at.block] {
		all = append(all, referencesIn(body, name)...)
	}
	return all
}

// blocks returns a module's blocks by type and labels. An override's come beside those that they override.
func (r Root) blocks(tofu bool) map[string][]hcl.Body {
	bodies := map[string][]hcl.Body{}
	for _, name := range r.configFiles(tofu) {
		if file, diagnostics := r.parse(name); !diagnostics.HasErrors() {
			content, _, _ := file.Body.PartialContent(traceSchema)
			for _, block := range content.Blocks {
				key := strings.Join(append([]string{block.Type}, block.Labels...), ".")
				bodies[key] = append(bodies[key], block.Body)
			}
		}
	}
	return bodies
}

// referencesIn returns those in the argument or nested blocks of this name, or for "" in the whole body.
func referencesIn(body hcl.Body, name string) (all []hcl.Traversal) {
	for _, attribute := range attributesOf(body) {
		if name == "" || attribute.Name == name {
			all = append(all, attribute.Expr.Variables()...)
		}
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			if name == "" || block.Type == name || block.Type == "dynamic" && slices.Contains(block.Labels, name) {
				all = append(all, referencesIn(block.Body, "")...)
			}
		}
	}
	return all
}
