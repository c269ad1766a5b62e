package form

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/stackyard/stackyard/internal/module"
)

// What is posted beside a field's own texts has its name and one of these, which no input's name can hold.
const (
	RowsSuffix   = "~rows"   // the ids of a list's or a map's rows, in order
	KeySuffix    = "~key"    // the key of a map's row
	DigestSuffix = "~digest" // the digest of an input's texts when the form was made
	ExactSuffix  = "~exact"  // a field's Exact
	ShownSuffix  = "~shown"  // the form had this field, which says something also by posting nothing
)

// A Field is a Shape with what is in it.
type Field struct {
	*Shape

	Name    string   // of its control
	Texts   []string // one, or for Choices any number
	Parts   []*Field // a group's attributes, or the rows of a list or a map
	ID, Key string   // of a row
	Problem string

	// Exact is the value that it was filled with, if its look does not tell: null for an object, or a string of spaces.
	Exact json.RawMessage

	path string // in faults
}

// filled returns a field that holds a value, or for nil is as a person first sees it.
func (s *Shape) filled(name string, value json.RawMessage) *Field {
	f := &Field{Shape: s, Name: name}
	if s.hides(value) {
		f.Exact = value
	}
	if value == nil && s.Kind >= Choices || s.Kind == Switch && (value == nil || string(value) == "null") {
		value = s.fallback
	}
	var elements []json.RawMessage
	var attributes map[string]json.RawMessage
	_, _ = json.Unmarshal(value, &elements), json.Unmarshal(value, &attributes) // it is at most one of the two
	switch s.Kind {
	case Choices:
		for _, element := range elements {
			f.Texts = append(f.Texts, textOf(element, cty.String))
		}
	case Group:
		for i, part := range s.parts {
			inner := attributes[part.key]
			if i < len(elements) {
				inner = elements[i]
			}
			f.Parts = append(f.Parts, part.filled(name+"."+part.key, inner))
		}
	case List:
		for _, element := range elements {
			f.addRow("", element)
		}
	case Map:
		for _, key := range slices.Sorted(maps.Keys(attributes)) {
			f.addRow(key, attributes[key])
		}
	default:
		f.Texts = []string{textOf(value, s.want)}
	}
	return f
}

func (s *Shape) hides(value json.RawMessage) bool {
	var text string
	if !bytes.HasPrefix(value, []byte(`"`)) || json.Unmarshal(value, &text) != nil {
		return s.Kind >= Choices && slices.Contains([]string{"null", "[]", "{}"}, string(value))
	}
	trimmed := strings.TrimSpace(text)
	return text != "" && (trimmed == "" || trimmed == module.FormEmpty || trimmed == module.FormNull || strings.ContainsAny(text, "\r\x00"))
}

// isExact reports whether the field has an Exact, and still looks like it.
func (f *Field) isExact() bool {
	return json.Valid(f.Exact) && f.filled("", f.Exact).look() == f.look()
}

// Hidden returns what a page must post beside the field's controls.
func (f *Field) Hidden() map[string]string {
	hidden := map[string]string{}
	if f.speaksBySilence() {
		hidden[f.Name+ShownSuffix] = "1"
	}
	if f.Exact != nil {
		hidden[f.Name+ExactSuffix] = string(f.Exact)
	}
	return hidden
}

func (s *Shape) speaksBySilence() bool {
	return s.Kind == Switch || s.Kind >= Choices && s.Kind != Group
}

// post adds what a browser would send for the field.
func (f *Field) post(posted url.Values) {
	for name, text := range f.Hidden() {
		posted.Set(name, text)
	}
	if f.Kind != Switch || f.Text() == "true" {
		posted[f.Name] = f.Texts
	}
	for _, part := range f.Parts {
		if part.post(posted); f.element != nil {
			posted.Add(f.Name+RowsSuffix, part.ID)
			posted.Set(part.Name+KeySuffix, part.Key)
		}
	}
}

func (f *Field) addRow(key string, value json.RawMessage) {
	row := f.row(strconv.Itoa(len(f.Parts)), value)
	row.Key = key
	f.Parts = append(f.Parts, row)
}

func (f *Field) row(id string, value json.RawMessage) *Field {
	row := f.element.filled(f.Name+"."+id, value)
	row.ID = id
	return row
}

// NewRow returns a blank row. A page copies it, with an id of its own choice wherever the row's ID stands.
func (f *Field) NewRow() *Field {
	return f.row(newRowID+strconv.Itoa(strings.Count(f.Name, "."))+"-", nil)
}

// newRowID is in nobody's text.
var newRowID = rand.Text()

