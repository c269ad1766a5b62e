package portal

import (
	"cmp"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// stacksPage lists the stacks of the workspace that the address names, or of all.
func (s *Server) stacksPage(v *visit) (view, error) {
	status, statusErr := chosen(v, "status", db.AllStackStatusValues())
	drift, driftErr := chosen(v, "drift", db.AllDriftStatusValues())
	if err := cmp.Or(statusErr, driftErr); err != nil {
		return nil, err
	}
	filter := stack.Filter{Workspace: v.param("workspace"), Item: v.text("item"), Name: v.text("name"), Status: unlessBlank(lifecycle.StackStatus(status)), Drift: unlessBlank(lifecycle.DriftStatus(drift)), Live: status == ""}
	stacks, err := s.Stacks.List(v.Context(), v.actor, filter, v.page())
	if err != nil || filter.Workspace == "" {
		return stacksView(v, stacks), err
	}
	var w *workspace.Workspace
	if w, err = s.Workspaces.Get(v.Context(), v.actor, access.View, filter.Workspace); err != nil {
		return nil, err
	}
	links, err := s.Stacks.ListLinks(v.Context(), v.actor, stack.LinkFilter{Workspace: w.Name}, store.Page{Cursor: v.text("links"), Limit: 40})
	return workspaceView(v, w, stacks, links), err
}

func (s *Server) approvalsPage(v *visit) (view, error) {
	waiting, err := s.Stacks.List(v.Context(), v.actor, stack.Filter{AwaitingApproval: true}, v.page())
	return approvalsView(v, waiting), err
}

func unlessBlank[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

func (v *visit) isFiltered() bool {
	return v.text("name")+v.text("item")+v.text("status")+v.text("drift") != ""
}

func trailOf(st stack.Stack) []crumb {
	return []crumb{{st.Workspace, "/workspaces/" + st.Workspace}, {st.Name, "/stacks/" + st.ID}}
}
