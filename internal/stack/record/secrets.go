package record

import (
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
)

// Secrets is the text that must not show in a run's log, plan or message.
type Secrets struct {
	// Given are secret inputs and workspace secrets, oldest first. Each run hands them on to the
	// stack's next, since an old value can stay in a resource long after it was changed.
	Given []string `json:"given"`

	// Found are those that a plan or state of this run marks as sensitive.
	Found []string `json:"found"`

	// Clear is the text that is shown by its own right, though something that was found lies within it.
	Clear []string `json:"clear,omitempty"`

	// Transient are a run's tokens, and what it has read from Vault. They are masked, and not stored.
	Transient []string `json:"-"`
}

// maxGiven bounds the bytes of secrets that are handed on. The oldest go first.
const maxGiven = 1 << 20

// Give adds the sensitive ones among values.
func (s *Secrets) Give(values ...seal.Values) {
	for _, set := range values {
		storable := seal.Secrets(set.Storable())
		for _, secret := range seal.Secrets(set) {
			if slices.Contains(storable, secret) {
				s.give(secret)
			} else {
				s.GiveTransient(secret)
			}
		}
	}
}

func (s *Secrets) give(secret string) {
	s.Given = slices.DeleteFunc(s.Given, func(old string) bool { return old == secret })
	s.Given = append(s.Given, secret)
}

// GiveTransient adds secrets that are not to be stored.
func (s *Secrets) GiveTransient(secrets ...string) { s.Transient = union(s.Transient, secrets) }

// KeepThoseIn makes given secrets of the transient ones that a state has, or is planned to have. The engine stores those itself,
// and later runs must mask them when Vault has other values. It reports whether there were any.
func (s *Secrets) KeepThoseIn(stored []byte) (hasKept bool) {
	if len(s.Transient) == 0 {
		return false
	}
	text := string(stored)
	for _, secret := range s.Transient {
		if !slices.Contains(s.Given, secret) && seal.NewMask(secret).Hides(text) {
			s.give(secret)
			hasKept = true
		}
	}
	return hasKept
}

// Find adds secrets that a plan or a state marks.
func (s *Secrets) Find(found []string) {
	s.Found = slices.DeleteFunc(union(s.Found, found), func(secret string) bool { return slices.Contains(s.Transient, secret) })
}

// Spare adds text that is shown by its own right. Nothing that holds a given secret is.
func (s *Secrets) Spare(texts []string) {
	s.Clear = union(s.Clear, texts)
	s.Clear = s.spared()
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (s Secrets) spared() []string {
	if len(s.Clear) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Clear), seal.NewMask(slices.Concat(s.Given, s.Transient)...).Hides)
}

// Mask returns the mask that hides them all.
func (s Secrets) Mask() seal.Mask {
	return seal.NewMaskSparing(s.spared(), slices.Concat(s.Given, s.Found, s.Transient))
}

// Mark returns the outputs, with each marked sensitive that holds a given secret or one of the attributes.
// A sensitive output's parts mark no other output: a connection's details are often offered one by one as well.
func (s Secrets) Mark(outputs seal.Values, attributes []string) seal.Values {
	return outputs.Marked(s.spared(), slices.Concat(s.Given, s.Transient, attributes))
}

// Read adds what a state marks as sensitive, and returns the part of that which is in its resources.
func (s *Secrets) Read(snapshot *state.Snapshot) (attributes []string) {
	attributes, copied := snapshot.SensitiveAttributes()
	inOutputs := seal.Secrets(snapshot.Outputs())
	s.Find(slices.Concat(attributes, inOutputs))
	if len(inOutputs) > 0 {
		text := strings.Join(inOutputs, "\x00")
		s.Find(slices.DeleteFunc(snapshot.GeneratedIDs(), func(id string) bool { return !strings.Contains(text, id) }))
	}
	s.Spare(copied)
	return attributes
}

// ReadPartial is for the state of an apply that did not succeed. That may lack the output which shows a generated value to be secret.
func (s *Secrets) ReadPartial(snapshot *state.Snapshot) { s.Find(snapshot.GeneratedIDs()) }

// Learn adds the secrets that a state shows, and returns the state's outputs with all that hold a secret marked.
// An engine cannot do that: it loses its marks in derived attributes, and knows nothing of a workspace's secrets.
func (s *Secrets) Learn(snapshot *state.Snapshot) seal.Values {
	attributes := s.Read(snapshot)
	return s.Mark(snapshot.Outputs(), attributes)
}

// HandedOn returns what the stack's next run starts with.
func (s Secrets) HandedOn() Secrets {
	first := len(s.Given)
	for size := 0; first > 0 && size < maxGiven; first-- {
		size += len(s.Given[first-1])
	}
	return Secrets{Given: s.Given[first:], Clear: s.Clear}
}
