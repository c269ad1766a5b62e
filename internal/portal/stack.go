package portal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/plan"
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
	differs           string // how a stack that matches its state is still not as it should be
}

func (s *Server) stackPage(v *visit) (_ view, err error) {
	ctx, id := v.Context(), v.param("id")
	var d dossier
	if d.Stack, err = s.findStack(v, id); err != nil {
		return nil, err
	}
	part := func(cursorName string, size int32) store.Page {
		return store.Page{Cursor: v.text(cursorName), Limit: size}
	}
	var errs [10]error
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
	d.differs, errs[9] = s.whatDiffers(v, d)
	return stackView(v, d), cmp.Or(errs[:]...)
}

func (s *Server) whatDiffers(v *visit, d dossier) (string, error) {
	if d.Drift.Status != lifecycle.Clean || !d.IsLive {
		return "", nil
	}
	for _, link := range d.components.Items {
		if !link.Shared {
			continue
		}
		shared, err := s.Stacks.Get(v.Context(), v.actor, link.ComponentID)
		if err != nil {
			return "", err
		}
		if shared.Drift.Status == lifecycle.Drifted || !shared.IsLive {
			return "Its shared component " + shared.Name + " is gone, or was changed outside Stackyard.", nil
		}
	}
	run, err := s.Stacks.GetRun(v.Context(), v.actor, d.Drift.RunID)
	if err != nil || run.Action != lifecycle.Drift && run.Action != lifecycle.Refresh {
		return "", unlessMissing(err)
	}
	review, _, err := s.Stacks.Plan(v.Context(), v.actor, run.ID)
	if pending := slices.Concat(review.Remaining, review.Resources); len(pending) > 0 {
		return "Its resources match its state, and not its configuration. The next update will " + plan.Summary(pending) + ".", nil
	}
	return "", unlessMissing(err)
}

// unlessMissing is for what may have been pruned.
func unlessMissing(err error) error {
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// findStack also notes whether the stack's workspace is frozen.
func (s *Server) findStack(v *visit, id string) (stack.Stack, error) {
	st, err := s.Stacks.Get(v.Context(), v.actor, id)
	if err != nil {
		return st, err
	}
	w, err := s.Workspaces.Get(v.Context(), v.actor, access.View, st.Workspace)
	v.frozen = err == nil && w.Frozen
	return st, unlessMissing(err) // a destroyed stack may outlast its workspace
}

func (s *Server) permitted(v *visit, p access.Permission) (stack.Stack, error) {
	st, err := s.findStack(v, v.param("id"))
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
	return s.start(v, request)
}

func (s *Server) editStack(v *visit) (string, error) {
	edit := stack.Edit{NeverExpires: v.checked("never_expires")}
	if v.checked("protected") {
		edit.Protected = new(v.text("protected") == "true")
	}
	st, err := s.permitted(v, access.Manage)
	if err != nil {
		return "", err
	}
	edit.ExpiresAt, err = postedExpiry(v, st)
	if err != nil {
		return "", err
	}
	_, err = s.Stacks.Edit(v.Context(), v.actor, st.ID, edit)
	return "/stacks/" + st.ID + "?saved", err
}

// postedExpiry extends from the expiry that the form has shown, so that sending it twice extends once.
func postedExpiry(v *visit, st stack.Stack) (*time.Time, error) {
	field := "expires_in"
	from := time.Now()
	if v.checked("extend_by") {
		field = "extend_by"
		if shown, err := time.Parse(time.RFC3339Nano, v.text("expires_at")); err == nil && shown.After(from) {
			from = shown
		}
	}
	if !v.checked(field) {
		return nil, nil
	}
	var faults fault.Fields
	var length time.Duration
	faults.ReadDuration(field, v.text(field), &length)
	if length == 0 && faults == nil {
		faults.Add(field, "must be a length of time, such as 36h or 30d")
	}
	at := from.Add(length)
	if faults != nil || field == "extend_by" {
		return &at, faults.Err()
	}
	text := fmt.Sprintf("%s will be destroyed %s, with all its data.", st.Name, ago(at))
	return &at, v.ask(question{id: "expiry", text: text, yes: "Set the expiry", back: "/stacks/" + st.ID})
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
	return v.canCheck(st) && !v.frozen
}

// canCheck is canStart for a run that changes nothing.
func (v *visit) canCheck(st stack.Stack) bool {
	return st.IsLive && !st.IsBusy && v.mayOn(st, access.Manage)
}

func (v *visit) mayOn(st stack.Stack, p access.Permission) bool { return st.Permits(v.actor, p) == nil }
