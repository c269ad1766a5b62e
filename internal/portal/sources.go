package portal

import (
	"strings"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/source"
)

func (s *Server) sourcesPage(v *visit) (view, error) {
	sources, err := s.Sources.List(v.Context(), v.actor)
	return sourcesView(v, sources, s.PublicURL), err
}

func (s *Server) putSource(v *visit) (string, error) {
	lines := func(name string) string { return strings.ReplaceAll(v.text(name), "\r\n", "\n") }
	_, err := s.Sources.Put(v.Context(), v.actor, source.Source{Name: v.text("name"), Prefix: v.text("url_prefix"), Secrets: source.Secrets{
		Username: v.text("username"), Password: v.text("password"), Token: v.text("token"), HookSecret: v.text("hook_secret"),
		SSHKey: lines("ssh_key"), HostKey: lines("host_key"), CACertificate: lines("ca_certificate"),
	}})
	v.Form.Del("ssh_key") // or a refusal would show it again
	v.PostForm.Del("ssh_key")
	return "/admin/sources?saved", err
}

func (s *Server) deleteSource(v *visit) (string, error) {
	_, err := s.Sources.Delete(v.Context(), v.actor, v.param("name"))
	return "/admin/sources?saved", err
}

// discover sets the item's schedule, or searches its origin at once.
func (s *Server) discover(v *visit) (string, error) {
	item := v.param("item")
	if !v.checked("now") {
		return "/catalog/" + item + "?saved", s.Catalog.Schedule(v.Context(), v.actor, item, v.text("discover_interval"))
	}
	found, err := s.Catalog.Discover(v.Context(), v.actor, item)
	if err != nil {
		return "", err
	}
	return "/catalog/" + item, refusalsOf(found)
}

func refusalsOf(found []catalog.Discovery) error {
	if len(found) == 0 {
		return fault.New(fault.Invalid, "There is no new version.")
	}
	var faults fault.Fields
	for _, d := range found {
		if d.Error != "" {
			faults.Add("tag "+d.Tag, "%s", d.Error)
		}
	}
	return faults.Err()
}
