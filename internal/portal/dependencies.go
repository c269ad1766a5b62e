package portal

import (
	"cmp"
	"slices"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A choice is a form's control for one dependency.
type choice struct {
	module.Dependency
	candidates []stack.Candidate
	chosen     string // a candidate's id, or ""
	was        string // the stack's own
}

func (c choice) control(redrawAt string) control {
	ctl := control{
		name:    "dependencies." + c.Name,
		label:   cmp.Or(c.Label, words(c.Name)),
		value:   c.chosen,
		help:    cmp.Or(c.Description, "A stack of "+c.Item+", whose outputs this one uses."),
		options: []string{""},
		labels:  map[string]string{},
		blank:   "Choose…",
		extra:   redraws(redrawAt),
	}
	if len(c.candidates) == 0 {
		ctl.help = "No stack of " + c.Item + " is visible to this workspace. Order one first, or ask its owner to share one."
	}
	for _, candidate := range c.candidates {
		ctl.options = append(ctl.options, candidate.ID)
		ctl.labels[candidate.ID] = candidate.Workspace + " / " + candidate.Name
	}
	return ctl
}

type choices []choice

// changed returns the dependencies to send: those that the stack does not have already.
func (all choices) changed() map[string]string {
	changed := map[string]string{}
	for _, c := range all {
		if c.chosen != "" && c.chosen != c.was {
			changed[c.Name] = c.chosen
		}
	}
	return changed
}

// choose reads a form's dependencies, and returns the schema with the options that they give.
func (s *Server) choose(v *visit, w *workspace.Workspace, schema *module.Schema, has map[string]string) (choices, *module.Schema, error) {
	var all choices
	chosen := map[string]string{}
	for _, d := range schema.Dependencies {
		found, err := s.Stacks.Candidates(v.Context(), v.actor, w.Name, d.Item, everything)
		if err != nil {
			return nil, nil, err
		}
		c := choice{Dependency: d, candidates: found.Items, was: has[d.Name]}
		c.chosen = cmp.Or(v.text("dependencies."+d.Name), c.was)
		isOffered := slices.ContainsFunc(c.candidates, func(candidate stack.Candidate) bool { return candidate.ID == c.chosen })
		if !isOffered && !v.sendsInputs() { // it was chosen for another workspace
			c.chosen = c.was
		}
		chosen[d.Name] = c.chosen
		all = append(all, c)
	}
	schema, err := s.Stacks.FormSchema(v.Context(), v.actor, w, schema, chosen)
	return all, schema, err
}

func (s *Server) shareStack(v *visit) (string, error) {
	names := v.names("visible_to")
	st, err := s.Stacks.Edit(v.Context(), v.actor, v.param("id"), stack.Edit{VisibleTo: &names})
	return "/stacks/" + st.ID + "?saved", err
}

// drawDependencies draws a stack with the stacks that it uses, or with those that use it.
func drawDependencies(st stack.Stack, relations []stack.Relation, areDependents bool) drawing {
	self := box{id: st.ID, name: st.Name, note: "this stack"}
	var uses []use
	for _, r := range relations {
		other := box{id: r.StackID, name: r.StackName, note: r.Item + " in " + r.Workspace, isHidden: !r.CanView}
		if areDependents {
			uses = append(uses, use{user: other, used: self})
		} else {
			uses = append(uses, use{user: self, used: other})
		}
	}
	return layOut(uses, "Stacks on the left, and the stacks that they depend on to the right")
}
