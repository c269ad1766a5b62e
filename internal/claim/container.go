package claim

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"
)

// A containment says which resources lie inside a kind of object, and go with it when it is deleted.
type containment struct {
	types, members []string
	container      rule // reads the name from the container
	member         rule // reads the same name from a member
}

//go:embed containers.txt
var containers string

var containments = sync.OnceValue(func() (all []containment) {
	for columns := range rowsOf(containers) {
		c := containment{types: strings.Split(columns[0], ","), members: strings.Split(columns[2], ",")}
		within := strings.Split(columns[4], ",")
		c.container = rule{kind: c.types[0], attributes: parseAttributes(columns[1]), within: within}
		c.member = rule{kind: c.types[0], attributes: parseAttributes(columns[3]), within: within}
		all = append(all, c)
	}
	return all
})

func (c containment) admits(resourceType string) bool {
	if slices.Contains(c.members, resourceType) {
		return true
	}
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, resourceType) // the table's patterns are well formed
		return matched
	}
	return slices.ContainsFunc(c.members, matches) && !slices.Contains(c.types, resourceType)
}

// inside returns the inside of the container with this name, which is an Object of its own: any number of stacks may claim it.
func (c containment) inside(values []string, resource Resource) Object {
	key := c.container.key(append([]string{"inside"}, strings.Join(values, "\x00")))
	return Object{Key: key, Name: c.container.name(values), Where: c.container.place(resource)}
}

// MayLieInside reports whether resources of a type can have a container.
func MayLieInside(resourceType string) bool {
	return slices.ContainsFunc(containments(), func(c containment) bool { return c.admits(resourceType) })
}

func containmentBy(resourceType string) (containment, bool) {
	i := slices.IndexFunc(containments(), func(c containment) bool { return slices.Contains(c.types, resourceType) })
	if i < 0 {
		return containment{}, false
	}
	return containments()[i], true
}

// InsideOf returns the inside of a resource that is a container, or nil.
func InsideOf(r Resource) *Object {
	c, isContainer := containmentBy(r.Type)
	if !isContainer {
		return nil
	}
	values := c.container.values(r.Attributes)
	if values == nil {
		return nil
	}
	return new(c.inside(values, r))
}

// ContainersOf returns the insides that a resource lies in.
func ContainersOf(r Resource) (insides []Object) {
	own := InsideOf(r)
	for _, c := range containments() {
		if !c.admits(r.Type) {
			continue
		}
		for values := c.member.values(r.Attributes); values != nil; values = c.parentOf(values) {
			if inside := c.inside(values, r); own == nil || inside.Key != own.Key {
				insides = append(insides, inside)
			}
		}
	}
	return insides
}

// parentOf returns the name of the container one step up a path, or nil.
func (c containment) parentOf(values []string) []string {
	last := len(values) - 1
	if c.member.attributes[last].spelling != "path" || !strings.Contains(values[last], "/") {
		return nil
	}
	return append(slices.Clone(values[:last]), path.Dir(values[last]))
}
