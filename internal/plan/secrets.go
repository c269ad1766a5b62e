package plan

import (
	"encoding/json"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/stackyard/stackyard/internal/seal"
)

// AttributeSecrets returns the text that a plan marks as sensitive in its resources, before or after, and in its invocations.
func AttributeSecrets(p *tfjson.Plan) (secrets []string) {
	for _, resource := range slices.Concat(p.ResourceChanges, p.ResourceDrift) {
		if resource.Change != nil {
			before, after := sides(resource.Change)
			secrets = after.appendSecrets(before.appendSecrets(secrets))
		}
	}
	for _, invocation := range p.ActionInvocations {
		_, config := sides(configOf(invocation))
		secrets = config.appendSecrets(secrets)
	}
	return secrets
}

// Secrets returns all the text that a plan marks as sensitive.
func Secrets(p *tfjson.Plan) []string {
	secrets := AttributeSecrets(p)
	// An output is marked as a whole for any one secret in it, and hiding its other parts everywhere would garble the plan.
	for _, change := range p.OutputChanges {
		before, after := sides(change)
		for _, side := range []marked{before, after} {
			if text, ok := side.value.(string); ok && side.sensitive == true {
				secrets = append(secrets, text)
			}
		}
	}
	return secrets
}

func (m marked) appendSecrets(secrets []string) []string {
	switch marks := m.sensitive.(type) {
	case bool:
		if marks {
			secrets = append(secrets, seal.MarkedLeaves(encode(m.value))...)
		}
	case []any:
		for i := range marks {
			secrets = m.index(i).appendSecrets(secrets)
		}
	case map[string]any:
		for name := range marks {
			secrets = m.key(name).appendSecrets(secrets)
		}
	}
	return secrets
}

// A Written tells which values follow from the configuration and its variables alone, and from nothing that a provider returns.
type Written interface {
	// Argument takes a resource's address, and the names that lead to one of its values, or "for_each".
	Argument(address string, path []string) bool
	Output(name string) bool
}

// ClearTexts returns the text that the mask would hide, and that the plan shows in clear by its own right: addresses, names of
// attributes, and unmarked values that are written. A Kubernetes Secret with the word "shop" makes no secret of "shop-settings".
// No computed value is among them, since an engine loses its marks there. A value from before the plan is clear
// if it was in the former result, since an earlier configuration wrote it.
func ClearTexts(p *tfjson.Plan, mask seal.Mask, written Written, former []string) []string {
	c := clearTexts{mask: mask}
	old := clearTexts{mask: mask}
	for _, resource := range p.ResourceChanges {
		for _, part := range instanceKey.Split(resource.Address, -1) {
			c.add(part, always)
		}
		if key, ok := resource.Index.(string); ok {
			c.add(key, func() bool { return written.Argument(resource.Address, []string{"for_each"}) })
		}
		if resource.Change == nil {
			continue
		}
		before, after := sides(resource.Change)
		for _, name := range append(before.keys(), after.keys()...) {
			c.add(name, always)
		}
		old.addUnmarked(before, nil, everywhere)
		c.addUnmarked(after, nil, func(path []string) bool { return written.Argument(resource.Address, path) })
	}
	for name, change := range p.OutputChanges {
		before, after := sides(change)
		old.addUnmarked(before, nil, everywhere)
		c.addUnmarked(after, nil, func([]string) bool { return written.Output(name) })
	}
	stillShown := slices.DeleteFunc(old.texts, func(text string) bool { return !slices.Contains(former, text) })
	return append(c.texts, stillShown...)
}

var instanceKey = regexp.MustCompile(`\["([^"\\]|\\.)*"\]`)

type clearTexts struct {
	mask  seal.Mask
	texts []string
}

func always() bool             { return true }
func everywhere([]string) bool { return true }

// add asks isWritten last, since that reads the module's files.
func (c *clearTexts) add(text string, isWritten func() bool) {
	if c.mask.Hides(text) && isWritten() {
		c.texts = append(c.texts, text)
	}
}

func (c *clearTexts) addUnmarked(m marked, path []string, isWritten func(path []string) bool) {
	if m.sensitive == true {
		return
	}
	switch value := m.value.(type) {
	case []any:
		for i := range value {
			c.addUnmarked(m.index(i), path, isWritten)
		}
	case map[string]any:
		for name := range value {
			inner := append(slices.Clip(path), name)
			c.add(name, func() bool { return isWritten(inner) })
			c.addUnmarked(m.key(name), inner, isWritten)
		}
	case string:
		c.add(value, func() bool { return isWritten(path) })
	case json.Number:
		c.add(value.String(), func() bool { return isWritten(path) })
	}
}
