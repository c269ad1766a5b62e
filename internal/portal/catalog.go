package portal

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/store/db"
)

func (s *Server) catalogPage(v *visit) (view, error) {
	actor := v.actor
	if name := v.text("workspace"); name != "" {
		w, err := s.Workspaces.Get(v.Context(), actor, access.View, name)
		if err != nil {
			return nil, err
		}
		actor = actor.Within(w.ID)
	}
	items, listErr := s.Catalog.List(v.Context(), actor, v.text("search"), v.text("category"), v.page())
	categories, err := s.Catalog.Categories(v.Context(), actor)
	return catalogView(v, items, categories), cmp.Or(listErr, err)
}

// itemPage shows the version that the address names, or else the latest.
func (s *Server) itemPage(v *visit) (view, error) {
	item, err := s.Catalog.Item(v.Context(), v.actor, v.param("item"))
	if err != nil {
		return nil, err
	}
	version, err := s.Catalog.Version(v.Context(), v.actor, item.Name, cmp.Or(v.param("version"), item.Latest, item.Versions[0].Name))
	return itemView(v, item, version), err
}

func (s *Server) setAvailability(v *visit) (string, error) {
	to, err := chosen(v, "availability", db.AllVersionAvailabilityValues())
	if err == nil {
		_, err = s.Catalog.SetAvailability(v.Context(), v.actor, v.param("item"), v.param("version"), cmp.Or(to, catalog.Available), v.text("notice"))
	}
	return v.URL.EscapedPath() + "?saved", err
}

func versionPath(v *catalog.Version) string { return "/catalog/" + v.Item + "/versions/" + v.Name }

func nameOf(v *catalog.Version) string { return cmp.Or(v.Schema.Title, v.Item) }

func isOffered(v *catalog.Version) bool {
	return v.Status == catalog.Ready && v.Availability != catalog.Retired
}

func statusOf(v *catalog.Version) string {
	if v.Status != catalog.Ready {
		return string(v.Status)
	}
	return string(v.Availability)
}

// carrying returns an address that keeps the workspace which the person set out from. The query is names and values in turn.
func (v *visit) carrying(path string, query ...string) string {
	values := url.Values{}
	for pair := range slices.Chunk(append(query, "workspace", v.text("workspace")), 2) {
		if pair[1] != "" {
			values.Set(pair[0], pair[1])
		}
	}
	return link(path, values)
}
