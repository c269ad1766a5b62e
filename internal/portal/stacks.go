package portal

import (
	"cmp"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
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
	var faults fault.Fields
	expiresBefore := v.date("expires_before", &faults)
	if err := cmp.Or(statusErr, driftErr, faults.Err()); err != nil {
		return nil, err
	}
	filter := stack.Filter{Workspace: v.param("workspace"), Item: v.text("item"), Name: v.text("name"), Status: unlessBlank(lifecycle.StackStatus(status)), Drift: unlessBlank(lifecycle.DriftStatus(drift)), Live: status == ""}
	filter.Search = v.text("search")
	filter.Owner = v.text("owner")
	filter.Labels = v.lines("label")
	filter.ExpiresBefore = expiresBefore
	filter.Outdated = v.text("outdated") != ""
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

func unlessBlank[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

func (v *visit) isFiltered() bool {
	return len(v.query(stackFilters...)) > 0
}

var stackFilters = []string{"name", "search", "owner", "label", "item", "status", "drift", "outdated", "expires_before"}

// stacksList returns the API's address for the stacks that the page lists.
func (v *visit) stacksList() string {
	query := v.query(stackFilters...)
	if query.Has("expires_before") {
		query.Set("expires_before", v.text("expires_before")+"T00:00:00Z")
	}
	if !query.Has("status") {
		query.Set("live", "true")
	}
	if name := v.param("workspace"); name != "" {
		query.Set("workspace", name)
	}
	return link("stacks", query)
}

func trailOf(st stack.Stack) []crumb {
	return []crumb{{st.Workspace, "/workspaces/" + st.Workspace}, {st.Name, "/stacks/" + st.ID}}
}
