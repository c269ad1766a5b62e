package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/stackyard/stackyard/api"
)

const setHelp = "an input, as NAME=VALUE; for a list, map or object, VALUE is JSON"

// inputs reads --var-file and then --set flags, by the types of a version's inputs, so that "007" stays text where text is wanted.
func (s *session) inputs(ctx context.Context, item, version string, flags runFlags) (api.Inputs, error) {
	if len(flags.varFiles)+len(flags.sets) == 0 {
		return nil, nil
	}
	schema, err := s.schema(ctx, item, version)
	if err != nil && !hasStatus(err, http.StatusNotFound) { // a stack may outlast the offer of its item
		return nil, err
	}
	inputs := api.Inputs{}
	for _, name := range flags.varFiles {
		more, err := readVarFile(name, schema)
		if err != nil {
			return nil, err
		}
		maps.Copy(inputs, more)
	}
	for _, set := range flags.sets {
		name, text, ok := strings.Cut(set, "=")
		if !ok || !utf8.ValidString(text) {
			return nil, fmt.Errorf("--set %.40s: write it as NAME=VALUE, in UTF-8", name)
		}
		inputs[name] = schema.read(name, text)
	}
	return inputs, nil
}

// inputSchema is the part of a version's JSON Schema that the command line uses.
type inputSchema struct {
	Type        string                 `json:"type"`
	Description string                 `json:"description"`
	Default     json.RawMessage        `json:"default"`
	Untyped     bool                   `json:"x-untyped"`
	ReadOnly    bool                   `json:"readOnly"`
	WriteOnly   bool                   `json:"writeOnly"`
	Enum        []json.RawMessage      `json:"enum"`
	Properties  map[string]inputSchema `json:"properties"`
	Additional  json.RawMessage        `json:"additionalProperties"` // false, or a schema
	Items       *inputSchema           `json:"items"`
	PrefixItems []inputSchema          `json:"prefixItems"`
	Required    []string               `json:"required"`
	Order       []string               `json:"x-order"`
}

// read takes what was typed for an input.
func (s inputSchema) read(name, text string) json.RawMessage {
	switch input, known := s.Properties[name]; {
	case !known, input.Untyped && text != "null":
		return structured(text)
	case input.Type != "string" && json.Valid([]byte(text)):
		return json.RawMessage(text)
	default:
		return quote(text)
	}
}

func (s inputSchema) attribute(name string) inputSchema {
	attribute, declared := s.Properties[name]
	if !declared {
		_ = json.Unmarshal(s.Additional, &attribute) // if there is none, any value will do
	}
	return attribute
}

func (s inputSchema) element(i int) inputSchema {
	if i < len(s.PrefixItems) {
		return s.PrefixItems[i]
	}
	return *cmp.Or(s.Items, &inputSchema{})
}

// version returns a version, or for "" the latest. If none is ready it is empty, and the server says so to the order.
func (s *session) version(ctx context.Context, item, name string) (*api.Version, error) {
	if name == "" {
		found, err := s.GetItemWithResponse(ctx, item)
		if err != nil {
			return nil, err
		}
		name = found.JSON200.LatestVersion
	}
	if name == "" {
		return &api.Version{Schema: json.RawMessage("{}")}, nil
	}
	found, err := s.GetVersionWithResponse(ctx, item, name)
	if err != nil {
		return nil, err
	}
	return found.JSON200, nil
}

func (s *session) schema(ctx context.Context, item, name string) (schema inputSchema, err error) {
	version, err := s.version(ctx, item, name)
	if err != nil {
		return schema, err
	}
	err = json.Unmarshal(version.Schema, &schema)
	return schema, err
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
