// Package module reads a Terraform module from its own files, and checks inputs against it.
// It needs no engine, provider or database.
package module

import (
	"encoding/json"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// A Schema is what a root module takes and returns. It is stored as JSON beside its version.
type Schema struct {
	Inputs  []Input  `json:"inputs"` // in the order declared
	Outputs []Output `json:"outputs"`

	// UsesFolderPath is set if the module or a child uses abspath or path.cwd,
	// and so must always run in the same folder.
	UsesFolderPath bool `json:"uses_folder_path,omitempty"`

	// UsesWorkspaceName is set if the module or a child uses terraform.workspace.
	UsesWorkspaceName bool `json:"uses_workspace_name,omitempty"`
}

// An Input is a variable of the root module.
type Input struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Type        cty.Type        `json:"type"`
	Required    bool            `json:"required,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"` // never kept for a secret
	NotNull     bool            `json:"not_null,omitempty"`
	Sensitive   bool            `json:"sensitive,omitempty"`
	Ephemeral   bool            `json:"ephemeral,omitempty"`

	TypeSource  string       `json:"type_source,omitempty"` // for the defaults of optional attributes
	Validations []Validation `json:"validations,omitempty"`
}

// Secret reports whether the input's value is kept from view.
func (in Input) Secret() bool { return in.Sensitive || in.Ephemeral }

// An Output is an output of the root module.
type Output struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Sensitive   bool   `json:"sensitive,omitempty"`
}

// Input returns the input with this name, or nil.
func (s *Schema) Input(name string) *Input {
	if i := slices.IndexFunc(s.Inputs, func(in Input) bool { return in.Name == name }); i >= 0 {
		return &s.Inputs[i]
	}
	return nil
}

func (s *Schema) output(name string) *Output {
	if i := slices.IndexFunc(s.Outputs, func(out Output) bool { return out.Name == name }); i >= 0 {
		return &s.Outputs[i]
	}
	return nil
}
