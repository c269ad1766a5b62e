package workspace

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A VariableSet is settings that many workspaces share, without the values of its secrets.
// Attaching one hands its secrets to a workspace's runs, so sets are for the admins of the whole tenant.
type VariableSet struct {
	Settings

	Name string
}

// setsLock orders changes to a tenant's sets and to their attachments.
const setsLock = "variable sets"

// UpdateSet changes a variable set, creating it if need be. No stack changes until its next run.
func (s *Service) UpdateSet(ctx context.Context, actor access.Actor, name string, e Edit) (set VariableSet, err error) {
	err = s.changeSets(ctx, actor, func(tx *store.Tx) error {
		settings, err := s.readSet(ctx, tx.Queries, actor.TenantID, name)
		if fault.Is(err, fault.NotFound) {
			settings, err = newSettings(), nil
		}
		if err != nil {
			return err
		}
		was := settings.clone()
		faults := settings.apply(e)
		if faults.CheckName("name", name); faults != nil {
			return faults.Err()
		}
		if err := tx.SaveVariableSet(ctx, actor.TenantID, name, s.keys.SealJSON(setAt(actor.TenantID, name), settings)); err != nil {
			return fmt.Errorf("save variable set: %w", err)
		}
		if len(settings.Credentials) > 0 {
			if err := tx.MarkTrustedWithSet(ctx, actor.TenantID, name); err != nil {
				return fmt.Errorf("note that the set's workspaces have an identity: %w", err)
			}
		}
		if !reflect.DeepEqual(was.Variables, settings.Variables) {
			if err := tx.NoteChangedValues(ctx, actor.TenantID, "", name); err != nil {
				return fmt.Errorf("note the changed values: %w", err)
			}
		}
		set = VariableSet{Name: name, Settings: settings.redacted()}
		return tenant.Audit(ctx, tx.Queries, actor, "variable_set.update", name, e.details(was, settings))
	})
	return set, err
}

// DeleteSet deletes a variable set that no workspace uses.
func (s *Service) DeleteSet(ctx context.Context, actor access.Actor, name string) (set VariableSet, err error) {
	err = s.changeSets(ctx, actor, func(tx *store.Tx) error {
		settings, err := s.readSet(ctx, tx.Queries, actor.TenantID, name)
		if err != nil {
			return err
		}
		users, err := tx.WorkspacesWithSet(ctx, actor.TenantID, name)
		if err == nil && len(users) > 0 {
			return fault.New(fault.InUse, "The variable set %q is attached to %.300s. Detach it first.", name, strings.Join(users, ", "))
		}
		if err == nil {
			err = tx.DeleteVariableSet(ctx, actor.TenantID, name)
		}
		if err != nil {
			return fmt.Errorf("delete variable set: %w", err)
		}
		set = VariableSet{Name: name, Settings: settings.redacted()}
		return tenant.Audit(ctx, tx.Queries, actor, "variable_set.delete", name, nil)
	})
	return set, err
}

// ListSets returns the variable sets, by name.
func (s *Service) ListSets(ctx context.Context, actor access.Actor, page store.Page) (store.List[VariableSet], error) {
	if err := actor.May(access.Audit); err != nil {
		return store.List[VariableSet]{}, err
	}
	rows, err := s.db.ListVariableSets(ctx, actor.TenantID, page.Cursor, page.Rows())
	if err != nil {
		return store.List[VariableSet]{}, fmt.Errorf("list variable sets: %w", err)
	}
	return store.NewList(page, rows, func(row db.VariableSet) string { return row.Name }, func(row db.VariableSet) (VariableSet, error) {
		settings, err := seal.OpenJSON[Settings](s.keys, setAt(row.TenantID, row.Name), row.Settings)
		return VariableSet{Name: row.Name, Settings: settings.redacted()}, err
	})
}

func (s *Service) changeSets(ctx context.Context, actor access.Actor, change func(tx *store.Tx) error) error {
	return s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := lockSets(ctx, tx, actor); err != nil {
			return err
		}
		return change(tx)
	})
}

func lockSets(ctx context.Context, tx *store.Tx, actor access.Actor) error {
	if err := actor.May(access.Administer); err != nil {
		return err
	}
	return tx.LockName(ctx, actor.TenantID, setsLock)
}

// attach replaces a workspace's sets, if the change names any.
func (s *Service) attach(ctx context.Context, tx *store.Tx, actor access.Actor, w *Workspace, names *[]string) error {
	if names == nil {
		return nil
	}
	if err := lockSets(ctx, tx, actor); err != nil {
		return err
	}
	w.VariableSets = append([]string{}, *names...)
	return s.inherit(ctx, tx.Queries, actor.TenantID, w)
}

// inherit reads what a workspace has from its sets, of which a later one beats an earlier.
func (s *Service) inherit(ctx context.Context, q *db.Queries, tenantID string, w *Workspace) error {
	w.inherited = newSettings()
	for _, name := range w.VariableSets {
		settings, err := s.readSet(ctx, q, tenantID, name)
		if err != nil {
			return err
		}
		w.inherited.overlay(settings)
	}
	return nil
}

func (s *Service) readSet(ctx context.Context, q *db.Queries, tenantID, name string) (Settings, error) {
	sealed, err := q.GetVariableSet(ctx, tenantID, name)
	if store.IsMissing(err) {
		return Settings{}, fault.New(fault.NotFound, "There is no variable set named %.80q.", name)
	}
	if err != nil {
		return Settings{}, fmt.Errorf("read variable set: %w", err)
	}
	return seal.OpenJSON[Settings](s.keys, setAt(tenantID, name), sealed)
}

func setAt(tenantID, name string) seal.Place {
	return seal.At("variable_sets.settings", tenantID, name)
}
