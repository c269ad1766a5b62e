package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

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
	Approval          Approval
	Pool              string
	MaxConcurrentRuns *int32
	Set               Settings
	UnsetVariables    []string
	UnsetEnv          []string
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
			MaxConcurrentRuns: w.MaxConcurrentRuns, Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
		})
		if err != nil {
			return err
		}
		return event.Append(ctx, tx, actor, event.Event{Type: "workspace.created", Data: map[string]string{"workspace": name}})
	})
	if store.Violates(err, "workspace_name_is_unique") {
		return nil, fault.New(fault.NameTaken, "There is already a workspace named %q. Order into it, or choose another name.", name)
	}
	return w, err
}

// Update changes a workspace. No stack changes until its next run.
func (s *Service) Update(ctx context.Context, actor tenant.Actor, name string, change Change) (w *Workspace, err error) {
	if err := actor.May(tenant.Administer); err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(tx *store.Tx) error {
		row, err := tx.LockWorkspace(ctx, actor.TenantID, name)
		if err != nil {
			return explain(err, name)
		}
		if w, err = s.open(row); err != nil {
			return err
		}
		if faults := w.apply(change); len(faults) > 0 {
			return faults.Err()
		}
		err = tx.SaveWorkspace(ctx, db.SaveWorkspaceParams{
			TenantID: actor.TenantID, ID: w.ID, Approval: w.Approval, Pool: w.Pool,
			MaxConcurrentRuns: w.MaxConcurrentRuns, Settings: s.keys.SealJSON(settingsAt(actor.TenantID, w.ID), w.settings),
		})
		if err != nil {
			return err
		}
		return event.Append(ctx, tx, actor, event.Event{Type: "workspace.updated", Data: map[string]string{"workspace": name}})
	})
	return w, err
}

func (w *Workspace) apply(c Change) (faults fault.Fields) {
	w.Approval, w.Pool = cmp.Or(c.Approval, w.Approval), cmp.Or(c.Pool, w.Pool)
	w.MaxConcurrentRuns = *cmp.Or(c.MaxConcurrentRuns, &w.MaxConcurrentRuns)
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
