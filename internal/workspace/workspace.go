// Package workspace holds what stacks share: variables, credentials and rules. A workspace has no state.
package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Workspace is safe to show: its secrets are behind Reveal.
type Workspace struct {
	Rules
	ID           string
	Name         string
	Pool         string
	Limits       tenant.Limits
	VariableSets []string
	CreatedAt    time.Time
	Revision     int64 // rises with each change

	// FormerIDs are those of the deleted workspaces that had this name, and dynamic credentials.
	FormerIDs []string

	settings, inherited Settings
}

// Settings returns the workspace's own settings, without the values of secrets.
func (w *Workspace) Settings() Settings { return w.settings.redacted() }

// Reveal returns what runs get, secrets included: the workspace's own settings over those of its variable sets.
func (w *Workspace) Reveal() Settings {
	all := newSettings()
	all.overlay(w.inherited)
	all.overlay(w.settings)
	return all
}

// HasSecrets reports whether runs get any dynamic credential or sensitive value from the workspace or its sets.
func (w *Workspace) HasSecrets() bool {
	all := w.Reveal()
	values := slices.AppendSeq(slices.Collect(maps.Values(all.Variables)), maps.Values(all.Env))
	return len(all.Credentials) > 0 || slices.ContainsFunc(values, func(v seal.Value) bool { return v.Sensitive })
}

// A Service manages workspaces.
type Service struct {
	db   *store.Store
	keys *seal.Keys
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys) *Service { return &Service{db: db, keys: keys} }

// Get returns the workspace with this name, if the actor has the permission there.
func (s *Service) Get(ctx context.Context, actor access.Actor, p access.Permission, name string) (*Workspace, error) {
	row, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, p, name)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, s.db.Queries, row)
}

// ByID returns the workspace that a stack belongs to.
func (s *Service) ByID(ctx context.Context, q *db.Queries, actor access.Actor, id string) (*Workspace, error) {
	if err := actor.MayIn(access.View, id); err != nil {
		return nil, err
	}
	row, err := q.GetWorkspace(ctx, actor.TenantID, id)
	if err != nil {
		return nil, fmt.Errorf("read workspace: %w", err)
	}
	return s.open(ctx, q, row)
}

// List returns the workspaces that the actor can view, by name.
func (s *Service) List(ctx context.Context, actor access.Actor, page store.Page) (store.List[*Workspace], error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return store.List[*Workspace]{}, err
	}
	rows, err := s.db.ListWorkspaces(ctx, actor.TenantID, page.Cursor, reach, page.Rows())
	if err != nil {
		return store.List[*Workspace]{}, fmt.Errorf("list workspaces: %w", err)
	}
	return store.NewList(page, rows, func(row db.Workspace) string { return row.Name },
		func(row db.Workspace) (*Workspace, error) { return s.open(ctx, s.db.Queries, row) })
}

func (s *Service) open(ctx context.Context, q *db.Queries, row db.Workspace) (*Workspace, error) {
	settings, err := seal.OpenJSON[Settings](s.keys, settingsAt(row.TenantID, row.ID), row.Settings)
	if err != nil {
		return nil, err
	}
	w := &Workspace{
		ID: row.ID, Name: row.Name, Rules: rulesOf(row), Pool: row.Pool,
		Limits:    tenant.Limits{ConcurrentRuns: row.MaxConcurrentRuns, Stacks: row.MaxStacks, StacksPerRequester: row.MaxStacksPerRequester},
		CreatedAt: row.CreatedAt, VariableSets: row.VariableSets, FormerIDs: row.FormerIds, Revision: row.Revision, settings: settings,
	}
	return w, s.inherit(ctx, q, row.TenantID, w)
}

func settingsAt(tenantID, id string) seal.Place { return seal.At("workspaces.settings", tenantID, id) }