// read returns a field as it was posted, perhaps from the form of another version or workspace.
func (s *Shape) read(name string, posted url.Values) *Field {
	if s.speaksBySilence() && !posted.Has(name+ShownSuffix) && posted.Get(name) == "" {
		return s.filled(name, nil)
	}
	f := &Field{Shape: s, Name: name}
	if posted.Has(name + ExactSuffix) {
		f.Exact = json.RawMessage(posted.Get(name + ExactSuffix))
	}
	switch s.Kind {
	case Choices:
		f.Texts = posted[name]
	case Switch:
		f.Texts = []string{cmp.Or(posted.Get(name), "false")}
	case Group:
		for _, part := range s.parts {
			f.Parts = append(f.Parts, part.read(name+"."+part.key, posted))
		}
	case List, Map:
		seen := map[string]bool{}
		for _, id := range posted[name+RowsSuffix] {
			if !seen[id] && !strings.Contains(id, ".") { // or one row could be read any number of times
				row := s.element.read(name+"."+id, posted)
				row.ID, row.Key, seen[id] = id, posted.Get(row.Name+KeySuffix), true
				f.Parts = append(f.Parts, row)
			}
		}
	default:
		f.Texts = []string{asTyped.Replace(posted.Get(name))}
	}
	return f
}

// asTyped undoes what browsers make of a line's end, and makes alike what they cannot tell apart.
var asTyped = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

// Text returns a single value's text.
func (f *Field) Text() string { return strings.Join(f.Texts, "") }

// look is the same for two fields of one shape that look the same.
func (f *Field) look() string {
	sum := sha256.New()
	f.describe(sum)
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

func (f *Field) describe(w io.Writer) {
	texts := strings.Join(slices.Sorted(slices.Values(f.Texts)), "\x01")
	fmt.Fprintf(w, "%q%d", asTyped.Replace(texts), len(f.Parts))
	for _, part := range f.Parts {
		fmt.Fprintf(w, "%q", part.Key)
		part.describe(w)
	}
}

// value returns the field as JSON would decode it, and false if it is a blank. It notes what it cannot read as a Problem.
func (f *Field) value(path string) (_ any, given bool) {
	if f.path = path; f.isExact() {
		return f.Exact, true
	}
	switch f.Kind {
	case Choices:
		chosen := []any{}
		for _, text := range f.Texts {
			if value, given := f.readText(text, f.want.ElementType()); given {
				chosen = append(chosen, value)
			}
		}
		return chosen, true
	case Group:
		return f.groupValue(), true
	case List:
		list := []any{}
		for _, row := range f.Parts {
			if value, given := row.value(fmt.Sprintf("%s[%d]", path, len(list))); given {
				list = append(list, value)
			} else {
				row.path = ""
			}
		}
		return list, true
	case Map:
		return f.mapValue(), true
	default:
		return f.readText(f.Text(), f.want)
	}
}

func (f *Field) groupValue() any {
	object, tuple := map[string]any{}, []any{}
	for _, part := range f.Parts {
		path := f.path + "." + part.key
		if f.want.IsTupleType() {
			path = f.path + "[" + part.key + "]"
		}
		value, given := part.value(path)
		if tuple = append(tuple, value); given && (part.Required || part.isExact() || part.look() != part.initial) {
			object[part.key] = value
		}
	}
	if f.want.IsTupleType() {
		return tuple
	}
	return object
}

func (f *Field) mapValue() any {
	entries := map[string]any{}
	for _, row := range f.Parts {
		value, given := row.value(fmt.Sprintf("%s[%q]", f.path, row.Key))
		switch _, twice := entries[row.Key]; {
		case row.Key == "" && row.look() == row.initial:
		case strings.TrimSpace(row.Key) == "":
			row.Problem = "needs a key"
		case twice:
			row.Problem = "has the key of an earlier row"
		case !given:
			row.Problem = cmp.Or(row.Problem, "needs a value; for one that is empty, write "+module.FormEmpty)
		default:
			entries[row.Key] = value
		}
	}
	return entries
}

func (f *Field) readText(text string, want cty.Type) (_ any, given bool) {
	if strings.TrimSpace(text) == "" {
		return nil, false
	}
	staysText := f.isUntyped && !strings.ContainsAny(text, `"[{`) // as with terraform -var
	if want == cty.DynamicPseudoType && json.Valid([]byte(text)) && !staysText {
		return json.RawMessage(text), true
	}
	value, err := module.ReadText(text, want)
	if err != nil {
		f.Problem = err.Error()
	}
	return value, err == nil
}

// find returns the innermost field that a fault's path lies in, or nil.
func (f *Field) find(path string) *Field {
	if rest, within := strings.CutPrefix(path, f.path); f.path == "" || !within || rest != "" && rest[0] != '.' && rest[0] != '[' {
		return nil
	}
	for _, part := range f.Parts {
		if found := part.find(path); found != nil {
			return found
		}
	}
	return f
}

// Faulty reports whether the field, or any within it, has a problem.
func (f *Field) Faulty() bool {
	return f.Problem != "" || slices.ContainsFunc(f.Parts, (*Field).Faulty)
}
