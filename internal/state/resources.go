package state

import (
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
}

// Resources returns the state's managed resources.
func (s *Snapshot) Resources() ([]Resource, error) {
	var file struct {
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []struct {
				Key        json.RawMessage `json:"index_key"`
				Deposed    string
				Attributes struct{ ID, Name, Filename any }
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
				ID: text(instance.Attributes.ID), Name: cmp.Or(text(instance.Attributes.Name), text(instance.Attributes.Filename)),
			})
		}
	}
	return resources, nil
}

func text(v any) string {
	s, _ := v.(string)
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
