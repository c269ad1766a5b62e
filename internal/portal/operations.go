package portal

import (
	"net/url"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/form"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
)

func operationPath(stackID, name string) string {
	return "/stacks/" + stackID + "/operations/" + url.PathEscape(name)
}

// operationPage shows the form of an operation, and takes it.
func (s *Server) operationPage(v *visit) (view, error) {
	st, err := s.permitted(v, access.Manage)
	if err != nil {
		return nil, err
	}
	w, err := s.Workspaces.Get(v.Context(), v.actor, access.View, st.Workspace)
	if err != nil {
		return nil, err
	}
	version, _, err := s.Stacks.Versions(v.Context(), v.actor, st.ID, "")
	if err != nil {
		return nil, err
	}
	operation := version.Schema.Operation(v.param("name"))
	if operation == nil {
		return nil, fault.New(fault.NotFound, "The stack's version has no such operation.")
	}
	schema, err := s.Stacks.FormSchema(v.Context(), v.actor, w, &version.Schema, st.Dependencies)
	if err != nil {
		return nil, err
	}
	inputs := form.New(schema.Only(operation.Inputs), w.Reveal().Variables.Redacted(), st.Inputs)
	inputs.Read(v.PostForm)
	if !v.sendsInputs() {
		return operationForm(v, st, *operation, inputs), nil
	}
	request := stack.Request{StackID: st.ID, Action: lifecycle.Update, Operation: operation.Name, Preview: v.checked("preview")}
	request.Inputs, err = inputs.Values()
	if err != nil {
		return operationForm(v, st, *operation, inputs), v.refuseInputs(inputs, err)
	}
	next, err := s.start(v, request)
	if err != nil {
		return operationForm(v, st, *operation, inputs), v.refuseInputs(inputs, err)
	}
	return v.redirect(next)
}

func (s *Server) schedule(v *visit) (string, error) {
	id := v.param("id")
	if v.checked("end") {
		return "/stacks/" + id + "?saved", s.Stacks.Unschedule(v.Context(), v.actor, id, v.text("end"))
	}
	return "/stacks/" + id + "?saved", s.Stacks.Schedule(v.Context(), v.actor, id, v.text("operation"), v.text("cron"), v.text("time_zone"))
}

// scheduleControl offers the operations that ask for nothing. It has no options if there are none.
func scheduleControl(operations []stack.Operation) control {
	c := control{name: "operation", label: "Operation", labels: map[string]string{}}
	for _, o := range operations {
		if len(o.Inputs) == 0 && !o.IsGone {
			c.options = append(c.options, o.Name)
			c.labels[o.Name] = o.Label
		}
	}
	return c
}

// aboutOperation is its description, or else what it would lose.
func aboutOperation(o module.Operation) string {
	if o.Description == "" && len(o.Replace) > 0 {
		return "Replaces " + strings.Join(o.Replace, ", ") + "."
	}
	return o.Description
}
