// Package label has the keys and values by which stacks are found, and by which a cloud's bill can be split.
package label

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
)

// A Set has values by key. It is replaced as a whole, and never changed in place.
type Set map[string]string

// The limits lie within those of the tags of AWS and Azure.
const (
	maxLabels = 40
	maxValue  = 255
)

var validKey = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.:/-]{0,62}$`)

// CheckKey adds a fault unless a label may have this key.
func CheckKey(path, key string, faults *fault.Fields) {
	if !validKey.MatchString(key) {
		faults.Add(path, "%.80q is not a label's key: use up to 63 letters, digits and _ . : / -, starting with a letter", key)
	}
}

// With returns the set with stronger labels laid over it.
func (s Set) With(stronger Set) Set {
	all := Set{}
	maps.Copy(all, s)
	maps.Copy(all, stronger)
	return all
}

// Keys returns the keys in order.
func (s Set) Keys() []string { return slices.Sorted(maps.Keys(s)) }

// String reads as "env=prod, team=data".
func (s Set) String() string {
	var pairs []string
	for _, key := range s.Keys() {
		pairs = append(pairs, key+"="+s[key])
	}
	return strings.Join(pairs, ", ")
}

// Parse reads pairs of the form key=value, and passes over blank ones.
func Parse(path string, pairs []string, faults *fault.Fields) Set {
	set := Set{}
	for _, pair := range pairs {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, value, isPair := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		_, isRepeated := set[key]
		switch {
		case !isPair:
			faults.Add(path, "%.80q must have the form key=value", pair)
		case isRepeated:
			faults.Add(path, "has the key %.80q twice", key)
		}
		set[key] = strings.TrimSpace(value)
	}
	return set
}

// An Edit names the labels that are to be different. Any other stays.
type Edit struct {
	Set   Set
	Unset []string
}

// IsEmpty reports whether the edit names no label.
func (e Edit) IsEmpty() bool { return len(e.Set)+len(e.Unset) == 0 }

// Towards returns the edit that makes one set into another.
func (s Set) Towards(wanted Set) Edit {
	e := Edit{Set: Set{}}
	for key, value := range wanted {
		if current, exists := s[key]; !exists || current != value {
			e.Set[key] = value
		}
	}
	for _, key := range s.Keys() {
		if _, stays := wanted[key]; !stays {
			e.Unset = append(e.Unset, key)
		}
	}
	return e
}

// Apply returns the set as an edit leaves it.
func (s Set) Apply(e Edit, faults *fault.Fields) Set {
	if len(e.Set) > maxLabels {
		faults.Add("labels", "may be %d at most", maxLabels)
		return s
	}
	edited := s.With(nil)
	for _, key := range e.Unset {
		if _, exists := edited[key]; !exists {
			faults.Add("unset_labels", "%.80q is not set here", key)
		}
		delete(edited, key)
	}
	for _, key := range e.Set.Keys() {
		path := fmt.Sprintf("labels.%.80s", key)
		CheckKey(path, key, faults)
		faults.CheckLabel(path, e.Set[key], maxValue)
		if strings.TrimSpace(e.Set[key]) == "" {
			faults.Add(path, "must have a value")
		}
		edited[key] = e.Set[key]
	}
	if len(edited) > maxLabels {
		faults.Add("labels", "may be %d at most", maxLabels)
	}
	return edited
}

// Rules are what a workspace says of its stacks' labels.
type Rules struct {
	Fixed    Set      // every stack has these, whatever its own are
	Required []string // the keys that an order must give
}

// CheckGiven refuses a label that the workspace would overrule unseen.
func (r Rules) CheckGiven(given Set, faults *fault.Fields) {
	for _, key := range given.Keys() {
		if fixed, isFixed := r.Fixed[key]; isFixed && fixed != given[key] {
			faults.Add("labels."+key, "is set to %q by the workspace, so leave it out", fixed)
		}
	}
}

// Missing returns the required keys that a stack with these labels of its own would lack.
func (r Rules) Missing(own Set) []string {
	all := own.With(r.Fixed)
	return slices.DeleteFunc(slices.Clone(r.Required), func(key string) bool { return all[key] != "" })
}

// CheckRequired adds a fault for each of the keys that Missing returns.
func (r Rules) CheckRequired(own Set, faults *fault.Fields) {
	for _, key := range r.Missing(own) {
		faults.Add("labels."+key, "is required in this workspace")
	}
}
