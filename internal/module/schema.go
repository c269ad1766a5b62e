// Package module reads a Terraform module from its own files, and checks inputs against it.
// It needs no engine, provider or database.
package module

import (
	"encoding/json"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// A Schema is what a root module takes and returns. It is stored as JSON beside its version.
type Schema struct {
	Inputs  []Input  `json:"inputs"` // in the order declared
	Outputs []Output `json:"outputs"`

	// From the manifest.
	Title         string              `json:"title,omitempty"`
	Category      string              `json:"category,omitempty"`
	StackName     string              `json:"stack_name,omitempty"`     // the source of an HCL template
	MarkedOutputs []string            `json:"marked_outputs,omitempty"` // to be made sensitive
	Identities    map[string][]string `json:"identities,omitempty"`     // attributes, by resource type
	Components    []Component         `json:"components,omitempty"`     // each after those that it reads
	Dependencies  []Dependency        `json:"dependencies,omitempty"`
	Operations    []Operation         `json:"operations,omitempty"`
	NoModule      bool                `json:"no_module,omitempty"` // the item is its components alone

	// RequiredVersions are the engine's constraints: the root module's, and once it is prepared its children's too.
	RequiredVersions []string `json:"required_versions,omitempty"`

	// UsesFolderPath is set if the module or a child uses abspath or path.cwd,
	// and so must always run in the same folder.
	UsesFolderPath bool `json:"uses_folder_path,omitempty"`

	// UsesWorkspaceName is set if the module or a child uses terraform.workspace.
	UsesWorkspaceName bool `json:"uses_workspace_name,omitempty"`

	// AtInit has the values of the variables that the sources of child modules read.
	AtInit map[string]json.RawMessage `json:"at_init,omitempty"`

	index *inputIndex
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

	// From the manifest.
	Label   string            `json:"label,omitempty"`
	Options []json.RawMessage `json:"options,omitempty"`
	Preset  json.RawMessage   `json:"preset,omitempty"` // a default that the module does not know, and so must be passed
	Fixed   string            `json:"fixed,omitempty"`  // the source of an HCL template
	OffForm bool              `json:"off_form,omitempty"`
	Extra   bool              `json:"extra,omitempty"` // the module has no such variable
	Wired   bool              `json:"wired,omitempty"` // its fixed value reads a component

	OptionsFrom string `json:"options_from,omitempty"` // the source of an HCL template that reads a dependency
	RenamedFrom string `json:"renamed_from,omitempty"` // its name in earlier versions
}

// optionType is the type of each option: for a list or set, a choice of several, that of its elements.
func (in Input) optionType() cty.Type {
	if in.Type.IsListType() || in.Type.IsSetType() {
		return in.Type.ElementType()
	}
	return in.Type
}

// encodeOption returns an option as a value of the input is compared with it.
func (in Input) encodeOption(option cty.Value) (json.RawMessage, error) {
	option, err := convert.Convert(option, in.optionType())
	if err != nil {
		return nil, err
	}
	return json.Marshal(ctyjson.SimpleJSONValue{Value: option})
}

// Secret reports whether the input's value is kept from view.
func (in Input) Secret() bool { return in.Sensitive || in.Ephemeral }

// An Output is an output of the root module.
type Output struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Sensitive   bool   `json:"sensitive,omitempty"`
	Value       string `json:"value,omitempty"` // of one that the manifest adds, the source of an HCL template

	ForDependents bool `json:"for_dependents,omitempty"` // though sensitive, stacks in other workspaces may read it
	ForOwner      bool `json:"for_owner,omitempty"`      // though sensitive, the stack's owner may reveal it
}

// Coordinates reports whether a run of this version takes more than planning and applying its module.
func (s *Schema) Coordinates() bool {
	return len(s.Components) > 0 || slices.ContainsFunc(s.Outputs, func(out Output) bool { return out.Value != "" })
}

// Output returns the output with this name, or nil.
func (s *Schema) Output(name string) *Output {
	if i := slices.IndexFunc(s.Outputs, func(out Output) bool { return out.Name == name }); i >= 0 {
		return &s.Outputs[i]
	}
	return nil
}

// InputNames returns them in the order of declaration.
func (s *Schema) InputNames() (names []string) {
	for _, in := range s.Inputs {
		names = append(names, in.Name)
	}
	return names
}

// OutputNames returns them in the order of Outputs.
func (s *Schema) OutputNames() (names []string) {
	for _, out := range s.Outputs {
		names = append(names, out.Name)
	}
	return names
}
