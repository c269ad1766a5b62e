package portal

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/form"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/workspace"
)

// An offer is a version, with the workspaces that the person can order it into.
type offer struct {
	version    *catalog.Version
	workspaces []string
	chosen     *workspace.Workspace // nil if there is none
	choices    choices
}

func (s *Server) findOffer(v *visit) (o offer, err error) {
	if _, err := v.actor.Reach(access.Order); err != nil {
		return o, err
	}
	item, itemErr := s.Catalog.Item(v.Context(), v.actor, v.param("item"))
	all, listErr := s.Workspaces.List(v.Context(), v.actor, everything)
	o.version, err = s.Catalog.Offered(v.Context(), v.actor, v.param("item"), v.text("version"))
	if err := cmp.Or(itemErr, listErr, err); err != nil {
		return o, err
	}
	for _, w := range all.Items {
		if v.actor.MayIn(access.Order, w.ID) == nil && (item.Workspaces == nil || slices.Contains(item.Workspaces, w.Name)) {
			o.workspaces, o.chosen = append(o.workspaces, w.Name), cmp.Or(o.chosen, w)
		}
	}
	if name := v.text("workspace"); name != "" {
		o.chosen, err = s.Workspaces.Get(v.Context(), v.actor, access.Order, name)
	}
	return o, err
}

// orderPage shows the form, takes it, and draws it anew when another workspace is chosen.
func (s *Server) orderPage(v *visit) (view, error) {
	o, err := s.findOffer(v)
	if err != nil || o.chosen == nil {
		return nowhereView(v), err
	}
	choices, schema, err := s.choose(v, o.chosen, &o.version.Schema, nil)
	if err != nil {
		return nil, err
	}
	o.choices = choices
	inputs := form.New(schema, o.chosen.Reveal().Variables.Redacted(), nil)
	if inputs.Read(v.PostForm); !v.sendsInputs() {
		return orderView(v, o, inputs), nil
	}
	order := stack.Order{Workspace: o.chosen.Name, Item: o.version.Item, Version: o.version.Name, Name: v.text("name"), Lifetime: v.text("lifetime"), Preview: v.checked("preview")}
	order.Dependencies = choices.changed()
	var ordered stack.Stack
	if order.Inputs, err = inputs.Values(); err == nil {
		ordered, err = s.Stacks.Order(v.Context(), v.actor, order, v.requestKey())
	} else if _, _, more := s.Stacks.Preflight(v.Context(), v.actor, order); more != nil {
		err = more
	}
	if err == nil {
		return v.redirect("/runs/" + ordered.Run.ID)
	}
	return orderView(v, o, inputs), v.refuseInputs(inputs, err)
}

// updatePage is orderPage for a stack that exists, where the choice is of a version.
func (s *Server) updatePage(v *visit) (view, error) {
	st, err := s.permitted(v, access.Manage)
	if err != nil {
		return nil, err
	}
	w, workspaceErr := s.Workspaces.Get(v.Context(), v.actor, access.View, st.Workspace)
	version, versions, err := s.Stacks.Versions(v.Context(), v.actor, st.ID, v.text("version"))
	if err := cmp.Or(workspaceErr, err); err != nil {
		return nil, err
	}
	carried, dropped := carryInputs(&version.Schema, st.Inputs)
	choices, schema, err := s.choose(v, w, &version.Schema, st.Dependencies)
	if err != nil {
		return nil, err
	}
	inputs := form.New(schema, w.Reveal().Variables.Redacted(), carried)
	if inputs.Read(v.PostForm); !v.sendsInputs() {
		return updateView(v, st, version, versions, choices, inputs, dropped), nil
	}
	request := stack.Request{StackID: st.ID, Action: lifecycle.Update, Unset: v.PostForm["unset"], Preview: v.checked("preview")}
	request.Dependencies = choices.changed()
	if version.Name != v.text("from") { // or a form that has been open for a while would undo an upgrade
		request.Version = version.Name
	}
	var run stack.Run
	if request.Inputs, err = inputs.Values(); err == nil {
		run, err = s.Stacks.Start(v.Context(), v.actor, request, v.requestKey())
	}
	if err == nil {
		return v.redirect("/runs/" + run.ID)
	}
	return updateView(v, st, version, versions, choices, inputs, dropped), v.refuseInputs(inputs, err)
}

// carryInputs returns a stack's inputs under the names that a version has for them, and the names of those that it lacks.
func carryInputs(schema *module.Schema, inputs map[string]json.RawMessage) (map[string]json.RawMessage, []string) {
	carried, dropped := schema.Carry(schema.Given(inputs))
	return carried.Plain(), dropped
}

// sendsInputs is false when htmx posts a form only to have it drawn anew.
func (v *visit) sendsInputs() bool {
	return v.Method == http.MethodPost && v.Header.Get("HX-Request") == ""
}

// newKey goes into a form, so that sending it twice asks once.
func newKey() string { return "portal-" + rand.Text() }

// requestKey is none for a preview, after which the same form may be sent for real.
func (v *visit) requestKey() string {
	if v.checked("preview") {
		return ""
	}
	return v.text("key")
}

// refuseInputs is refuse, with each fault that has a field put beside it.
func (v *visit) refuseInputs(inputs form.Form, err error) error {
	if err := v.refuse(err); err != nil {
		return err
	}
	rest := inputs.Blame(v.problem.Fields)
	switch {
	case v.problem.Code == fault.KeyReused:
		v.problem = fault.New(fault.KeyReused, "This form has been sent before, with other values. If you mean to send these as well, send it again.")
	case rest == nil && v.problem.Code == fault.Invalid:
		v.problem = fault.New(fault.Invalid, "Nothing was sent. Mend the marked fields, and send it again.")
	case rest != nil:
		return v.refuse(rest.As(v.problem.Code))
	}
	return nil
}
