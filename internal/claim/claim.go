// Package claim tells which real object a resource stands for, so that no two stacks own one. It does no I/O.
package claim

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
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

// A rule says what names the objects of a resource type.
type rule struct {
	kind       string
	attributes []string // each perhaps with =DEFAULT
	within     []string // nil for wherever its provider's settings say
}

//go:embed types.txt
var types string

var builtIn = sync.OnceValue(func() map[string]rule {
	rules := map[string]rule{}
	for line := range strings.Lines(types) {
		if columns := strings.Fields(line); len(columns) > 0 && !strings.HasPrefix(line, "#") {
			names := strings.Split(columns[0], ",")
			for _, name := range names {
				rules[name] = rule{kind: names[0], attributes: strings.Split(columns[1], ","), within: strings.Split(columns[2], ",")}
			}
		}
	}
	return rules
})

// Identities are a manifest's identifying attributes, by resource type. They beat the built-in ones.
type Identities map[string][]string

func (ids Identities) rule(resourceType string) (rule, bool) {
	if attributes, given := ids[resourceType]; given {
		return rule{kind: resourceType, attributes: attributes, within: builtIn()[resourceType].within}, true
	}
	r, known := builtIn()[resourceType]
	return r, known
}

// Knows reports whether a type's objects can be told apart.
func (ids Identities) Knows(resourceType string) bool {
	_, known := ids.rule(resourceType)
	return known
}

// Identify returns the object that a resource's attributes name, or nil. Provider is where its provider's settings point.
func (ids Identities) Identify(resourceType string, attributes any, provider Place) *Object {
	r, known := ids.rule(resourceType)
	if !known {
		return nil
	}
	var values, parts []string
	for _, attribute := range r.attributes {
		name, fallback, optional := strings.Cut(attribute, "=")
		value := cmp.Or(text(lookUp(attributes, name)), fallback)
		if r.kind == "local_file" && name == "filename" {
			if value = path.Clean(value); !path.IsAbs(value) {
				return nil // it lies in the run's own folder
			}
		}
		if value == "" && !optional {
			return nil
		}
		values, parts = append(values, strconv.Quote(value)), append(parts, name+"="+strconv.Quote(value))
	}
	key := r.kind + " " + strings.Join(slices.Sorted(slices.Values(parts)), " ")
	if strings.HasPrefix(r.kind, "azurerm_") { // Azure's names do not differ by case
		key = strings.ToLower(key)
	}
	return &Object{Key: digest(key), Name: r.kind + " " + strings.Join(values, " "), Where: r.place(attributes, provider)}
}

func (r rule) place(attributes any, provider Place) Place {
	if r.within == nil {
		return provider
	}
	where := Place{}
	for _, what := range r.within {
		if own := text(lookUp(attributes, what)); own != "" {
			where[what] = placeDigest(own)
		} else if provider[what] != "" {
			where[what] = provider[what]
		}
	}
	return where
}

// lookUp follows a path such as metadata.0.name. In a tree of marks, it stops at a true.
func lookUp(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(v) {
				return nil
			}
			value = v[i]
		case bool:
			return v
		default:
			return nil
		}
	}
	return value
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case map[string]any:
		if len(v) == 2 && v["type"] != nil && v["value"] != nil { // how a state, unlike a plan, holds an attribute of any type
			return text(v["value"])
		}
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return string(encoded)
}
