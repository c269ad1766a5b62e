package seal

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Hidden stands in for a secret wherever one would be shown.
const Hidden = "(sensitive)"

// A Value is an input, a workspace variable or an output. It stays JSON, so that numbers keep every digit.
type Value struct {
	JSON      json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
	Enforced  bool            `json:"enforced,omitempty"` // of a workspace variable: it beats an order's input
}

// Values holds values by name.
type Values map[string]Value

// Redacted returns the values with the JSON of the sensitive ones left out.
func (vs Values) Redacted() Values {
	redacted := make(Values, len(vs))
	for name, v := range vs {
		if v.Sensitive {
			v.JSON = nil
		}
		redacted[name] = v
	}
	return redacted
}

// Plain returns the bare values, secrets included.
func (vs Values) Plain() map[string]json.RawMessage {
	plain := make(map[string]json.RawMessage, len(vs))
	for name, v := range vs {
		plain[name] = v.JSON
	}
	return plain
}

// Differing returns, in order, the names whose JSON is not the same in both sets.
func (vs Values) Differing(other Values) (names []string) {
	for name, v := range vs {
		if !bytes.Equal(v.JSON, other[name].JSON) {
			names = append(names, name)
		}
	}
	for name, v := range other {
		if _, inBoth := vs[name]; !inBoth && v.JSON != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
