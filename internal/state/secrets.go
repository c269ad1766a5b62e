package state

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/stackyard/stackyard/internal/seal"
)

// SensitiveAttributes returns the text in the resources' attributes that the state marks as sensitive, at any depth.
//
// It leaves out, and returns as copied, a member of a map that is marked as a whole if it is a plain attribute of a resource
// that the map's resource depends on: a database's host does not become a secret by being put into a Kubernetes Secret.
func (s *Snapshot) SensitiveAttributes() (secrets, copied []string) {
	if !bytes.Contains(s.file, []byte(`"get_attr"`)) {
		return nil, nil
	}
	resources, _ := s.decode() // what does not fit this shape marks nothing
	graph := newSecretGraph(resources)
	for _, resource := range resources {
		for _, instance := range resource.Instances {
			for _, value := range instance.markedValues() {
				isCollection := value[0] == '{' || value[0] == '['
				for _, text := range seal.MarkedLeaves(value) {
					if isCollection && graph.isCopied(text, instance.Dependencies) {
						copied = append(copied, text)
					} else {
						secrets = append(secrets, text)
					}
				}
			}
		}
	}
	copied = slices.DeleteFunc(copied, func(text string) bool { return slices.Contains(secrets, text) })
	return secrets, copied
}

// A pathStep leads to an attribute by its name, or to an element by its index or key.
type pathStep struct {
	Value json.RawMessage
}

func (i storedInstance) markedValues() (values []json.RawMessage) {
	for _, path := range i.Sensitive {
		if len(path) == 0 {
			continue
		}
		value := untyped(i.Attributes[text(path[0].Value)])
		for _, step := range path[1:] {
			value = untyped(step.into(value))
		}
		if len(value) > 0 {
			values = append(values, value)
		}
	}
	return values
}

// into returns the whole value if the step leads to no part of it, as with a set, so that a mark is never lost.
func (s pathStep) into(value json.RawMessage) json.RawMessage {
	key := untyped(s.Value)
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil && object[text(key)] != nil {
		return object[text(key)]
	}
	var list []json.RawMessage
	index, err := strconv.Atoi(string(key))
	if err == nil && json.Unmarshal(value, &list) == nil && 0 <= index && index < len(list) {
		return list[index]
	}
	return value
}

// untyped unwraps {"value": …, "type": …}, which is how a state holds a value of any type.
func untyped(value json.RawMessage) json.RawMessage {
	var typed map[string]json.RawMessage
	if json.Unmarshal(value, &typed) != nil || len(typed) != 2 || typed["value"] == nil {
		return value
	}
	switch kind := typed["type"]; {
	case bytes.HasPrefix(kind, []byte("[")), slices.Contains([]string{"string", "number", "bool"}, text(kind)):
		return typed["value"]
	default:
		return value
	}
}

// A secretGraph has the resources by their address in the configuration, which is how dependencies name them.
type secretGraph map[string]*secretNode

type secretNode struct {
	plain  map[string]bool // its top-level values, each with whether the lack of a mark can be trusted
	marked map[string]bool
}

func newSecretGraph(resources []storedResource) secretGraph {
	graph := secretGraph{}
	for _, resource := range resources {
		address := resource.configAddress()
		if graph[address] == nil {
			graph[address] = &secretNode{plain: map[string]bool{}, marked: map[string]bool{}}
		}
		node := graph[address]
		// A data source or the random provider often returns a secret without saying so.
		trusted := resource.Mode == "managed" && !strings.HasPrefix(resource.Type, "random_")
		for _, instance := range resource.Instances {
			for _, value := range instance.markedValues() {
				for _, leaf := range seal.Leaves(value) {
					node.marked[leaf] = true
				}
			}
			for _, value := range instance.Attributes {
				node.plain[scalar(untyped(value))] = trusted
			}
		}
	}
	return graph
}

func scalar(value json.RawMessage) string {
	if bytes.HasPrefix(value, []byte(`"`)) {
		return text(value)
	}
	return string(value)
}

// isCopied reports whether one of the dependencies has the text as a plain attribute, and none of them as a secret.
// A state lists indirect dependencies too.
func (g secretGraph) isCopied(text string, dependencies []string) bool {
	copied := false
	for _, address := range dependencies {
		node := g[address]
		if node == nil {
			continue
		}
		trusted, has := node.plain[text]
		if node.marked[text] || has && !trusted {
			return false
		}
		copied = copied || has
	}
	return copied
}

// shortestGeneratedSecret leaves out the short random values that modules put into names.
const shortestGeneratedSecret = 12

// GeneratedIDs returns the ids that are themselves a random value, and long enough for a password or a token.
// Their provider does not mark them, so only their use shows whether they are secret.
func (s *Snapshot) GeneratedIDs() (ids []string) {
	if !bytes.Contains(s.file, []byte(`"random_`)) {
		return nil
	}
	resources, _ := s.Resources() // what does not fit this shape has no ids
	for _, r := range resources {
		if strings.HasPrefix(r.Type, "random_") && r.Type != "random_pet" && len(r.ID) >= shortestGeneratedSecret {
			ids = append(ids, r.ID)
		}
	}
	return ids
}
