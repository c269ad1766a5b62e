package runner

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/workspace"
)

// Settings are what a run's next engine command gets.
type Settings struct {
	Variables seal.Values
	Shared    workspace.Settings // the workspace's, with the stack's own environment variables
	Restored  []string           // of a destroy: the names of the values that come from the last apply
	Workspace *workspace.Workspace

	task   *Task
	around module.Surroundings
}

// Settings returns a task's settings as they are at this moment. Values from Vault are withheld until ReadVault.
func (s *Service) Settings(ctx context.Context, t *Task) (*Settings, error) {
	w, err := s.db.WorkspaceSettings(ctx, t.Stack)
	if err != nil {
		return nil, err
	}
	schema := &t.Version.Schema
	settings := &Settings{Shared: w.RevealFor(schema.Env(t.Run.Inputs)), Workspace: w, task: t, around: stacktx.Surroundings(t.Stack, w, t.Run.Options.Dependencies)}
	if t.Run.Action == lifecycle.Destroy {
		settings.Restored = t.Last.Restore(schema, t.Run.Inputs, settings.around.WorkspaceVariables, settings.Shared.Env)
	}
	resolved := settings.resolve()
	return settings, resolved.Faults.Err()
}

func (s *Settings) resolve() module.Resolved {
	resolved := s.task.Version.Schema.Resolve(s.task.Run.Inputs, s.around)
	maps.Copy(resolved.Values, s.task.Run.Options.Wired)
	s.Variables = resolved.Values
	return resolved
}

// Identity returns who the run is in one of its phases.
func (s *Settings) Identity(phase credential.Phase) credential.Identity {
	stack := s.task.Stack
	run := s.task.Run
	return credential.Identity{
		Phase:              phase,
		TenantID:           stack.TenantID,
		Workspace:          s.Workspace.Name,
		WorkspaceID:        s.Workspace.ID,
		StackID:            stack.ID,
		Item:               stack.Item,
		Version:            run.Version,
		RunID:              run.ID,
		Action:             string(run.Action.Shown()),
		RequestedBy:        run.RequestedBy,
		RequestedFor:       run.RequestedFor,
		FormerWorkspaceIDs: s.Workspace.FormerIDs,
	}
}

// ReadVault fills in the values from Vault: those of the environment, and of the variables that the module gets.
func (s *Settings) ReadVault(read func(credential.VaultReference) (json.RawMessage, error)) error {
	var faults fault.Fields
	fill := func(path string, value seal.Value) seal.Value {
		content, err := read(credential.VaultReference(value.Vault))
		if err != nil {
			faults.Add(path, "cannot be read from %s: %v", value.Vault, err)
			return value
		}
		value.JSON = content
		return value.Transient()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Shared.Env)) {
		if s.Shared.Env[name].Vault != "" {
			s.Shared.Env[name] = fill("workspace.env."+name, s.Shared.Env[name])
			workspace.CheckEnv("workspace.env."+name, name, s.Shared.Env[name], &faults)
		}
	}
	used := s.usedReferences()
	shared := s.around.WorkspaceVariables
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		if used[shared[name].Vault] {
			shared[name] = fill("workspace.variables."+name, shared[name])
		}
	}
	if faults != nil || len(used) == 0 {
		return faults.Err()
	}
	faults = s.task.Version.Schema.CheckTransient(s.resolve())
	return faults.Err()
}

func (s *Settings) usedReferences() map[string]bool {
	used := map[string]bool{}
	for _, value := range s.Variables {
		if value.Vault != "" {
			used[value.Vault] = true
		}
	}
	return used
}
