package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/stackyard/stackyard/api"
)

const setHelp = "an input, as NAME=VALUE; for a list, map or object, VALUE is JSON"

// inputs reads --set flags by the types of a version's inputs, so that "007" stays text where text is wanted.
func (s *session) inputs(ctx context.Context, item, version string, sets []string) (api.Inputs, error) {
	if len(sets) == 0 {
		return nil, nil
	}
	schema, err := s.schema(ctx, item, version)
	if err != nil && !hasStatus(err, http.StatusNotFound) { // a stack may outlast the offer of its item
		return nil, err
	}
	inputs := api.Inputs{}
	for _, set := range sets {
		name, text, ok := strings.Cut(set, "=")
		if !ok || !utf8.ValidString(text) {
			return nil, fmt.Errorf("--set %.40s: write it as NAME=VALUE, in UTF-8", name)
		}
		switch input, known := schema.Properties[name]; {
		case !known:
			inputs[name] = structured(text)
		case input.Type != "string" && json.Valid([]byte(text)):
			inputs[name] = json.RawMessage(text)
		default:
			inputs[name] = quote(text)
		}
	}
	return inputs, nil
}

// inputSchema is the part of a version's JSON Schema that the command line uses.
type inputSchema struct {
	Properties map[string]struct {
		Type        string          `json:"type"`
		Description string          `json:"description"`
		Default     json.RawMessage `json:"default"`
	} `json:"properties"`
	Required []string `json:"required"`
	Order    []string `json:"x-order"`
}

// schema returns the schema of a version, or of the latest. If none is ready it is empty, and the server says so to the order.
func (s *session) schema(ctx context.Context, item, version string) (schema inputSchema, err error) {
	if version == "" {
		found, err := s.GetItemWithResponse(ctx, item)
		if err != nil {
			return schema, err
		}
		if version = found.JSON200.LatestVersion; version == "" {
			return schema, nil
		}
	}
	found, err := s.GetVersionWithResponse(ctx, item, version)
	if err == nil {
		err = json.Unmarshal(found.JSON200.Schema, &schema)
	}
	return schema, err
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
