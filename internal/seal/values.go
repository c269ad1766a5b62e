package seal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
)

// Hidden stands in for a secret wherever one would be shown.
const Hidden = "(sensitive)"

// A Value is an input, a workspace variable or an output. It stays JSON, so that numbers keep every digit.
type Value struct {
	JSON      json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
	Enforced  bool            `json:"enforced,omitempty"` // of a workspace variable: it beats an order's input
	File      bool            `json:"file,omitempty"`     // of an environment variable: a run gets a file with the value, and that file's path

	// Vault says where each run reads the value. Until then it has no JSON.
	Vault string `json:"vault,omitempty"`

	// Digest is set on a value that a run has for itself alone, such as one from Vault, and is stored in its place.
	Digest string `json:"digest,omitempty"`
}

// IsSet reports whether there is a value, though it may not be at hand.
func (v Value) IsSet() bool { return v.JSON != nil || v.Vault != "" || v.Digest != "" }

// IsWithheld reports whether there is a value that is not at hand.
func (v Value) IsWithheld() bool { return v.IsSet() && v.JSON == nil }

// IsTransient reports whether the value must not be stored.
func (v Value) IsTransient() bool { return v.Vault != "" || v.Digest != "" }

// Transient returns the value as one of which only a digest may be stored.
func (v Value) Transient() Value {
	sum := sha256.Sum256(v.JSON)
	v.Digest = hex.EncodeToString(sum[:])
	return v
}

// Equals reports whether two values are the same, as far as can be told of those that are withheld.
func (v Value) Equals(other Value) bool {
	if v.Digest != "" && other.Digest != "" {
		return v.Digest == other.Digest
	}
	return v.Vault == other.Vault && v.IsWithheld() == other.IsWithheld() && bytes.Equal(v.JSON, other.JSON)
}

// Shown returns the value as people may see it: nil if it is not set, and [Hidden] if it is secret, or is to be taken for that.
func (v Value) Shown(isSecret bool) json.RawMessage {
	if v.IsSet() && (isSecret || v.Sensitive || v.IsWithheld()) {
		return json.RawMessage(`"` + Hidden + `"`)
	}
	return v.JSON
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

// Shown returns the values as people may see them.
func (vs Values) Shown() map[string]json.RawMessage {
	shown := make(map[string]json.RawMessage, len(vs))
	for name, v := range vs {
		shown[name] = v.Shown(false)
	}
	return shown
}

// Storable returns the values with the JSON of the transient ones left out.
func (vs Values) Storable() Values {
	storable := maps.Clone(vs)
	for name, v := range vs {
		if v.IsTransient() {
			v.JSON = nil
			storable[name] = v
		}
	}
	return storable
}

// Plain returns the bare values that are at hand, secrets included.
func (vs Values) Plain() map[string]json.RawMessage {
	plain := make(map[string]json.RawMessage, len(vs))
	for name, v := range vs {
		if !v.IsWithheld() {
			plain[name] = v.JSON
		}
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
