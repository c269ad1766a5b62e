package portal

import (
	"cmp"
	"math"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/store"
)

// A dossier is all that a stack's page shows.
type dossier struct {
	stack.Stack

	outputs           stack.Outputs
	resources         store.List[record.Resource]
	runs              store.List[stack.Run]
	states            store.List[stack.StateVersion]
	components, users store.List[stack.Link]
	dependencies      []stack.Relation
	dependents        stack.Dependents
	operations        []stack.Operation
}

func (s *Server) stackPage(v *visit) (_ view, err error) {
	ctx, id := v.Context(), v.param("id")
	var d dossier
	if d.Stack, err = s.Stacks.Get(ctx, v.actor, id); err != nil {
		return nil, err
	}
	part := func(cursorName string, size int32) store.Page {
		return store.Page{Cursor: v.text(cursorName), Limit: size}
	}
	var errs [9]error
	d.outputs, errs[0] = s.Stacks.Outputs(ctx, v.actor, id, false)
	d.resources, errs[1] = s.Stacks.ListResources(ctx, v.actor, stack.ResourceFilter{StackID: id}, part("resources", 50))
	d.runs, errs[2] = s.Stacks.ListRuns(ctx, v.actor, id, part("runs", 10))
	d.states, errs[3] = s.Stacks.ListStates(ctx, v.actor, id, part("states", 10))
	d.components, errs[4] = s.Stacks.ListLinks(ctx, v.actor, stack.LinkFilter{StackID: id}, part("components", 40))
	if d.Shared || d.ParentID != "" {
		d.users, errs[5] = s.Stacks.ListLinks(ctx, v.actor, stack.LinkFilter{ComponentID: id}, part("users", 40))
	}
	d.dependencies, errs[6] = s.Stacks.Dependencies(ctx, v.actor, id)
	d.dependents, errs[7] = s.Stacks.Dependents(ctx, v.actor, id, part("dependents", 40))
	d.operations, errs[8] = s.Stacks.Operations(ctx, v.actor, id)
	return stackView(v, d), cmp.Or(errs[:]...)
}

func (s *Server) permitted(v *visit, p access.Permission) (stack.Stack, error) {
	st, err := s.Stacks.Get(v.Context(), v.actor, v.param("id"))
	if err != nil {
		return st, err
	}
	return st, st.Permits(v.actor, p)
}

// reveal answers htmx with the outputs alone.
func (s *Server) reveal(v *visit) (view, error) {
	outputs, err := s.Stacks.Outputs(v.Context(), v.actor, v.param("id"), true)
	return outputList(outputs.Values), err
}

func (s *Server) startRun(v *visit) (string, error) {
	request := stack.Request{StackID: v.param("id"), Action: lifecycle.Action(v.text("action")), Replace: v.PostForm["replace"]}
	request.Operation = v.text("operation")
	request.Debug = v.checked("debug")
	if v.checked("imports[0].id") {
		request.Imports = []module.Import{{Address: v.text("imports[0].address"), ID: v.text("imports[0].id")}}
	}
	if request.Action == lifecycle.Destroy {
		return "/stacks/" + request.StackID + "/destroy", nil
	}
	run, err := s.Stacks.Start(v.Context(), v.actor, request, v.requestKey())
	return "/runs/" + run.ID, err
}

func (s *Server) editStack(v *visit) (string, error) {
	edit := stack.Edit{ExtendBy: v.text("extend_by"), NeverExpires: v.checked("never_expires")}
	if v.checked("protected") {
		edit.Protected = new(v.text("protected") == "true")
	}
	var (
		faults fault.Fields
		in     time.Duration
	)
	if faults.ReadDuration("expires_in", v.text("expires_in"), &in); faults != nil {
		return "", faults.Err()
	}
	if in > 0 {
		edit.ExpiresAt = new(time.Now().Add(in))
	}
	st, err := s.Stacks.Edit(v.Context(), v.actor, v.param("id"), edit)
	return "/stacks/" + st.ID + "?saved", err
}

// The downloads are POSTs because they are audited, and so no link from elsewhere may cause one.

func (s *Server) downloadState(v *visit) (view, error) {
	var faults fault.Fields
	number := cmp.Or(v.number("number", math.MaxInt32, &faults), new(int32(0)))
	if faults != nil {
		return nil, faults.Err()
	}
	file, err := s.Stacks.State(v.Context(), v.actor, v.param("id"), *number)
	if err != nil {
		return nil, err
	}
	s.bePatient(v)
	return v.download(v.param("id")+".tfstate", "application/json", file)
}

func (s *Server) downloadExport(v *visit) (view, error) {
	archive, err := s.Stacks.Export(v.Context(), v.actor, v.param("id"))
	if err != nil {
		return nil, err
	}
	s.bePatient(v)
	return v.download(v.param("id")+".tar.gz", "application/gzip", archive)
}

// canStart reports whether a page should offer the person a new run.
func (v *visit) canStart(st stack.Stack) bool {
	return st.IsLive && !st.IsBusy && v.mayOn(st, access.Manage)
}

func (v *visit) mayOn(st stack.Stack, p access.Permission) bool { return st.Permits(v.actor, p) == nil }
