package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Change names what is to be different. What it leaves at zero stays as it is, or gets its default.
type Change struct {
	RuleChange
	Pool         string
	Limits       tenant.LimitChange
	VariableSets *[]string
	// IfRevision, unless it is 0, makes the change fail if the workspace has another revision by now.
	IfRevision int64
	Edit
}

// Create makes a workspace.
func (s *Service) Create(ctx context.Context, actor access.Actor, name string, change Change) (*Workspace, error) {
	if err := actor.May(access.Administer); err != nil {
		return nil, err
	}
	w := &Workspace{
		ID: store.NewID("wsp"), Name: name, Rules: defaultRules, Pool: store.DefaultPool,
		VariableSets: []string{}, settings: newSettings(),
	}
	faults := w.apply(change)
	faults.CheckName("name", name)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	err := s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := s.save(ctx, tx, actor, w, change); err != nil {
			return err
		}
		formerIDs, err := tx.NoteFormerWorkspaces(ctx, actor.TenantID, w.ID)
		if err != nil {
			return fmt.Errorf("look for earlier workspaces of this name: %w", err)
		}
		w.FormerIDs = formerIDs
		return w.record(ctx, tx, actor, "workspace.create", change.details(newSettings(), w.settings), nil)
	})
	if store.Violates(err, "workspace_name_is_unique") {
		return nil, fault.New(fault.NameTaken, "There is already a workspace named %q. Order into it, or choose another name.", name)
	}
	return w, err
}

// Update changes a workspace. No stack changes until its next run.
func (s *Service) Update(ctx context.Context, actor access.Actor, name string, change Change) (*Workspace, error) {
	return s.locked(ctx, actor, name, func(tx *store.Tx, w *Workspace) error {
		if change.IfRevision != 0 && change.IfRevision != w.Revision {
			return fault.New(fault.Stale, "Someone has changed the workspace %q since you read it, so nothing was saved. Look at it again, and repeat your change.", name)
		}
		was := *w
		was.settings = w.settings.clone()
		if err := w.checkInheritedTrust(actor, change.Edit); err != nil {
			return err
		}
		if faults := w.apply(change); len(faults) > 0 {
			return faults.Err()
		}
		if err := actor.May(access.Administer); err != nil && w.ClaimScope != was.ClaimScope { // it reaches into other workspaces
			return err
		}
		if err := s.save(ctx, tx, actor, w, change); err != nil {
			return err
		}
		err := tx.ReviewHeldExpiries(ctx, actor.TenantID, w.ID)
		if err == nil && w.DriftInterval != was.DriftInterval {
			err = tx.SpreadDriftChecks(ctx, w.DriftInterval, actor.TenantID, w.ID)
		}
		if err != nil {
			return fmt.Errorf("schedule the workspace's stacks: %w", err)
		}
		if err := w.passOnValues(ctx, tx, actor.TenantID, &was); err != nil {
			return err
		}
		return w.record(ctx, tx, actor, "workspace.update", change.details(was.settings, w.settings), was.ruleDetails())
	})
}

// passOnValues gives the workspace's stacks its labels, and has them checked for being outdated.
func (w *Workspace) passOnValues(ctx context.Context, tx *store.Tx, tenantID string, was *Workspace) error {
	hasSameLabels := maps.Equal(w.Labels.Fixed, was.Labels.Fixed)
	if hasSameLabels && reflect.DeepEqual(w.Reveal().Variables, was.Reveal().Variables) {
		return nil
	}
	if !hasSameLabels {
		if err := tx.ApplyWorkspaceLabels(ctx, encode(w.Labels.Fixed), tenantID, w.ID); err != nil {
			return fmt.Errorf("label the workspace's stacks: %w", err)
		}
	}
	if err := tx.NoteChangedValues(ctx, tenantID, w.ID, ""); err != nil {
		return fmt.Errorf("note the changed values: %w", err)
	}
	return nil
}

func encode(texts map[string]string) []byte {
	encoded, _ := json.Marshal(texts) // strings always encode
	return encoded
}

func checkPins(ctx context.Context, tx *store.Tx, tenantID string, pins map[string]string) error {
	var faults fault.Fields
	for _, item := range slices.Sorted(maps.Keys(pins)) {
		path := fmt.Sprintf("item_versions.%.80s", item)
		faults.CheckName(path, item)
		faults.CheckName(path, pins[item])
		if faults != nil {
			break
		}
		isOffered, err := tx.IsOffered(ctx, tenantID, item, pins[item])
		if err != nil {
			return fmt.Errorf("look for the pinned version: %w", err)
		}
		if !isOffered {
			faults.Add(path, "the catalog offers no version %s of %s", pins[item], item)
		}
	}
	return faults.Err()
}

