package portal

import (
	"bytes"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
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
		Manifest: strings.ReplaceAll(v.text("manifest"), "\r\n", "\n"),
	}
	if p.Engine, err = chosen(v, "engine", engines); err != nil {
		return "", err
	}
	switch archive, missing := v.file("archive"); {
	case (missing == nil) == (v.text("git.url") != ""):
		return "", fault.New(fault.Invalid, "Give an archive or a repository, and not both.")
	case missing == nil:
		p.Archive = bytes.NewReader(archive)
	default:
		p.Git = &git.Remote{URL: v.text("git.url"), Credentials: git.Credentials{Username: v.text("git.username"), Password: v.text("git.password")}}
	}
	version, err := s.Catalog.Publish(v.Context(), v.actor, p)
	if err != nil {
		return "", err
	}
	return versionPath(version), nil
}
