package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/tree"
)

// Module returns a version's files, as an engine takes them, once there is room for them in memory.
func (s *Service) Module(ctx context.Context, actor access.Actor, v *Version, memory *budget.Hold) (engine.Module, error) {
	m := engine.Module{Engine: v.Engine, Subdir: v.Subdir}
	if err := actor.May(access.Publish); err != nil {
		return m, err
	}
	if err := s.MakeRoom(ctx, actor, v, memory); err != nil {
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

// MakeRoom waits until a hold on [budget.Files] covers a version's files, both sealed and open.
func (s *Service) MakeRoom(ctx context.Context, actor access.Actor, v *Version, memory *budget.Hold) error {
	size, err := s.db.GetVersionSize(ctx, actor.TenantID, v.ID)
	if err != nil {
		return fmt.Errorf("read the version's size: %w", err)
	}
	return memory.Need(ctx, 2*size)
}

// NoteUnmarked remembers, beside a version's content, outputs that a plan found to hold secrets.
func (s *Service) NoteUnmarked(ctx context.Context, actor access.Actor, v *Version, outputs []string) error {
	if err := actor.May(access.Publish); err != nil {
		return err
	}
	return s.db.NoteUnmarkedOutputs(ctx, outputs, actor.TenantID, v.ID)
}

// SealedFiles are a version's files, as they are stored.
type SealedFiles struct {
	sealed []byte
	size   int64
}

// Seal compresses and encrypts a version's files.
func (s *Service) Seal(actor access.Actor, versionID string, files tree.Tree) (SealedFiles, error) {
	sealed, err := s.keys.SealStream(filesAt(actor.TenantID, versionID), files.WriteTar)
	return SealedFiles{sealed: sealed, size: files.Size()}, err
}

func filesAt(tenantID, versionID string) seal.Place {
	return seal.At("version_files.files", tenantID, versionID)
}
