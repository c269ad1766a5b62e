package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Change names what is to be different. What it leaves at zero stays as it is, or gets its default.
type Change struct {
	Approval       Approval
	Pool           string
	Limits         tenant.LimitChange
	Set            Settings
	UnsetVariables []string
	UnsetEnv       []string
}

// Create makes a workspace.
func (s *Service) Create(ctx context.Context, actor tenant.Actor, name string, change Change) (*Workspace, error) {
	if err := actor.May(tenant.Administer); err != nil {
		return nil, err
	}
	w := &Workspace{
		ID: store.NewID("wsp"), Name: name, Approval: Destructive, Pool: store.DefaultPool,
		settings: Settings{Variables: seal.Values{}, Env: seal.Values{}},
	}
	faults := w.apply(change)
	faults.CheckName("name", name)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	err := s.db.InTx(ctx, func(tx *store.Tx) (err error) {
		w.CreatedAt, err = tx.CreateWorkspace(ctx, db.CreateWorkspaceParams{
			TenantID: actor.TenantID, ID: w.ID, Name: w.Name, Approval: w.Approval, Pool: w.Pool,
			MaxConcurrentRuns: w.Limits.ConcurrentRuns, MaxStacks: w.Limits.Stacks, MaxStacksPerRequester: w.Limits.StacksPerRequester,
			Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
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
		if w, err = s.open(row); err != nil {
			return err
		}
		if faults := w.apply(change); len(faults) > 0 {
			return faults.Err()
		}
		err = tx.SaveWorkspace(ctx, db.SaveWorkspaceParams{
			TenantID: actor.TenantID, ID: w.ID, Approval: w.Approval, Pool: w.Pool,
			MaxConcurrentRuns: w.Limits.ConcurrentRuns, MaxStacks: w.Limits.Stacks, MaxStacksPerRequester: w.Limits.StacksPerRequester,
			Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
		})
		if err != nil {
			return err
		}
		return w.record(ctx, tx, actor, "workspace.update", change)
	})
	return w, err
}

// record audits a change, with the names of the settings that it touched and none of their values.
func (w *Workspace) record(ctx context.Context, tx *store.Tx, actor tenant.Actor, action string, c Change) error {
	if c.Pool != "" {
		if admitted, err := tx.PoolAdmits(ctx, c.Pool, actor.TenantID); err != nil {
			return fmt.Errorf("read the pool's tenants: %w", err)
		} else if !admitted {
			return fault.New(fault.Forbidden, "The operator keeps the pool %q for other tenants. Choose another.", c.Pool)
		}
	}
	names := func(set seal.Values, unset []string) string {
		return strings.Join(append(slices.Sorted(maps.Keys(set)), unset...), ",")
	}
	details := w.Limits.Details()
	details["approval"], details["pool"] = string(w.Approval), w.Pool
	details["variables"], details["env"] = names(c.Set.Variables, c.UnsetVariables), names(c.Set.Env, c.UnsetEnv)
	if err := tenant.Audit(ctx, tx.Queries, actor, action, w.Name, details); err != nil {
		return err
	}
	return event.Append(ctx, tx, actor, event.Event{Type: action + "d", Data: map[string]string{"workspace": w.Name}})
}

func (w *Workspace) apply(c Change) (faults fault.Fields) {
	w.Approval, w.Pool = cmp.Or(c.Approval, w.Approval), cmp.Or(c.Pool, w.Pool)
	w.Limits = tenant.Limits{
		ConcurrentRuns:     *cmp.Or(c.Limits.ConcurrentRuns, &w.Limits.ConcurrentRuns),
		Stacks:             *cmp.Or(c.Limits.Stacks, &w.Limits.Stacks),
		StacksPerRequester: *cmp.Or(c.Limits.StacksPerRequester, &w.Limits.StacksPerRequester),
	}
	if err := store.CheckPool(w.Pool); err != nil {
		faults.Add("pool", "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Set.Variables)) {
		if !hclsyntax.ValidIdentifier(name) {
			faults.Add("variables."+name, "is not a name that a module could give a variable")
		} else if c.Set.Variables[name].JSON == nil {
			faults.Add("variables."+name+".value", "is required")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Set.Env)) {
		if text, ok := envText(c.Set.Env[name]); !ok {
			faults.Add("env."+name+".value", "must be a string")
		} else if err := engine.CheckEnv(name, text); err != nil {
			faults.Add("env."+name, "%v", err)
		}
	}
	merge(w.settings.Variables, c.Set.Variables, c.UnsetVariables, "unset_variables", &faults)
	merge(w.settings.Env, c.Set.Env, c.UnsetEnv, "unset_env", &faults)
	return faults
}

// merge keeps a secret secret when it gets a new value. To make it plain, unset it as well.
func merge(values, set seal.Values, unset []string, unsetPath string, faults *fault.Fields) {
	for _, name := range unset {
		if _, ok := values[name]; !ok {
			faults.Add(unsetPath, "%.80q is not set%s", name, fault.Suggest(name, slices.Sorted(maps.Keys(values))))
		}
		delete(values, name)
	}
	for name, value := range set {
		value.Sensitive = value.Sensitive || values[name].Sensitive
		values[name] = value
	}
}

// Environment returns the environment variables as text.
func (s Settings) Environment() map[string]string {
	env := make(map[string]string, len(s.Env))
	for name, value := range s.Env {
		env[name], _ = envText(value)
	}
	return env
}

// envText also takes a number or a boolean, as people write ports and switches.
func envText(v seal.Value) (string, bool) {
	if len(v.JSON) == 0 || slices.Contains([]byte("{[n"), v.JSON[0]) {
		return "", false
	}
	text := string(v.JSON)
	if text[0] == '"' {
		err := json.Unmarshal(v.JSON, &text)
		return text, err == nil
	}
	return text, true
}
