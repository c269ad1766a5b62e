package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// Unknown stands in for a value that only the apply will tell.
const Unknown = "(known after apply)"

// A marked is a part of a resource's value with the matching parts of the engine's marks.
// A mark is true, or has the value's shape with true at the marked places.
type marked struct {
	value, sensitive, unknown any
}

func sides(change *tfjson.Change) (before, after marked) {
	return marked{value: change.Before, sensitive: change.BeforeSensitive},
		marked{value: change.After, sensitive: change.AfterSensitive, unknown: change.AfterUnknown}
}

func attributesOf(change *tfjson.Change, mask seal.Mask) []Attribute {
	before, after := sides(change)
	names := append(before.keys(), after.keys()...)
	slices.Sort(names)

	var attributes []Attribute
	for _, name := range slices.Compact(names) {
		was, will := before.key(name), after.key(name)
		if was.value == nil && will.value == nil && !anyMarked(will.unknown) {
			continue
		}
		attribute := compare(name, was, will, mask)
		attribute.ForcesReplacement = slices.ContainsFunc(change.ReplacePaths, func(path any) bool { return index(path, 0) == name })
		attributes = append(attributes, attribute)
	}
	return attributes
}

func compare(name string, was, will marked, mask seal.Mask) Attribute {
	a := Attribute{Name: name, Before: encode(was.shown(mask)), After: encode(will.shown(mask)), Unknown: anyMarked(will.unknown)}
	a.Changed = a.Unknown || !reflect.DeepEqual(was.value, will.value)
	a.Sensitive = bytes.Contains(a.Before, []byte(seal.Hidden)) || bytes.Contains(a.After, []byte(seal.Hidden))
	return a
}

// shown returns the value as a reviewer may see it.
func (m marked) shown(mask seal.Mask) any {
	switch {
	case m.unknown == true:
		return Unknown
	case m.sensitive == true && m.value != nil:
		return seal.Hidden
	}
	switch v := m.value.(type) {
	case string:
		return mask.Apply(v)
	case json.Number:
		if masked := mask.Apply(v.String()); masked != v.String() {
			return masked
		}
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = m.index(i).shown(mask)
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for _, name := range m.keys() {
			object[mask.Apply(name)] = m.key(name).shown(mask)
		}
		return object
	}
	return m.value
}

// keys includes the attributes that are unknown, which the value leaves out.
func (m marked) keys() []string {
	values, _ := m.value.(map[string]any)
	unknowns, _ := m.unknown.(map[string]any)
	return slices.AppendSeq(slices.Collect(maps.Keys(values)), maps.Keys(unknowns))
}

func (m marked) key(name string) marked {
	return marked{key(m.value, name), key(m.sensitive, name), key(m.unknown, name)}
}

func (m marked) index(i int) marked {
	return marked{index(m.value, i), index(m.sensitive, i), index(m.unknown, i)}
}

func key(v any, name string) any {
	if object, ok := v.(map[string]any); ok {
		return object[name]
	}
	return inherited(v)
}

func index(v any, i int) any {
	if list, ok := v.([]any); ok && i < len(list) {
		return list[i]
	}
	return inherited(v)
}

// inherited passes a mark on the whole down to its parts.
func inherited(v any) any {
	if v == true {
		return true
	}
	return nil
}

func anyMarked(marks any) bool {
	switch v := marks.(type) {
	case []any:
		return slices.ContainsFunc(v, anyMarked)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), anyMarked)
	}
	return marks == true
}

func encode(v any) json.RawMessage {
	encoded, _ := json.Marshal(v) // it was decoded from JSON
	return encoded
}
