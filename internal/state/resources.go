package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// A Resource is one instance of a managed resource.
type Resource struct {
	Address  string
	Type     string
	ID, Name string // empty if it has no such text
	Deposed  bool   // a replacement has taken its address, and it is still to be deleted

	attributes map[string]json.RawMessage
}

// Attributes returns the resource's attributes, decoded as a plan's are.
func (r Resource) Attributes() map[string]any {
	decoded := make(map[string]any, len(r.attributes))
	for name, encoded := range r.attributes {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is a part of a file that has parsed
		decoded[name] = value
	}
	return decoded
}

// Resources returns the state's managed resources.
func (s *Snapshot) Resources() ([]Resource, error) {
	var file struct {
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []struct {
				Key        json.RawMessage `json:"index_key"`
				Deposed    string
				Attributes map[string]json.RawMessage
			}
		}
	}
	if err := json.Unmarshal(s.file, &file); err != nil {
		return nil, errors.New("the state's resources are not of format 4")
	}
	var resources []Resource
	for _, resource := range file.Resources {
		if resource.Mode != "managed" {
			continue
		}
		address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
		for _, instance := range resource.Instances {
			resources = append(resources, Resource{
				Address: address + subscript(instance.Key), Type: resource.Type, Deposed: instance.Deposed != "",
				ID: text(instance.Attributes["id"]), Name: cmp.Or(text(instance.Attributes["name"]), text(instance.Attributes["filename"])),
				attributes: instance.Attributes,
			})
		}
	}
	return resources, nil
}

func text(value json.RawMessage) (s string) {
	_ = json.Unmarshal(value, &s) // anything but a string is no text
	return s
}

// Objects returns the id, or "", of each managed resource instance, by address.
func (s *Snapshot) Objects() (map[string]string, error) {
	resources, err := s.Resources()
	objects := make(map[string]string, len(resources))
	for _, resource := range resources {
		if !resource.Deposed {
			objects[resource.Address] = resource.ID
		}
	}
	return objects, err
}

// subscript writes an instance key as the engines do in an address.
func subscript(key json.RawMessage) string {
	var text string
	switch {
	case key == nil:
		return ""
	case json.Unmarshal(key, &text) == nil:
		return "[" + string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) + "]"
	default:
		return "[" + string(key) + "]"
	}
}
