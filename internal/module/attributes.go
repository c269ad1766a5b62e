package module

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/seal"
)

// An attribute of an object input is named by a path such as disks.size, which leaves out the indexes and keys of collections.

// DropAttributes returns the values without the attributes that this version has no place for, and without those that unset names.
// It also returns the paths of the former, unless they were null or are among the latter.
func (s *Schema) DropAttributes(values seal.Values, unset []string) (kept seal.Values, dropped []string) {
	kept = maps.Clone(values)
	for name, value := range values {
		in := s.Input(name)
		if in == nil || in.Type.IsPrimitiveType() {
			continue
		}
		decoded, err := decodeJSON(value.JSON)
		if err != nil {
			continue
		}
		p := pruner{unset: unset}
		p.prune(name, decoded, in.Type)
		if p.hasChanged {
			value.JSON, _ = json.Marshal(decoded) // it was decoded from JSON
			kept[name] = value
		}
		dropped = append(dropped, p.dropped...)
	}
	return kept, slices.Compact(slices.Sorted(slices.Values(dropped)))
}

type pruner struct {
	unset      []string
	dropped    []string
	hasChanged bool
}

func (p *pruner) prune(path string, value any, t cty.Type) {
	switch v := value.(type) {
	case []any:
		for i, element := range v {
			if t.IsListType() || t.IsSetType() {
				p.prune(path, element, t.ElementType())
			} else if t.IsTupleType() && i < t.Length() {
				p.prune(path, element, t.TupleElementType(i))
			}
		}
	case map[string]any:
		for name, element := range v {
			if t.IsMapType() {
				p.prune(path, element, t.ElementType())
			} else if t.IsObjectType() {
				p.pruneAttribute(path+"."+name, v, name, t)
			}
		}
	}
}

func (p *pruner) pruneAttribute(path string, object map[string]any, name string, t cty.Type) {
	isUnset := slices.Contains(p.unset, path)
	if t.HasAttribute(name) && !isUnset {
		p.prune(path, object[name], t.AttributeType(name))
		return
	}
	if !isUnset && object[name] != nil {
		p.dropped = append(p.dropped, path)
	}
	delete(object, name)
	p.hasChanged = true
}

// AttributePaths returns the path of each attribute that the inputs' types have.
func (s *Schema) AttributePaths() (paths []string) {
	for _, in := range s.Inputs {
		paths = append(paths, attributePaths(in.Name, in.Type)...)
	}
	return paths
}

func attributePaths(path string, t cty.Type) (paths []string) {
	switch {
	case t.IsCollectionType():
		return attributePaths(path, t.ElementType())
	case t.IsTupleType():
		for _, element := range t.TupleElementTypes() {
			paths = append(paths, attributePaths(path, element)...)
		}
	case t.IsObjectType():
		for _, name := range slices.Sorted(maps.Keys(t.AttributeTypes())) {
			paths = append(paths, path+"."+name)
			paths = append(paths, attributePaths(path+"."+name, t.AttributeType(name))...)
		}
	}
	return paths
}
