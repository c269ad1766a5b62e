// Package backstage describes items as Backstage's software templates, and stacks as entities of its catalog.
package backstage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stackyard/stackyard/internal/stack"
)

type entity[Spec any] struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       Spec     `json:"spec"`
}

type metadata struct {
	Name        string            `json:"name"`
	Title       string            `json:"title"`
	Description string            `json:"description"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Links       []link            `json:"links,omitempty"`
}

type link struct {
	URL   string `json:"url"`
	Title string `json:"title"`
}

type resourceSpec struct {
	Type      string   `json:"type"`
	Owner     string   `json:"owner"`
	DependsOn []string `json:"dependsOn,omitempty"`
}

// Entities returns a YAML document for each stack. Its name is the stack's id, which outlasts a rename or a move.
func Entities(stacks []stack.Stack, publicURL string) ([]byte, error) {
	var documents [][]byte
	for _, st := range stacks {
		spec := resourceSpec{Type: st.Item, Owner: ownerOf(st.Owner)}
		for _, id := range slices.Compact(slices.Sorted(maps.Values(st.Dependencies))) {
			spec.DependsOn = append(spec.DependsOn, "resource:default/"+id)
		}
		document, err := toYAML(entity[resourceSpec]{"backstage.io/v1alpha1", "Resource", metadata{
			Name:        st.ID,
			Title:       st.Name,
			Description: fmt.Sprintf("%s %s in %s, %s.", st.Item, st.Version, st.Workspace, st.Status),
			Annotations: map[string]string{"stackyard/workspace": st.Workspace, "stackyard/version": st.Version, "stackyard/status": string(st.Status)},
			Links:       []link{{publicURL + "/stacks/" + st.ID, "Open in Stackyard"}},
		}, spec})
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// ownerOf returns a subject as an entity reference. Backstage knows no tokens, so their stacks go to one group.
func ownerOf(subject string) string {
	kind, name, _ := strings.Cut(subject, ":")
	if kind != "user" && kind != "group" {
		return "group:default/stackyard"
	}
	return kind + ":default/" + nameOf(name)
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// nameOf returns text as the name of an entity, with _ where Backstage allows a character no place.
func nameOf(text string) string {
	return cmp.Or(strings.Trim(fmt.Sprintf("%.63s", notInNames.ReplaceAllString(text, "_")), "._-"), "unknown")
}

// toYAML goes by the JSON tags, and keeps the fields' order. Each string stays quoted, so none is read as another type.
func toYAML(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(encoded, &document); err != nil {
		return nil, err
	}
	unfold(&document)
	return yaml.Marshal(&document)
}

// unfold lays JSON out in blocks, with bare keys.
func unfold(node *yaml.Node) {
	node.Style &^= yaml.FlowStyle
	for i, inner := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			inner.Style = 0
		}
		unfold(inner)
	}
}
