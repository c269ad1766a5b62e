package module

import (
	"encoding/json"
	"slices"
)

// An inputIndex finds inputs by what people call them, however many there are. Each value is a place in Schema.Inputs.
type inputIndex struct {
	byName   map[string]int
	byFolded map[string][]int
	byLabel  map[string]int // folded; the first that has it
	renamed  map[string]int // by the former name
}

func newInputIndex(inputs []Input) *inputIndex {
	x := &inputIndex{byName: map[string]int{}, byFolded: map[string][]int{}, byLabel: map[string]int{}, renamed: map[string]int{}}
	for i, in := range slices.Backward(inputs) {
		x.byName[in.Name] = i
		x.byFolded[fold(in.Name)] = append(x.byFolded[fold(in.Name)], i)
		if in.Label != "" {
			x.byLabel[fold(in.Label)] = i
		}
		if in.RenamedFrom != "" {
			x.renamed[in.RenamedFrom] = i
		}
	}
	return x
}

// UnmarshalJSON indexes a stored schema, whose inputs never change.
func (s *Schema) UnmarshalJSON(data []byte) error {
	type fields Schema
	if err := json.Unmarshal(data, (*fields)(s)); err != nil {
		return err
	}
	s.index = newInputIndex(s.Inputs)
	return nil
}

// inputIndex makes an index for the moment if the schema is still being read from its module.
func (s *Schema) inputIndex() *inputIndex {
	if s.index == nil {
		return newInputIndex(s.Inputs)
	}
	return s.index
}

// Input returns the input with this name, or nil.
func (s *Schema) Input(name string) *Input {
	if s.index == nil {
		return s.inputAt(slices.IndexFunc(s.Inputs, func(in Input) bool { return in.Name == name }))
	}
	if i, exists := s.index.byName[name]; exists {
		return &s.Inputs[i]
	}
	return nil
}

func (s *Schema) inputAt(i int) *Input {
	if i < 0 {
		return nil
	}
	return &s.Inputs[i]
}

// successor returns the input that has this name or was renamed from it, or nil.
func (s *Schema) successor(name string) *Input {
	if i, wasRenamed := s.inputIndex().renamed[name]; wasRenamed {
		return &s.Inputs[i]
	}
	return s.Input(name)
}

// called returns the input that text names, as [Match] would find it or else by its label; or nil.
func (s *Schema) called(text string) *Input {
	if in := s.Input(text); in != nil {
		return in
	}
	x := s.inputIndex()
	if alike := x.byFolded[fold(text)]; len(alike) == 1 {
		return &s.Inputs[alike[0]]
	}
	if i, isLabel := x.byLabel[fold(text)]; isLabel {
		return &s.Inputs[i]
	}
	return nil
}
