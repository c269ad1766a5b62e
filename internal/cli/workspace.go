package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) workspaceCommand() *cobra.Command {
	return Group("workspace", "Create, change and list workspaces", s.workspaceCreate(), s.workspaceUpdate(), s.workspaceList(), s.workspaceShow())
}

type workspaceFlags struct {
	approval api.ApprovalRule
	pool     string
	limits   limitFlags
	sets     *[]string
	settingsFlags
}

func (f *workspaceFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar((*string)(&f.approval), "approval", "", "which plans wait for approval: destructive (at first), always or never")
	flags.StringVar(&f.pool, "pool", "", "the worker pool that does its runs")
	f.limits.register(command)
	flags.Func("variable-sets", "all of its variable sets, as `A,B` and weakest first", func(list string) error {
		f.sets = new(append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })...))
		return nil
	})
	f.settingsFlags.register(command)
}

func (s *session) workspaceCreate() *cobra.Command {
	var flags workspaceFlags
	command := s.command("create NAME", "Create a workspace", 1, func(ctx context.Context, args []string) (err error) {
		request := api.NewWorkspace{
			Name: args[0], Approval: flags.approval, Pool: flags.pool, VariableSets: flags.sets,
			MaxConcurrentRuns: flags.limits.runs, MaxStacks: flags.limits.stacks, MaxStacksPerRequester: flags.limits.perRequester,
		}
		if request.Variables, request.Env, err = flags.values(); err != nil {
			return err
		}
		created, err := s.CreateWorkspaceWithResponse(ctx, request)
		if err != nil {
			return err
		}
		return s.showWorkspace(created.JSON201)
	})
	flags.register(command)
	command.Example = "  stackyard workspace create data --env PGHOST=db.internal --env PGUSER=admin --secret-env PGPASSWORD"
	return command
}

func (s *session) workspaceUpdate() *cobra.Command {
	var (
		flags  workspaceFlags
		change api.WorkspaceChange
	)
	command := s.command("update NAME", "Change a workspace; its stacks follow at their next run", 1, func(ctx context.Context, args []string) (err error) {
		change.Approval, change.Pool, change.VariableSets = flags.approval, flags.pool, flags.sets
		change.UnsetVariables, change.UnsetEnv = flags.unsetVars, flags.unsetEnv
		change.MaxConcurrentRuns, change.MaxStacks, change.MaxStacksPerRequester = flags.limits.runs, flags.limits.stacks, flags.limits.perRequester
		if change.Variables, change.Env, err = flags.values(); err != nil {
			return err
		}
		updated, err := s.UpdateWorkspaceWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		return s.showWorkspace(updated.JSON200)
	})
	flags.register(command)
	flags.registerUnset(command)
	return command
}

func (s *session) workspaceList() *cobra.Command {
	return s.command("list", "List workspaces", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No workspaces. Create one with `stackyard workspace create NAME`.", "NAME APPROVAL POOL", func(cursor *string) ([]api.Workspace, string, error) {
			page, err := s.ListWorkspacesWithResponse(ctx, &api.ListWorkspacesParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(w api.Workspace) []string {
			return []string{w.Name, string(w.Approval), w.Pool}
		})
	})
}

func (s *session) workspaceShow() *cobra.Command {
	return s.command("show NAME", "Show a workspace with its variables", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetWorkspaceWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.showWorkspace(found.JSON200)
	})
}

func (s *session) showWorkspace(w *api.Workspace) error {
	return s.result(w, func() {
		rows := [][]string{{"Workspace:", w.Name}, {"Approval:", string(w.Approval)}, {"Pool:", w.Pool}, {"Variable sets:", cmp.Or(strings.Join(w.VariableSets, ", "), "none")}}
		s.table(append(rows, limitRows(w.MaxConcurrentRuns, w.MaxStacks, w.MaxStacksPerRequester)...)...)
		s.showValues("Variables", w.Variables)
		s.showValues("Environment", w.Env)
	})
}
