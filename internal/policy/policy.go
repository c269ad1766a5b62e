// Package policy keeps a tenant's Rego policies, and has them judge plans.
package policy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// maxSource bounds the bytes of one policy's files.
const maxSource = 1 << 20

// A Policy is Rego files that are compiled together, for a whole tenant or one workspace.
type Policy struct {
	Digest    string
	Files     map[string]string
	Name      string
	UpdatedAt time.Time
	Workspace string // empty for the whole tenant
}

// A Service manages policies.
type Service struct{ db *store.Store }

// NewService returns a Service.
func NewService(db *store.Store) *Service { return &Service{db: db} }

// Put compiles a policy, and stores it in place of any of its name. Plans that are not applied yet are judged again.
func (s *Service) Put(ctx context.Context, actor access.Actor, p Policy) (Policy, error) {
	workspaceID, err := s.scope(ctx, actor, access.Administer, p.Workspace)
	if err != nil {
		return p, err
	}
	if err := p.Check(ctx); err != nil {
		return p, err
	}
	files, _ := json.Marshal(p.Files) // strings always encode
	return s.change(ctx, actor, "policy.update", p.Workspace, func(tx *store.Tx) (db.Policy, error) {
		return tx.SavePolicy(ctx, db.SavePolicyParams{
			TenantID: actor.TenantID, WorkspaceID: workspaceID, Name: p.Name, Files: files, Digest: fmt.Sprintf("%x", sha256.Sum256(files)),
		})
	})
}

// Check fails unless the policy has a valid name, and compiles.
func (p Policy) Check(ctx context.Context) error {
	files, _ := json.Marshal(p.Files) // strings always encode
	if len(files) > maxSource {
		return fault.New(fault.TooLarge, "A policy's files may have 1 MB in all. Split it into several policies.")
	}
	var faults fault.Fields
	faults.CheckName("name", p.Name)
	if faults != nil {
		return faults.Err()
	}
	faults, err := compile(ctx, p.Files)
	if err != nil {
		return err
	}
	return faults.Err()
}

// Delete removes a policy.
func (s *Service) Delete(ctx context.Context, actor access.Actor, workspace, name string) (Policy, error) {
	workspaceID, err := s.scope(ctx, actor, access.Administer, workspace)
	if err != nil {
		return Policy{}, err
	}
	return s.change(ctx, actor, "policy.delete", workspace, func(tx *store.Tx) (db.Policy, error) {
		row, err := tx.DeletePolicy(ctx, actor.TenantID, workspaceID, name)
		if store.IsMissing(err) {
			err = fault.New(fault.NotFound, "There is no policy named %.80q in %s.", name, cmp.Or(workspace, "the whole tenant; for a workspace's, name the workspace"))
		}
		return row, err
	})
}

func (s *Service) change(ctx context.Context, actor access.Actor, action, workspace string, do func(*store.Tx) (db.Policy, error)) (p Policy, err error) {
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		row, err := do(tx)
		if err != nil {
			return err
		}
		if p, err = toPolicy(row, workspace); err != nil {
			return err
		}
		if err := tenant.Audit(ctx, tx.Queries, actor, action, p.Name, tenant.Details{"workspace": workspace, "digest": p.Digest}); err != nil {
			return err
		}
		return event.Append(ctx, tx, actor, event.Event{Type: action + "d", Data: map[string]string{"policy": p.Name, "workspace": workspace}})
	})
	return p, err
}

// List returns the tenant's policies, and then those of the workspace if one is named.
func (s *Service) List(ctx context.Context, actor access.Actor, workspace string) ([]Policy, error) {
	workspaceID, err := s.scope(ctx, actor, access.View, workspace)
	if err != nil {
		return nil, err
	}
	return For(ctx, s.db.Queries, actor.TenantID, workspaceID, workspace)
}

// For returns the policies that judge a workspace's plans.
func For(ctx context.Context, q *db.Queries, tenantID, workspaceID, workspace string) ([]Policy, error) {
	rows, err := q.PoliciesFor(ctx, tenantID, workspaceID)
	policies := make([]Policy, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		policies[i], err = toPolicy(rows[i], workspace)
	}
	if err != nil {
		return nil, fmt.Errorf("read policies: %w", err)
	}
	return policies, nil
}

// Digest tells one set of policies from another.
func Digest(policies []Policy) string {
	var digests []string
	for _, p := range policies {
		digests = append(digests, p.Digest)
	}
	slices.Sort(digests)
	return strings.Join(digests, " ")
}

func (s *Service) scope(ctx context.Context, actor access.Actor, p access.Permission, workspace string) (string, error) {
	if workspace == "" {
		return "", actor.May(p)
	}
	w, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, p, workspace)
	return w.ID, err
}

func toPolicy(row db.Policy, workspace string) (Policy, error) {
	p := Policy{Name: row.Name, Digest: row.Digest, UpdatedAt: row.UpdatedAt}
	if row.WorkspaceID != "" {
		p.Workspace = workspace
	}
	err := json.Unmarshal(row.Files, &p.Files)
	return p, err
}
