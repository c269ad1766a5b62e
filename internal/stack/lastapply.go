package stack

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A LastApply is what a stack's resources were last applied with. It is zero if they never were.
type LastApply struct {
	Variables seal.Values
	Effects

	inputs seal.Values
}

func (s *Service) lastApply(ctx context.Context, q *db.Queries, stack db.Stack) (last LastApply, err error) {
	run, err := q.LastPlannedRun(ctx, stack.TenantID, stack.ID, true)
	if store.IsMissing(err) {
		return last, nil
	}
	if err != nil {
		return last, fmt.Errorf("find the last apply: %w", err)
	}
	saved, err := q.GetPlan(ctx, run.TenantID, run.ID)
	if err != nil {
		return last, fmt.Errorf("read the plan: %w", err)
	}
	if last.Variables, err = seal.OpenJSON[seal.Values](s.keys, runAt("plans.variables", run), saved.Variables); err != nil {
		return last, err
	}
	if last.Effects, err = seal.OpenJSON[Effects](s.keys, runAt("plans.effects", run), saved.Effects); err != nil {
		return last, err
	}
	last.inputs, err = s.runInputs(run)
	return last, err
}

// restoreVariables adds to a workspace's variables those that the last apply had from it, and that it has lost. It returns their names.
func (last LastApply) restoreVariables(schema *module.Schema, inputs, shared seal.Values) (restored []string) {
	applied, _ := schema.Carry(last.Variables)
	appliedInputs, _ := schema.Carry(last.inputs)
	for _, in := range schema.Inputs {
		value, wasApplied := applied[in.Name]
		_, stillShared := shared[in.Name]
		_, sharedAsBefore := shared[in.RenamedFrom]
		wasShared := in.Fixed == "" && !bytes.Equal(value.JSON, appliedInputs[in.Name].JSON) && !bytes.Equal(value.JSON, in.Preset)
		if !wasApplied || !wasShared || stillShared || sharedAsBefore {
			continue
		}
		// It beats an input that it has beaten before, and none that the destroy brings.
		value.Enforced = bytes.Equal(inputs[in.Name].JSON, appliedInputs[in.Name].JSON)
		if value.Enforced {
			restored = append(restored, in.Name)
		}
		shared[in.Name] = value
	}
	return restored
}

// restoreEnv is restoreVariables for the environment. It restores no secret if the workspace has gained a variable since:
// that may be the secret's successor, as a role is to a key, and providers would prefer the revoked key.
func (last LastApply) restoreEnv(env seal.Values) (restored []string) {
	hasGained := slices.ContainsFunc(slices.Collect(maps.Keys(env)), func(name string) bool { return last.Env[name].JSON == nil })
	for _, name := range slices.Sorted(maps.Keys(last.Env)) {
		if env[name].JSON != nil || last.Env[name].Sensitive && hasGained {
			continue
		}
		env[name] = last.Env[name]
		restored = append(restored, name)
	}
	return restored
}

// Settings are what a run's next engine command gets.
type Settings struct {
	Variables seal.Values
	Shared    workspace.Settings // the workspace's, with the stack's own environment variables
	Restored  []string           // of a destroy: the names of the values that come from the last apply
}

// Settings returns a task's settings as they are at this moment.
func (s *Service) Settings(ctx context.Context, t *Task) (Settings, error) {
	w, err := s.workspaces.ByID(ctx, s.db.Queries, tenant.Service(t.stack.TenantID), t.stack.WorkspaceID)
	if err != nil {
		return Settings{}, err
	}
	schema := &t.Version.Schema
	around := surroundings(t.stack, w)
	settings := Settings{Shared: w.RevealFor(schema.Env(t.Inputs))}
	if t.Action == Destroy {
		variables := t.Last.restoreVariables(schema, t.Inputs, around.WorkspaceVariables)
		settings.Restored = slices.Concat(variables, t.Last.restoreEnv(settings.Shared.Env))
	}
	resolved := schema.Resolve(t.Inputs, around)
	maps.Copy(resolved.Values, t.wired)
	settings.Variables = resolved.Values
	return settings, resolved.Faults.Err()
}
