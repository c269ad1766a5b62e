package blueprint

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// withPlan returns a change that stores all the plans beneath a run as that run's own, and then goes on with that review.
func (w *walk) withPlan(verb string, run *lifecycle.Run, then func(plan.Review, time.Time) error) Change {
	return Change{What: verb + " " + cmp.Or(run.Path, run.ID), Apply: func(now time.Time) (Written, error) {
		p := w.aggregate(run)
		w.setPlan(run, p)
		err := then(p.Review, now)
		return Written{Run: run, HasPlan: true}, err
	}}
}

// setPlan gives a run that coordinates its plan. A digest that has been approved stays, and covers what it covered.
func (w *walk) setPlan(run *lifecycle.Run, p Plan) {
	if run.Plan.ApprovedBy == "" {
		digest := sha256.Sum256(fmt.Append(nil, run.ID, run.Version, p.Covers))
		run.Plan.Digest = hex.EncodeToString(digest[:])
	} else {
		p.Covers = w.Plans[run.ID].Covers
	}
	run.Plan.Changes = p.Review.Changes
	run.Plan.Denied = p.Review.Ruled(plan.Deny) != ""
	w.Plans[run.ID] = p
}

// aggregate returns the plans beneath a run as one, with a line for each component.
func (w *walk) aggregate(run *lifecycle.Run) Plan {
	p := Plan{Covers: map[string]string{}}
	notes := w.notesBeneath(run)
	w.include(&p, run, notes)
	for _, note := range notes {
		hasRun := func(c plan.Component) bool {
			return c.Address == note.Address && c.Action != string(lifecycle.Destroy) && c.RunID != ""
		}
		isOwnModule := note.StackID != "" && note.Action == "" && !note.Shared
		if note.Status != plan.Deferred || isOwnModule || !slices.ContainsFunc(p.Review.Components, hasRun) {
			p.Review.Components = append(p.Review.Components, note)
		}
	}
	w.addRemarks(run, p.Review.Components)
	slices.SortStableFunc(p.Review.Components, func(a, b plan.Component) int { return strings.Compare(a.Address, b.Address) })
	return p
}

func (w *walk) include(p *Plan, parent *lifecycle.Run, notes []plan.Component) {
	for _, run := range w.currentChildren(parent) {
		if w.isSetAside(run, notes) {
			continue
		}
		if run.Place == lifecycle.Component {
			p.Review.Components = append(p.Review.Components, w.componentLine(run))
		}
		if run.Coordinates {
			w.include(p, run, notes)
			continue
		}
		if !run.HasPlan() {
			continue
		}
		part := w.Plans[run.ID].Review
		first := len(p.Review.Resources)
		p.Review.Include(run.Path, part)
		for i := first; i < len(p.Review.Resources); i++ {
			p.Review.Resources[i].RunID = run.ID
		}
		if run.IsPreview() {
			p.Review.Waits = cmp.Or(p.Review.Waits, part.Waits)
		}
		p.Covers[run.ID] = run.Plan.Digest
		p.Parts = append(p.Parts, run.ID)
	}
}

// isSetAside reports whether a run has ended with a plan that does not count: its component is deferred, or lives on after all.
func (w *walk) isSetAside(run *lifecycle.Run, notes []plan.Component) bool {
	if !run.IsDone() || w.hasApplied(run) {
		return false
	}
	return w.failedTooEarly(run) || slices.ContainsFunc(notes, func(note plan.Component) bool {
		if run.Action == lifecycle.Destroy {
			return note.Status != plan.Deferred && note.StackID == run.StackID && note.Address == run.Path
		}
		isRefused := w.Plans[run.ID].Review.Refusal() != ""
		return note.Status == plan.Deferred && note.Address == run.Path && isRefused && !w.Runs[run.ParentID].IsWindingDown()
	})
}

func (w *walk) componentLine(run *lifecycle.Run) plan.Component {
	stack := w.Stacks[run.StackID]
	line := plan.Component{
		Address: run.Path,
		Item:    stack.Item,
		Shared:  stack.Kind == lifecycle.SharedComponent,
		StackID: stack.ID,
		RunID:   run.ID,
		Action:  string(run.Action),
		Digest:  run.Plan.Digest,
		Status:  plan.Failed,
	}
	switch {
	case !run.IsDone(), run.Status == lifecycle.Succeeded && run.OnlyReads():
		line.Status = plan.Planned
	case run.Status == lifecycle.Succeeded:
		line.Status = plan.Applied
	}
	parent := w.Runs[run.ParentID]
	for _, link := range w.Links[parent.StackID] {
		if from := lifecycle.JoinAddress(parent.Path, link.Address); link.ComponentID == stack.ID && from != run.Path && !line.Shared {
			line.MovedFrom = from
		}
	}
	return line
}

// notesBeneath returns the components beneath a run that have no run. For a part of the tree that the walk
// has not looked into, since it has ended or is winding down, they come from the plan that was last stored.
func (w *walk) notesBeneath(run *lifecycle.Run) (notes []plan.Component) {
	if run.IsDone() || run.IsWindingDown() {
		return w.storedNotes(run)
	}
	isBeneath := func(address string) bool {
		return run.Path == "" || address == run.Path || strings.HasPrefix(address, run.Path+".")
	}
	for _, note := range w.notes {
		isItself := note.Address == run.Path && note.StackID != run.StackID // another component at the same address
		if isBeneath(note.Address) && !isItself {
			notes = append(notes, note)
		}
	}
	if run.IsPreview() {
		return notes
	}
	return append(notes, w.notesOfEnded(run)...)
}

func (w *walk) notesOfEnded(parent *lifecycle.Run) (notes []plan.Component) {
	for _, run := range w.currentChildren(parent) {
		switch {
		case !run.Coordinates:
		case run.Status == lifecycle.Succeeded:
			notes = append(notes, w.storedNotes(run)...)
		case !run.IsDone():
			notes = append(notes, w.notesOfEnded(run)...)
		}
	}
	return notes
}

// storedNotes leaves out a deferred module that has been given a run since.
func (w *walk) storedNotes(run *lifecycle.Run) (notes []plan.Component) {
	hasOwnRun := map[string]bool{}
	for _, leaf := range w.leaves(run) {
		if leaf.Place == lifecycle.OwnModule && !w.failedTooEarly(leaf) {
			hasOwnRun[leaf.StackID] = true
		}
	}
	for _, c := range w.Plans[run.ID].Review.Components {
		if c.RunID == "" && (c.Status != plan.Deferred || !hasOwnRun[c.StackID]) {
			notes = append(notes, c)
		}
	}
	return notes
}

// addRemarks marks the components whose retain or key the run changes. What an earlier plan of the run has shown stays,
// since by the run's end the change has been made.
func (w *walk) addRemarks(run *lifecycle.Run, components []plan.Component) {
	shown := map[string]plan.Component{}
	for _, c := range w.Plans[run.ID].Review.Components {
		if c.Remarks() != nil {
			shown[c.StackID] = c
		}
	}
	for i, c := range components {
		if c.Status == plan.Released {
			continue
		}
		components[i].MovedFrom = cmp.Or(c.MovedFrom, shown[c.StackID].MovedFrom)
		components[i].Retain = shown[c.StackID].Retain
		if retained, changes := w.newRetains[c.StackID]; changes {
			components[i].Retain = &retained
		}
	}
}
