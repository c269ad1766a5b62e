package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// A Resource is one instance of a managed resource.
type Resource struct {
	Address  string
	Type     string
	Provider string // the configuration that manages it, as in module.a.provider["host/namespace/type"].alias
	ID, Name string // empty if it has no such text
	Deposed  string // its key, if a replacement has taken its address and it is still to be deleted

	attributes, identity map[string]json.RawMessage
}

// Attributes returns the resource's attributes, decoded as a plan's are.
func (r Resource) Attributes() map[string]any { return decodeAll(r.attributes) }

// Identity returns what the provider says identifies the object. Only Terraform 1.12 and later record that.
func (r Resource) Identity() map[string]any { return decodeAll(r.identity) }

func decodeAll(attributes map[string]json.RawMessage) map[string]any {
	decoded := make(map[string]any, len(attributes))
	for name, encoded := range attributes {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(untyped(encoded)))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is a part of a file that has parsed
		decoded[name] = value
	}
	return decoded
}

type storedResource struct {
	Module, Mode, Type, Name, Provider string
	Instances                          []storedInstance
}

type storedInstance struct {
	Key                  json.RawMessage `json:"index_key"`
	Deposed              string
	Attributes, Identity map[string]json.RawMessage
	Sensitive            [][]pathStep `json:"sensitive_attributes"`
	Dependencies         []string
}

func (r storedResource) address() string {
	name := r.Type + "." + r.Name
	if r.Mode == "data" {
		name = "data." + name
	}
	return strings.TrimPrefix(r.Module+"."+name, ".")
}

var instanceKey = regexp.MustCompile(`\[(\d+|"([^"\\]|\\.)*")\]`)

// configAddress is the address without the keys of modules.
func (r storedResource) configAddress() string { return instanceKey.ReplaceAllString(r.address(), "") }

func (s *Snapshot) decode() ([]storedResource, error) {
	var file struct{ Resources []storedResource }
	if err := jsonv1.Unmarshal(s.file, &file); err != nil {
		return file.Resources, errors.New("the state's resources are not of format 4")
	}
	return file.Resources, nil
}

// Resources returns the state's managed resources.
func (s *Snapshot) Resources() ([]Resource, error) { return s.instances("managed") }

// DataSources returns what the state's data sources last read.
func (s *Snapshot) DataSources() ([]Resource, error) { return s.instances("data") }

func (s *Snapshot) instances(mode string) ([]Resource, error) {
	stored, err := s.decode()
	if err != nil {
		return nil, err
	}
	var resources []Resource
	for _, resource := range stored {
		if resource.Mode != mode {
			continue
		}
		for _, instance := range resource.Instances {
			resources = append(resources, Resource{
				Address:    resource.address() + subscript(instance.Key),
				Type:       resource.Type,
				Provider:   resource.Provider,
				ID:         text(instance.Attributes["id"]),
				Name:       cmp.Or(text(instance.Attributes["name"]), text(instance.Attributes["filename"])),
				Deposed:    instance.Deposed,
				attributes: instance.Attributes,
				identity:   instance.Identity,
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
		if resource.Deposed == "" {
			objects[resource.Address] = resource.ID
		}
	}
	return objects, err
}

// AddressParts returns the addresses of the state's resources and data sources, cut at the keys of modules.
func (s *Snapshot) AddressParts() (parts []string) {
	resources, _ := s.decode() // a state that cannot be listed has none
	for _, resource := range resources {
		parts = append(parts, instanceKey.Split(resource.address(), -1)...)
	}
	return parts
}

// SharesObjectsWith reports whether two states have a resource of one type with the same id, or without ids, the same address.
func (s *Snapshot) SharesObjectsWith(other *Snapshot) bool {
	own, _ := s.Resources() // a state that cannot be listed has nothing to share
	others, _ := other.Resources()
	objects := map[[2]string]bool{}
	for _, r := range own {
		objects[[2]string{r.Type, cmp.Or(r.ID, r.Address)}] = true
	}
	return slices.ContainsFunc(others, func(r Resource) bool { return objects[[2]string{r.Type, cmp.Or(r.ID, r.Address)}] })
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
