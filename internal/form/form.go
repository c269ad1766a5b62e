// Package form lays out an item's inputs as the fields of a web form, and reads back what was posted. It draws nothing.
//
// Only an input that the person has touched is sent. So a default stays a default, a secret need not be typed
// again, and a form that has been open for a while undoes nobody else's change.
package form

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
)

// A Form has the inputs that a person may set, in the order declared.
type Form []*Input

// An Input is a top-level field.
type Input struct {
	*Field

	Was           string // the digest of what it posts while nobody touches it
	Touched       bool
	Set           bool // the stack has a value of its own
	FromWorkspace bool // the workspace has one

	isCleared bool
}

// New returns the form for an order, or with a stack's own inputs for an update. Secrets come without their values.
func New(schema *module.Schema, workspace seal.Values, own map[string]json.RawMessage) (form Form) {
	for _, in := range schema.Inputs {
		shared, isShared := workspace[in.Name]
		if in.Fixed != "" || shared.Enforced || in.OffForm && (!in.Required || isShared) {
			continue
		}
		fallback := in.Default
		if isShared {
			fallback = shared.JSON
		}
		value, isSet := own[in.Name]
		if in.Sensitive = in.Secret() || string(value) == `"`+seal.Hidden+`"`; in.Sensitive {
			value, fallback = nil, nil
		}
		shape := inputShape(in, fallback)
		shape.Required = in.Required && !isShared
		field := shape.filled("in."+in.Name, value)
		if shape.Required && !isSet && shape.element != nil {
			field.addRow("", nil)
		}
		untouched := url.Values{}
		field.post(untouched)
		form = append(form, &Input{Field: field, Was: digest(untouched), Set: isSet, FromWorkspace: isShared})
	}
	return form
}

// Read takes over the inputs that were touched.
func (form Form) Read(posted url.Values) {
	byInput := map[string]url.Values{}
	for name, texts := range posted {
		input := inputName.FindString(name)
		if byInput[input] == nil {
			byInput[input] = url.Values{}
		}
		byInput[input][name] = texts
	}
	for _, in := range form {
		own := byInput[in.Name]
		if was := own.Get(in.Name + DigestSuffix); own != nil && digest(own) != was {
			in.Field, in.Was, in.Touched = in.read(in.Name, own), was, true
		}
	}
}

var inputName = regexp.MustCompile(`^in\.[^.~]+`)

func digest(posted url.Values) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(posted)) {
		for _, text := range slices.Sorted(slices.Values(posted[name])) {
			if text != "" && !strings.HasSuffix(name, DigestSuffix) {
				fmt.Fprintf(sum, "%q%q", name, asTyped.Replace(text))
			}
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// Values returns the inputs to send, or an error if a field has a Problem.
func (form Form) Values() (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	for _, in := range form {
		value, given := in.value("inputs." + in.key)
		switch {
		case !in.Touched && (in.Set || !in.Required || in.Kind != Group && in.Kind != Choices):
		case in.Kind == Group && in.Set && in.fallback != nil && in.look() == in.initial:
			values[in.key] = in.fallback
			in.isCleared = true
		case given:
			values[in.key], _ = json.Marshal(value) // it is made of JSON's own parts
		case in.Faulty() || !in.Set || in.Secret:
		case in.fallback != nil:
			values[in.key] = in.fallback
			in.isCleared = true
		default:
			in.Problem = "cannot be left blank"
		}
	}
	if slices.ContainsFunc(form, (*Input).Faulty) {
		return values, fault.New(fault.Invalid, "Some fields cannot be read as they are.")
	}
	return values, nil
}

// Cleared returns the inputs that were set, and that Values has found blank and given their defaults. An update unsets those instead.
func (form Form) Cleared() (names []string) {
	for _, in := range form {
		if in.isCleared {
			names = append(names, in.key)
		}
	}
	return names
}

// Blame puts faults beside their fields, and returns those that have none.
func (form Form) Blame(faults fault.Fields) (rest fault.Fields) {
	unread := map[string]bool{} // they were not sent whole, so more faults would mislead
	for _, in := range form {
		unread[in.key] = in.Faulty()
	}
	for _, f := range faults {
		i := slices.IndexFunc(form, func(in *Input) bool { return in.find(f.Path) != nil })
		if i < 0 {
			rest = append(rest, f)
		} else if field := form[i].find(f.Path); !unread[form[i].key] {
			field.Problem = strings.TrimSpace(field.Problem + " " + f.Message)
		}
	}
	return rest
}

// Split returns the inputs that are shown at once, and those that are folded away.
func (form Form) Split() (first, more Form) {
	for _, in := range form {
		if in.Required || in.Set {
			first = append(first, in)
		} else {
			more = append(more, in)
		}
	}
	return first, more
}
