package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Change names what is to be different. What it leaves at zero stays as it is, or gets its default.
type Change struct {
	Approval     Approval
	Pool         string
	Limits       tenant.LimitChange
	VariableSets *[]string
	Edit
}

// Create makes a workspace.
func (s *Service) Create(ctx context.Context, actor tenant.Actor, name string, change Change) (*Workspace, error) {
	if err := actor.May(tenant.Administer); err != nil {
		return nil, err
	}
	w := &Workspace{
		ID: store.NewID("wsp"), Name: name, Approval: Destructive, Pool: store.DefaultPool,
		VariableSets: []string{}, settings: newSettings(),
	}
	faults := w.apply(change)
	faults.CheckName("name", name)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	err := s.db.InTx(ctx, func(tx *store.Tx) (err error) {
		if err := s.attach(ctx, tx, actor, w, change.VariableSets); err != nil {
			return err
		}
		w.CreatedAt, err = tx.CreateWorkspace(ctx, db.CreateWorkspaceParams{
			TenantID: actor.TenantID, ID: w.ID, Name: w.Name, Approval: w.Approval, Pool: w.Pool,
			MaxConcurrentRuns: w.Limits.ConcurrentRuns, MaxStacks: w.Limits.Stacks, MaxStacksPerRequester: w.Limits.StacksPerRequester,
			VariableSets: w.VariableSets, Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
		})
		if err != nil {
			return err
		}
		return w.record(ctx, tx, actor, "workspace.create", change)
	})
	if store.Violates(err, "workspace_name_is_unique") {
		return nil, fault.New(fault.NameTaken, "There is already a workspace named %q. Order into it, or choose another name.", name)
	}
	return w, err
}

// Update changes a workspace. No stack changes until its next run.
func (s *Service) Update(ctx context.Context, actor tenant.Actor, name string, change Change) (w *Workspace, err error) {
	if _, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, tenant.Administer, name); err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(tx *store.Tx) error {
		row, err := tx.LockWorkspace(ctx, actor.TenantID, name)
		if err != nil {
			return fmt.Errorf("lock workspace: %w", err)
		}
		if w, err = s.open(ctx, tx.Queries, row); err != nil {
			return err
		}
		if faults := w.apply(change); len(faults) > 0 {
			return faults.Err()
		}
		if err := s.attach(ctx, tx, actor, w, change.VariableSets); err != nil {
			return err
		}
		err = tx.SaveWorkspace(ctx, db.SaveWorkspaceParams{
			TenantID: actor.TenantID, ID: w.ID, Approval: w.Approval, Pool: w.Pool,
			MaxConcurrentRuns: w.Limits.ConcurrentRuns, MaxStacks: w.Limits.Stacks, MaxStacksPerRequester: w.Limits.StacksPerRequester,
			VariableSets: w.VariableSets, Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
		})
		if err != nil {
			return err
		}
		return w.record(ctx, tx, actor, "workspace.update", change)
	})
	return w, err
}

// record audits a change.
func (w *Workspace) record(ctx context.Context, tx *store.Tx, actor tenant.Actor, action string, c Change) error {
	if c.Pool != "" {
		if admitted, err := tx.PoolAdmits(ctx, c.Pool, actor.TenantID); err != nil {
			return fmt.Errorf("read the pool's tenants: %w", err)
		} else if !admitted {
			return fault.New(fault.Forbidden, "The operator keeps the pool %q for other tenants. Choose another.", c.Pool)
		}
	}
	details := w.Limits.Details()
	details["approval"], details["pool"] = string(w.Approval), w.Pool
	details["variable_sets"] = strings.Join(w.VariableSets, ",")
	maps.Copy(details, c.details())
	if err := tenant.Audit(ctx, tx.Queries, actor, action, w.Name, details); err != nil {
		return err
	}
	return event.Append(ctx, tx, actor, event.Event{Type: action + "d", Data: map[string]string{"workspace": w.Name}})
}

func (w *Workspace) apply(c Change) fault.Fields {
	faults := w.settings.apply(c.Edit)
	w.Approval, w.Pool = cmp.Or(c.Approval, w.Approval), cmp.Or(c.Pool, w.Pool)
	w.Limits = tenant.Limits{
		ConcurrentRuns:     *cmp.Or(c.Limits.ConcurrentRuns, &w.Limits.ConcurrentRuns),
		Stacks:             *cmp.Or(c.Limits.Stacks, &w.Limits.Stacks),
		StacksPerRequester: *cmp.Or(c.Limits.StacksPerRequester, &w.Limits.StacksPerRequester),
	}
	if err := store.CheckPool(w.Pool); err != nil {
		faults.Add("pool", "%v", err)
	}
	return faults
}
