package portal

import (
	"bytes"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/git"
)

var engines = []engine.Name{engine.Terraform, engine.Tofu}

func (*Server) publishPage(v *visit) (view, error) {
	_, err := v.actor.Reach(access.Publish)
	return publishView(v), err
}

func (s *Server) publish(v *visit) (_ string, err error) {
	p := catalog.Publication{
		Item: v.text("item"), Version: v.text("version"), Subdir: v.text("subdir"), Ref: v.text("git.ref"),
		Registry: v.text("registry.address"), RegistryVersion: v.text("registry.version"),
		Manifest: strings.ReplaceAll(v.text("manifest"), "\r\n", "\n"),
	}
	if p.Engine, err = chosen(v, "engine", engines); err != nil {
		return "", err
	}
	if archive, missing := v.keptFile("archive"); v.text("git.url")+p.Registry == "" && missing == nil {
		p.Archive = bytes.NewReader(archive)
	}
	if url := v.text("git.url"); url != "" {
		p.Git = &git.Remote{URL: url, Credentials: git.Credentials{Username: v.text("git.username"), Password: v.text("git.password")}}
	}
	version, err := s.Catalog.Publish(v.Context(), v.actor, p)
	if err != nil {
		return "", err
	}
	return versionPath(version), nil
}