// Delete deletes a workspace that has no live stack, with its settings, grants and policies. Its name becomes free.
// The caller ends its previews in the same transaction.
func (s *Service) Delete(ctx context.Context, tx *store.Tx, actor access.Actor, name string) (*Workspace, error) {
	return s.lockedIn(ctx, tx, actor, name, func(tx *store.Tx, w *Workspace) error {
		if err := actor.May(access.Administer); err != nil {
			return err
		}
		if err := tx.SeizeWorkspace(ctx, actor.TenantID, w.ID); err != nil {
			return fmt.Errorf("lock workspace: %w", err)
		}
		if err := w.noteIfTrusted(ctx, tx, actor.TenantID); err != nil { // a set may have given it credentials
			return err
		}
		live, err := tx.CountLiveStacks(ctx, actor.TenantID, true, w.ID, "")
		if err == nil && live > 0 {
			return fault.New(fault.InUse, "The workspace %q has live stacks: %d. Destroy or abandon them first.", name, live)
		}
		if err == nil {
			err = tx.DeleteWorkspace(ctx, s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), newSettings()), actor.TenantID, w.ID)
		}
		if err != nil {
			return fmt.Errorf("delete workspace: %w", err)
		}
		if err := tenant.Audit(ctx, tx.Queries, actor, "workspace.delete", name, nil); err != nil {
			return err
		}
		return w.announce(ctx, tx, actor, "workspace.delete")
	})
}

// locked calls change with a workspace that the actor administers, under its lock.
func (s *Service) locked(ctx context.Context, actor access.Actor, name string, change func(*store.Tx, *Workspace) error) (w *Workspace, err error) {
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		w, err = s.lockedIn(ctx, tx, actor, name, change)
		return err
	})
	return w, err
}

func (s *Service) lockedIn(ctx context.Context, tx *store.Tx, actor access.Actor, name string, change func(*store.Tx, *Workspace) error) (*Workspace, error) {
	// A workspace that is missing, or is not the actor's, is for FindWorkspace to refuse.
	if _, err := tx.LockWorkspace(ctx, actor.TenantID, name); err != nil && !store.IsMissing(err) {
		return nil, fmt.Errorf("lock workspace: %w", err)
	}
	row, err := tenant.FindWorkspace(ctx, tx.Queries, actor, access.Administer, name)
	if err != nil {
		return nil, err
	}
	w, err := s.open(ctx, tx.Queries, row)
	if err != nil {
		return nil, err
	}
	return w, change(tx, w)
}

func (s *Service) save(ctx context.Context, tx *store.Tx, actor access.Actor, w *Workspace, c Change) (err error) {
	if c.Pool != "" {
		if admitted, err := tx.PoolAdmits(ctx, c.Pool, actor.TenantID); err != nil {
			return fmt.Errorf("read the pool's tenants: %w", err)
		} else if !admitted {
			return fault.New(fault.Forbidden, "The operator keeps the pool %q for other tenants. Choose another.", c.Pool)
		}
	}
	if err := s.attach(ctx, tx, actor, w, c.VariableSets); err != nil {
		return err
	}
	if err := checkPins(ctx, tx, actor.TenantID, c.ItemVersions); err != nil {
		return err
	}
	w.Revision++
	w.CreatedAt, err = tx.PutWorkspace(ctx, db.PutWorkspaceParams{
		TenantID: actor.TenantID, ID: w.ID, Name: w.Name, Pool: w.Pool, ClaimScope: w.ClaimScope, OrderEnv: w.OrderEnv,
		Approval: w.Approval, ApprovalTimeout: w.ApprovalTimeout, SeparateApprover: w.SeparateApprover, Frozen: w.Frozen,
		DriftInterval: w.DriftInterval, DefaultLifetime: w.Lifetimes.Default, MaxLifetime: w.Lifetimes.Max,
		MaxConcurrentRuns: w.Limits.ConcurrentRuns, MaxStacks: w.Limits.Stacks, MaxStacksPerRequester: w.Limits.StacksPerRequester,
		Labels: encode(w.Labels.Fixed), RequiredLabels: w.Labels.Required, ItemVersions: encode(w.ItemVersions),
		ApprovalsRequired: w.ApprovalsRequired, Revision: w.Revision,
		VariableSets: w.VariableSets, Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
	})
	if err != nil {
		return err
	}
	return w.noteIfTrusted(ctx, tx, actor.TenantID)
}

// ruleDetails words, for the audit trail, all but the variables, the environment and the credentials.
func (w *Workspace) ruleDetails() tenant.Details {
	details := w.Limits.Details()
	details["pool"] = w.Pool
	details["variable_sets"] = strings.Join(w.VariableSets, ",")
	details["former_workspace_ids"] = strings.Join(w.FormerIDs, ",")
	maps.Copy(details, w.details())
	return details
}

// record audits a change. A new workspace has no rules from before.
func (w *Workspace) record(ctx context.Context, tx *store.Tx, actor access.Actor, action string, edited, rulesBefore tenant.Details) error {
	details := w.ruleDetails()
	if rulesBefore != nil {
		details = details.WithFormer(rulesBefore)
	}
	maps.Copy(details, edited)
	if err := tenant.Audit(ctx, tx.Queries, actor, action, w.Name, details); err != nil {
		return err
	}
	return w.announce(ctx, tx, actor, action)
}

func (w *Workspace) announce(ctx context.Context, tx *store.Tx, actor access.Actor, action string) error {
	return event.Append(ctx, tx, actor, event.Event{Type: action + "d", Data: map[string]string{"workspace": w.Name}})
}

func (w *Workspace) apply(c Change) fault.Fields {
	faults := w.settings.apply(c.Edit)
	w.Rules.apply(c.RuleChange, &faults)
	w.Pool = cmp.Or(c.Pool, w.Pool)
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
