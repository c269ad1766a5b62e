// Package claim tells which real object a resource stands for, so that no two stacks own one. It does no I/O.
package claim

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// An Object is something real. Two may be the same if they have the same Key: see MayBe.
type Object struct {
	Key   string `json:"key"`  // a digest of its kind and name
	Name  string `json:"name"` // for people; it may hold a secret
	Where Place  `json:"where"`
}

// A Place has a digest for each thing that is known of where an object is, such as its host or region.
type Place map[string]string

// MayBe reports whether two objects are one, unless something that is not known sets them apart.
func (o Object) MayBe(other Object) bool {
	for what, here := range o.Where {
		if there, known := other.Where[what]; known && here != there {
			return false
		}
	}
	return o.Key == other.Key
}

// ID is the same for two objects only if all that is known of them is.
func (o Object) ID() string { return digest(fmt.Sprint(o.Key, o.Where)) }

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// Identities are a manifest's identifying attributes, by resource type. They beat the built-in ones.
type Identities map[string][]string

func (ids Identities) rule(resourceType string) (rule, bool) {
	known, isKnown := builtIn()[resourceType]
	paths, isGiven := ids[resourceType]
	if !isGiven {
		return known, isKnown
	}
	given := rule{kind: resourceType, within: known.within}
	for _, text := range paths {
		a := attribute{}
		a.path, a.fallback, a.optional = strings.Cut(text, "=")
		if i := slices.IndexFunc(known.attributes, func(b attribute) bool { return b.path == a.path }); i >= 0 {
			a.spelling = known.attributes[i].spelling
		}
		given.attributes = append(given.attributes, a)
	}
	return given, true
}

// Knows reports whether a type's objects can be told apart.
func (ids Identities) Knows(resourceType string) bool {
	_, known := ids.rule(resourceType)
	return known
}

// A Resource is what a plan or a state says of one object.
type Resource struct {
	Type       string
	Attributes any   // as JSON decodes them
	Identity   any   // the same, if the provider gives one
	Provider   Place // where its provider's settings point
}

// Identify returns the object that a resource's attributes name, or nil.
func (ids Identities) Identify(r Resource) *Object {
	rule, known := ids.rule(r.Type)
	if !known {
		return nil
	}
	return rule.object(r)
}

// Alias returns the object under its other name, if it has one that differs: a DNS record's full name, beside one within its zone.
func (ids Identities) Alias(r Resource) *Object {
	original, known := ids.rule(r.Type)
	if !known {
		return nil
	}
	aliased := original
	aliased.useAliases = true
	object, alias := original.object(r), aliased.object(r)
	if object == nil || alias == nil || alias.Key == object.Key {
		return nil
	}
	return alias
}
