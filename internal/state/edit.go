package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/module"
)

// An object has the fields of a state, of one of its resources or of an instance, so that those which are not known here are kept.
type object map[string]json.RawMessage

// An instance is one object of a state, with the fields of the resource that it lies in.
type instance struct {
	resource object
	fields   object
}

// Edited returns the next version of the state, with some instances forgotten, and others moved to new addresses.
// It is what `terraform state rm` and `terraform state mv` would leave. A deposed object goes with its instance.
func (s *Snapshot) Edited(forget []string, move map[string]string) (*Snapshot, error) {
	var file object
	if err := json.Unmarshal(s.file, &file); err != nil {
		return nil, errors.New("the state is not a JSON object")
	}
	var resources []object
	if err := json.Unmarshal(file["resources"], &resources); err != nil {
		return nil, errors.New("the state's resources are not of format 4")
	}
	var kept []instance
	for _, resource := range resources {
		var instances []object
		if err := json.Unmarshal(resource["instances"], &instances); err != nil {
			return nil, errors.New("the state's instances are not of format 4")
		}
		for _, fields := range instances {
			one := instance{resource: maps.Clone(resource), fields: fields}
			address := one.resourceAddress() + subscript(fields["index_key"])
			if slices.Contains(forget, address) {
				continue
			}
			if err := one.moveTo(move[address]); err != nil {
				return nil, err
			}
			kept = append(kept, one)
		}
	}
	file["resources"] = encode(regroup(kept))
	file["serial"] = encode(s.Serial() + 1)
	delete(file, "check_results") // they name addresses, and the next plan makes them anew
	return Parse(encode(file))
}

func (i instance) resourceAddress() string {
	r := i.resource
	return storedResource{Module: text(r["module"]), Mode: text(r["mode"]), Type: text(r["type"]), Name: text(r["name"])}.address()
}

// moveTo does nothing for "".
func (i instance) moveTo(to string) error {
	if to == "" {
		return nil
	}
	address, err := module.ParseAddress(to)
	if err != nil {
		return fmt.Errorf("the new address %w", err)
	}
	parts := address.Parts()
	i.resource["name"] = encode(parts.Name)
	delete(i.resource, "each")
	delete(i.resource, "module")
	delete(i.fields, "index_key")
	if parts.Module != "" {
		i.resource["module"] = encode(parts.Module)
	}
	if parts.Key != nil {
		i.fields["index_key"] = parts.Key
	}
	return nil
}

// regroup returns the resources that the instances lie in, in the order in which they first appear.
func regroup(instances []instance) []object {
	resources := []object{}
	members := map[string][]object{}
	for _, one := range instances {
		address := one.resourceAddress()
		if members[address] == nil {
			resources = append(resources, one.resource)
		}
		members[address] = append(members[address], one.fields)
	}
	for _, resource := range resources {
		resource["instances"] = encode(members[instance{resource: resource}.resourceAddress()])
	}
	return resources
}

func encode[T string | int64 | object | []object](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // its parts have just been parsed
	return encoded
}
