package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tree"
)

// Module returns a version's files, as an engine takes them.
func (s *Service) Module(ctx context.Context, actor access.Actor, v *Version) (engine.Module, error) {
	m := engine.Module{Engine: v.Engine, Subdir: v.Subdir}
	if err := actor.May(access.Publish); err != nil {
		return m, err
	}
	sealed, err := s.db.GetVersionFiles(ctx, actor.TenantID, v.ID)
	if err != nil {
		return m, fmt.Errorf("read the version's files: %w", err)
	}
	archive, err := s.keys.Open(filesAt(actor.TenantID, v.ID), sealed)
	if err != nil {
		return m, err
	}
	if m.Files, err = tree.FromTar(archive); err == nil {
		module.Root{Files: m.Files, Dir: m.Subdir}.MarkSensitive(slices.Concat(v.Schema.MarkedOutputs, v.Unmarked))
	}
	return m, err
}

// NoteUnmarked remembers, beside a version's content, outputs that a plan found to hold secrets.
func (s *Service) NoteUnmarked(ctx context.Context, actor access.Actor, v *Version, outputs []string) error {
	if err := actor.May(access.Publish); err != nil {
		return err
	}
	return s.db.NoteUnmarkedOutputs(ctx, outputs, actor.TenantID, v.ID)
}

func (s *Service) sealFiles(tenantID, versionID string, files tree.Tree) ([]byte, error) {
	archive, err := files.Tar()
	if err != nil {
		return nil, err
	}
	return s.keys.Seal(filesAt(tenantID, versionID), archive), nil
}

func filesAt(tenantID, versionID string) seal.Place {
	return seal.At("version_files.files", tenantID, versionID)
}
