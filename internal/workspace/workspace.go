// Package workspace holds what stacks share: variables, credentials and rules. A workspace has no state.
package workspace

import (
	"context"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An Approval says which plans wait for a person.
type Approval = db.ApprovalRule

// The approval rules.
const (
	Destructive = db.ApprovalRuleDestructive
	Always      = db.ApprovalRuleAlways
	Never       = db.ApprovalRuleNever
)

// A Workspace is safe to show: its secrets are behind Reveal.
type Workspace struct {
	ID                string
	Name              string
	Approval          Approval
	Pool              string
	MaxConcurrentRuns int32
	CreatedAt         time.Time

	settings Settings
}

// Settings are what a workspace gives to its runs.
type Settings struct {
	Variables seal.Values `json:"variables"`
	Env       seal.Values `json:"env"`
}

// Settings returns the settings without the values of secrets.
func (w *Workspace) Settings() Settings {
	return Settings{Variables: w.settings.Variables.Redacted(), Env: w.settings.Env.Redacted()}
}

// Reveal returns the settings with their secrets, for checking inputs and for runs.
func (w *Workspace) Reveal() Settings { return w.settings }

// A Service manages workspaces.
type Service struct {
	db   *store.Store
	keys *seal.Keys
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys) *Service { return &Service{db: db, keys: keys} }

// Get returns the workspace with this name.
func (s *Service) Get(ctx context.Context, actor tenant.Actor, name string) (*Workspace, error) {
	if err := actor.May(tenant.View); err != nil {
		return nil, err
	}
	row, err := s.db.FindWorkspace(ctx, actor.TenantID, name)
	if err != nil {
		return nil, explain(err, name)
	}
	return s.open(row)
}

// ByID returns the workspace that a stack belongs to.
func (s *Service) ByID(ctx context.Context, actor tenant.Actor, id string) (*Workspace, error) {
	if err := actor.May(tenant.View); err != nil {
		return nil, err
	}
	row, err := s.db.GetWorkspace(ctx, actor.TenantID, id)
	if err != nil {
		return nil, explain(err, id)
	}
	return s.open(row)
}

// List returns workspaces by name.
func (s *Service) List(ctx context.Context, actor tenant.Actor, page store.Page) (store.List[*Workspace], error) {
	if err := actor.May(tenant.View); err != nil {
		return store.List[*Workspace]{}, err
	}
	rows, err := s.db.ListWorkspaces(ctx, actor.TenantID, page.Cursor, page.Rows())
	if err != nil {
		return store.List[*Workspace]{}, fmt.Errorf("list workspaces: %w", err)
	}
	return store.NewList(page, rows, func(row db.Workspace) string { return row.Name }, s.open)
}

func (s *Service) open(row db.Workspace) (*Workspace, error) {
	settings, err := seal.OpenJSON[Settings](s.keys, settingsAt(row.TenantID, row.ID), row.Settings)
	if err != nil {
		return nil, err
	}
	return &Workspace{
		ID: row.ID, Name: row.Name, Approval: row.Approval, Pool: row.Pool,
		MaxConcurrentRuns: row.MaxConcurrentRuns, CreatedAt: row.CreatedAt, settings: settings,
	}, nil
}

func settingsAt(tenantID, id string) seal.Place { return seal.At("workspaces.settings", tenantID, id) }

func explain(err error, name string) error {
	if store.IsMissing(err) {
		return fault.New(fault.NotFound, "There is no workspace named %.80q. Check the name, or create it.", name)
	}
	return fmt.Errorf("read workspace: %w", err)
}
