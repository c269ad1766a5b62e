package portal

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/stackyard/stackyard/internal/label"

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

// findOffer settles for what can be had, if the form's version or workspace cannot. It then notes a problem, so that nothing is ordered.
func (s *Server) findOffer(v *visit) (o offer, err error) {
	if _, err := v.actor.Reach(access.Order); err != nil {
		return o, err
	}
	item, itemErr := s.Catalog.Item(v.Context(), v.actor, v.param("item"))
	all, listErr := s.Workspaces.List(v.Context(), v.actor, everything)
	if err := cmp.Or(itemErr, listErr); err != nil {
		return o, err
	}
	wanted := v.text("workspace")
	for _, w := range all.Items {
		if v.actor.MayIn(access.Order, w.ID) != nil || item.Workspaces != nil && !slices.Contains(item.Workspaces, w.Name) {
			continue
		}
		o.workspaces = append(o.workspaces, w.Name)
		if o.chosen == nil || w.Name == wanted {
			o.chosen = w
		}
	}
	if o.chosen == nil {
		return o, nil
	}
	if wanted != "" && wanted != o.chosen.Name {
		v.PostForm.Del("workspace")
		_ = v.refuse(fault.New(fault.Forbidden, "You cannot order %s into %.80s. Choose another workspace.", item.Name, wanted)) // it is a fault
	}
	return o, s.findVersion(v, &o)
}

func (s *Server) findVersion(v *visit, o *offer) (err error) {
	pinned := o.chosen.ItemVersions[v.param("item")]
	o.version, err = s.Catalog.Offered(v.Context(), v.actor, v.param("item"), cmp.Or(pinned, v.text("version")))
	if !fault.Is(err, fault.VersionRetired) {
		return err
	}
	retired := err
	o.version, err = s.Catalog.Offered(v.Context(), v.actor, v.param("item"), "")
	if err != nil {
		return retired
	}
	return v.refuse(fault.New(fault.VersionRetired, "%v This form is now for version %s, with what you have typed.", retired, o.version.Name))
}

// earlierRun returns the run whose inputs the form starts from, or none.
func (s *Server) earlierRun(v *visit) (stack.Run, error) {
	if v.text("again") == "" {
		return stack.Run{}, nil
	}
	return s.Stacks.GetRun(v.Context(), v.actor, v.text("again"))
}

// orderPage shows the form, takes it, and draws it anew when another workspace is chosen.
func (s *Server) orderPage(v *visit) (view, error) {
	o, err := s.findOffer(v)
	if err != nil || o.chosen == nil {
		return nowhereView(v), err
	}
	earlier, err := s.earlierRun(v)
	if err != nil {
		return nil, err
	}
	choices, schema, err := s.choose(v, o.chosen, &o.version.Schema, earlier.Dependencies)
	if err != nil {
		return nil, err
	}
	o.choices = choices
	carried, _ := carryInputs(schema, earlier.Inputs)
	inputs := form.New(schema, o.chosen.Reveal().Variables.Redacted(), carried)
	inputs.Read(v.PostForm)
	if !v.sendsInputs() || v.isRefused() {
		return orderView(v, o, inputs), nil
	}
	order, err := orderOf(v, o, earlier)
	if err != nil {
		return orderView(v, o, inputs), v.refuse(err)
	}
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

// orderOf reads all of the form but the inputs.
func orderOf(v *visit, o offer, earlier stack.Run) (stack.Order, error) {
	var faults fault.Fields
	order := stack.Order{
		Workspace:    o.chosen.Name,
		Item:         o.version.Item,
		Version:      o.version.Name,
		Name:         v.text("name"),
		Owner:        v.text("owner"),
		Labels:       label.Parse("more_labels", v.lines("more_labels"), &faults),
		Lifetime:     v.text("lifetime"),
		Preview:      v.checked("preview"),
		InputsFrom:   earlier.ID,
		Dependencies: map[string]string{},
	}
	maps.Copy(order.Dependencies, earlier.Dependencies)
	maps.Copy(order.Dependencies, o.choices.changed())
	for _, key := range o.chosen.Labels.Missing(nil) {
		if value := v.text("labels." + key); value != "" {
			order.Labels[key] = value
		}
	}
	return order, faults.Err()
}

// An update is the form for a stack that exists.
type update struct {
	stack    stack.Stack
	version  *catalog.Version
	versions []string
	choices  choices
	inputs   form.Form
	dropped  []string // the stack's inputs that the version lacks
}

// updatePage is orderPage for a stack that exists, where the choice is of a version.
func (s *Server) updatePage(v *visit) (_ view, err error) {
	var u update
	u.stack, err = s.permitted(v, access.Manage)
	if err != nil {
		return nil, err
	}
	earlier, earlierErr := s.earlierRun(v)
	w, workspaceErr := s.Workspaces.Get(v.Context(), v.actor, access.View, u.stack.Workspace)
	u.version, u.versions, err = s.Stacks.Versions(v.Context(), v.actor, u.stack.ID, cmp.Or(v.text("version"), earlier.Version))
	if fault.Is(err, fault.VersionRetired) {
		_ = v.refuse(err) // it is a fault
		u.version, u.versions, err = s.Stacks.Versions(v.Context(), v.actor, u.stack.ID, "")
	}
	if err := cmp.Or(earlierErr, workspaceErr, err); err != nil {
		return nil, err
	}
	own := u.stack.Inputs
	if earlier.ID != "" {
		own = earlier.Inputs
	}
	own, u.dropped = carryInputs(&u.version.Schema, own)
	choices, schema, err := s.choose(v, w, &u.version.Schema, u.stack.Dependencies)
	if err != nil {
		return nil, err
	}
	u.choices = choices
	u.inputs = form.New(schema, w.Reveal().Variables.Redacted(), own)
	u.inputs.Read(v.PostForm)
	if !v.sendsInputs() || v.isRefused() {
		return updateView(v, u), nil
	}
	next, err := s.sendUpdate(v, u, earlier.ID)
	if err == nil {
		return v.redirect(next)
	}
	return updateView(v, u), v.refuseInputs(u.inputs, err)
}

func (s *Server) sendUpdate(v *visit, u update, earlierID string) (_ string, err error) {
	request := stack.Request{StackID: u.stack.ID, Action: lifecycle.Update, Preview: v.checked("preview"), InputsFrom: earlierID}
	request.Dependencies = u.choices.changed()
	request.PassFreeze = v.text("pass_freeze")
	if u.version.Name != v.text("from") { // or a form that has been open for a while would undo an upgrade
		request.Version = u.version.Name
	}
	request.Inputs, err = u.inputs.Values()
	if err != nil {
		return "", err
	}
	request.Unset = slices.Concat(v.PostForm["unset"], u.inputs.Cleared())
	for _, name := range request.Unset {
		delete(request.Inputs, name)
	}
	return s.start(v, request)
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
