package module

import (
	"encoding/json"
	"errors"
	"slices"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// An Address names one instance of a managed resource, such as module.app["a"].local_file.page[0].
type Address struct{ steps hcl.Traversal }

var errAddress = errors.New(`is not a resource's address, such as aws_instance.web or module.app["a"].aws_instance.web[0]`)

// ParseAddress reads an address as the engines do.
func ParseAddress(text string) (Address, error) {
	steps, diagnostics := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return Address{}, errAddress
	}
	rest := steps
	for len(rest) > 2 && nameOf(rest[0]) == "module" && nameOf(rest[1]) != "" {
		rest = skipKey(rest[2:])
	}
	if len(rest) < 2 || slices.Contains([]string{"", "module", "data"}, nameOf(rest[0])) || nameOf(rest[1]) == "" || len(skipKey(rest[2:])) > 0 {
		return Address{}, errAddress
	}
	return Address{steps}, nil
}

// ParseTarget reads what -target takes: the address of a resource, or of a module.
func ParseTarget(text string) (Address, error) {
	if address, err := ParseAddress(text); err == nil {
		return address, nil
	}
	inside, err := ParseAddress(text + ".type.name")
	if err != nil {
		return Address{}, errors.New("is not the address of a resource or a module, such as aws_instance.web or module.app")
	}
	return Address{inside.steps[:len(inside.steps)-2]}, nil
}

// AddressParts are an address as a state file holds it.
type AddressParts struct {
	Module, Type, Name string
	Key                json.RawMessage // nil for none
}

// Parts takes a resource's address apart.
func (a Address) Parts() (parts AddressParts) {
	steps := a.steps
	if key, hasKey := steps[len(steps)-1].(hcl.TraverseIndex); hasKey {
		parts.Key, _ = json.Marshal(ctyjson.SimpleJSONValue{Value: key.Key}) // it is a literal
		steps = steps[:len(steps)-1]
	}
	last := len(steps) - 1
	parts.Module = Address{steps[:last-1]}.String()
	parts.Type = nameOf(steps[last-1])
	parts.Name = nameOf(steps[last])
	return parts
}

// String returns the address as a plan or a state spells it.
func (a Address) String() string { return string(hclwrite.TokensForTraversal(a.steps).Bytes()) }

// Covers reports whether an instance is one that the address names: itself, or one of a resource or of modules with no key given.
func (a Address) Covers(instance Address) bool {
	wanted := a.steps
	for _, step := range instance.steps {
		isKey := nameOf(step) == ""
		if isKey && (len(wanted) == 0 || nameOf(wanted[0]) != "") {
			continue
		}
		if len(wanted) == 0 || !isSameStep(wanted[0], step) {
			return false
		}
		wanted = wanted[1:]
	}
	return len(wanted) == 0
}

func isSameStep(a, b hcl.Traverser) bool {
	keyA, isKeyA := a.(hcl.TraverseIndex)
	keyB, isKeyB := b.(hcl.TraverseIndex)
	if isKeyA && isKeyB {
		return keyA.Key.RawEquals(keyB.Key)
	}
	return isKeyA == isKeyB && nameOf(a) == nameOf(b)
}

// names returns a traversal without its keys.
func names(steps hcl.Traversal) (list []string) {
	for _, step := range steps {
		if name := nameOf(step); name != "" {
			list = append(list, name)
		}
	}
	return list
}

// nameOf returns "" for a key.
func nameOf(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseRoot:
		return step.Name
	case hcl.TraverseAttr:
		return step.Name
	default:
		return ""
	}
}

func skipKey(steps hcl.Traversal) hcl.Traversal {
	if len(steps) > 0 && nameOf(steps[0]) == "" {
		return steps[1:]
	}
	return steps
}

// An Import brings an object that exists under a resource of the module.
type Import struct {
	Address string `json:"address"`
	ID      string `json:"id"`
}
