package seal

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/stackyard/stackyard/internal/fault"
)

// shortestSecret is the length below which masking would garble text and hide nothing.
const shortestSecret = 4

// A Mask hides known secrets in text. The zero Mask hides nothing.
type Mask struct{ replacer *strings.Replacer }

// NewMask returns a mask that hides these secrets: whole, line by line, quoted, in a URL, and in base64.
func NewMask(secrets ...string) Mask { return NewMaskSparing(nil, secrets) }

// NewMaskSparing is NewMask, but leaves each of the spared texts as it is, also where a secret lies within one.
func NewMaskSparing(spared, secrets []string) Mask { return newMask(spared, secrets, formsOf) }

func newMask(spared, secrets []string, formsOf func(string) []string) Mask {
	replacements := map[string]string{}
	for _, secret := range secrets {
		for _, form := range formsOf(secret) {
			if min(len(form), len(secret)) >= shortestSecret {
				replacements[form] = Hidden
			}
		}
	}
	if len(replacements) == 0 {
		return Mask{}
	}
	for _, text := range spared {
		replacements[text] = text
	}
	// The replacer prefers earlier pairs, and a secret may begin with another.
	// The first pair keeps a second masking from finding a secret within the first's own word.
	pairs := []string{Hidden, Hidden}
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, text := range slices.SortedFunc(maps.Keys(replacements), longestFirst) {
		pairs = append(pairs, text, replacements[text])
	}
	return Mask{strings.NewReplacer(pairs...)}
}

// Hides reports whether the mask changes the text.
func (m Mask) Hides(text string) bool { return m.Apply(text) != text }

var instanceKey = regexp.MustCompile(`\["([^"\\]|\\.)*"\]`)

// Address masks the keys in a resource's address. The rest of an address is the module's source, and no secret.
func (m Mask) Address(address string) string {
	if !m.Hides(address) {
		return address
	}
	return instanceKey.ReplaceAllStringFunc(address, m.Apply)
}

// Column makes text from a state or a plan fit for a database column that is in clear.
func (m Mask) Column(text string) string { return fault.Sentence(m.Apply(text)) }

// AddressColumn is Column for a resource's address.
func (m Mask) AddressColumn(address string) string { return fault.Sentence(m.Address(address)) }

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
	// An engine normalises every string, so it shows a secret with a combining accent in another spelling.
	if composed := norm.NFC.String(secret); composed != secret {
		return append(spellings(secret), spellings(composed)...)
	}
	return spellings(secret)
}

func spellings(secret string) []string {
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

// Marked returns the values, with those marked sensitive that hold a whole secret outside the spared texts.
func (vs Values) Marked(spared, secrets []string) Values {
	mask := newMask(spared, secrets, encodings)
	marked := Values{}
	for name, v := range vs {
		text := strings.Join(append(Leaves(v.JSON), string(v.JSON)), "\x00") // the JSON has the keys too
		v.Sensitive = v.Sensitive || mask.Hides(text)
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

// MarkedLeaves returns the secrets in a value that an engine marks as sensitive. A switch in a map of secrets is none.
func MarkedLeaves(value json.RawMessage) []string {
	return slices.DeleteFunc(Leaves(value), func(leaf string) bool { return leaf == "true" || leaf == "false" })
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
