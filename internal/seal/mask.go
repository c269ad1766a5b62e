package seal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// shortestSecret is the length below which masking would garble text and hide nothing.
const shortestSecret = 4

// A Mask hides known secrets in text. The zero Mask hides nothing.
type Mask struct {
	secrets  []string
	replacer *strings.Replacer
}

// With returns a mask that also hides every string and number within the sensitive values.
func (m Mask) With(sets ...Values) Mask {
	var secrets []string
	for _, values := range sets {
		for _, v := range values {
			if v.Sensitive {
				secrets = append(secrets, Leaves(v.JSON)...)
			}
		}
	}
	return m.WithText(secrets...)
}

// WithText returns a mask that also hides these secrets: whole, line by line, and quoted.
func (m Mask) WithText(secrets ...string) Mask {
	secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.secrets, secrets))))
	forms := map[string]bool{}
	for _, secret := range secrets {
		for _, form := range formsOf(secret) {
			if len(form) >= shortestSecret {
				forms[form] = true
			}
		}
	}
	// The replacer prefers earlier pairs, and a secret may begin with another.
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(forms), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, form, Hidden)
	}
	return Mask{secrets: secrets, replacer: strings.NewReplacer(pairs...)}
}

// Secrets returns what the mask hides.
func (m Mask) Secrets() []string { return m.secrets }

// Apply returns text with each secret replaced by Hidden.
func (m Mask) Apply(text string) string {
	if len(m.secrets) == 0 {
		return text
	}
	return m.replacer.Replace(text)
}

func formsOf(secret string) []string {
	inJSON, _ := json.Marshal(secret)
	inGo := strconv.Quote(secret)
	forms := []string{secret, string(inJSON[1 : len(inJSON)-1]), inGo[1 : len(inGo)-1]}
	for line := range strings.Lines(secret) {
		forms = append(forms, strings.TrimSpace(line))
	}
	return forms
}

// Leaves returns the text of every string and number in a JSON value, object keys aside.
func Leaves(value json.RawMessage) []string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return nil
	}
	return appendLeaves(nil, decoded)
}

func appendLeaves(leaves []string, value any) []string {
	switch v := value.(type) {
	case string:
		leaves = append(leaves, v)
	case json.Number:
		leaves = append(leaves, v.String())
	case []any:
		for _, element := range v {
			leaves = appendLeaves(leaves, element)
		}
	case map[string]any:
		for _, element := range v {
			leaves = appendLeaves(leaves, element)
		}
	}
	return leaves
}
