package seal

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// shortestSecret is the length below which masking would garble text and hide nothing.
const shortestSecret = 4

// A Mask hides known secrets in text. The zero Mask hides nothing.
type Mask struct{ replacer *strings.Replacer }

// NewMask returns a mask that hides these secrets: whole, line by line, quoted, in a URL, and in base64.
func NewMask(secrets ...string) Mask {
	forms := map[string]bool{}
	for _, secret := range secrets {
		for _, form := range formsOf(secret) {
			if min(len(form), len(secret)) >= shortestSecret {
				forms[form] = true
			}
		}
	}
	if len(forms) == 0 {
		return Mask{}
	}
	// The replacer prefers earlier pairs, and a secret may begin with another.
	// The first pair keeps a second masking from finding a secret within the first's own word.
	pairs := []string{Hidden, Hidden}
	for _, form := range slices.SortedFunc(maps.Keys(forms), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, form, Hidden)
	}
	return Mask{strings.NewReplacer(pairs...)}
}

// Apply returns text with each secret replaced by Hidden.
func (m Mask) Apply(text string) string {
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}

// formsOf includes each line's forms, since output is masked a line at a time.
func formsOf(secret string) []string {
	forms := encodings(secret)
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); line != secret && len(line) >= shortestSecret {
			forms = append(forms, encodings(line)...)
		}
	}
	return forms
}

func encodings(secret string) []string {
	forms := []string{secret}
	// The second round is for JSON within a quoted string, as when an engine quotes a command or a request.
	for range 2 {
		for _, text := range slices.Compact(slices.Sorted(slices.Values(forms))) {
			inJSON, _ := json.Marshal(text)
			inGo := strconv.Quote(text)
			forms = append(forms, string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1])
		}
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return append(forms, url.QueryEscape(secret), encode(secret), encode(secret+"\n"))
}

// Marked returns the values, with those that hold a whole secret, in any form that a Mask knows, marked sensitive.
func (vs Values) Marked(secrets []string) Values {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			forms = append(forms, encodings(secret)...)
		}
	}
	forms = slices.Compact(slices.Sorted(slices.Values(forms)))
	marked := Values{}
	for name, v := range vs {
		text := strings.Join(append(Leaves(v.JSON), string(v.JSON)), "\x00") // the JSON has the keys too
		v.Sensitive = v.Sensitive || slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
		marked[name] = v
	}
	return marked
}

// Secrets returns the strings and numbers within the sensitive values, but for those too short to mask.
func Secrets(sets ...Values) []string {
	var secrets []string
	for _, values := range sets {
		for _, v := range values {
			if v.Sensitive {
				secrets = append(secrets, Leaves(v.JSON)...)
			}
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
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
