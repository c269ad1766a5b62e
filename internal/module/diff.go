package module

import (
	"bytes"
	"cmp"
	"reflect"
)

// A Difference is how one input differs between two versions.
type Difference struct {
	Name    string
	Change  string   // added, removed or changed
	Aspects []string // of a changed input: name, type, required, default, sensitive, options, fixed, validation

	// Breaking is set if inputs that were right before may now be refused.
	Breaking bool
}

// Diff returns the inputs that differ in the later schema, in its order, and then those that it has lost.
func (s *Schema) Diff(later *Schema) (differences []Difference) {
	for _, now := range later.Inputs {
		was := cmp.Or(s.Input(now.Name), s.Input(now.RenamedFrom))
		if was == nil {
			differences = append(differences, Difference{Name: now.Name, Change: "added", Breaking: now.Required})
			continue
		}
		d := Difference{Name: now.Name, Change: "changed"}
		note := func(aspect string, differs, breaks bool) {
			if differs {
				d.Aspects, d.Breaking = append(d.Aspects, aspect), d.Breaking || breaks
			}
		}
		note("name", was.Name != now.Name, true)
		note("type", !was.Type.Equals(now.Type), true)
		note("required", was.Required != now.Required, now.Required)
		note("default", !bytes.Equal(was.Default, now.Default), false)
		note("sensitive", was.Secret() != now.Secret(), false)
		note("options", !reflect.DeepEqual(was.Options, now.Options) || was.OptionsFrom != now.OptionsFrom, now.Options != nil || now.OptionsFrom != "")
		note("fixed", was.Fixed != now.Fixed, false)
		note("validation", !reflect.DeepEqual(was.Validations, now.Validations), now.Validations != nil)
		if d.Aspects != nil {
			differences = append(differences, d)
		}
	}
	for _, was := range s.Inputs {
		if later.successor(was.Name) == nil {
			differences = append(differences, Difference{Name: was.Name, Change: "removed", Breaking: true})
		}
	}
	return append(differences, s.diffDependencies(later)...)
}

func (s *Schema) diffDependencies(later *Schema) (differences []Difference) {
	for _, now := range later.Dependencies {
		was := s.Dependency(now.Name)
		if was == nil {
			differences = append(differences, Difference{Name: "dependency." + now.Name, Change: "added", Breaking: true})
		} else if was.Item != now.Item {
			differences = append(differences, Difference{Name: "dependency." + now.Name, Change: "changed", Aspects: []string{"type"}, Breaking: true})
		}
	}
	for _, was := range s.Dependencies {
		if later.Dependency(was.Name) == nil {
			differences = append(differences, Difference{Name: "dependency." + was.Name, Change: "removed"})
		}
	}
	return differences
}
