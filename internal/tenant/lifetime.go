package tenant

import (
	"cmp"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
)

// Lifetimes bound how long the stacks of an item or a workspace live. 0 is for ever.
type Lifetimes struct{ Default, Max time.Duration }

// A LifetimeChange names the lifetimes that are to be different, as fault.ReadDuration takes them.
type LifetimeChange struct{ Default, Max string }

// Apply makes a change.
func (l *Lifetimes) Apply(c LifetimeChange, faults *fault.Fields) {
	faults.ReadDuration("default_lifetime", c.Default, &l.Default)
	faults.ReadDuration("max_lifetime", c.Max, &l.Max)
	if l.Max > 0 && l.Default > l.Max {
		faults.Add("default_lifetime", "is %s, which is longer than the maximum, %s", fault.Duration(l.Default), fault.Duration(l.Max))
	}
}

// And returns what holds where both rules do: the shorter of each, and a default within the maximum.
func (l Lifetimes) And(other Lifetimes) Lifetimes {
	shorter := func(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }
	longest := shorter(l.Max, other.Max)
	return Lifetimes{Default: shorter(shorter(l.Default, other.Default), longest), Max: longest}
}

// Details words the lifetimes for the audit trail.
func (l Lifetimes) Details() Details {
	return Details{"default_lifetime": fault.Duration(l.Default), "max_lifetime": fault.Duration(l.Max)}
}
