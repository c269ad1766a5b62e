package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) workspaceCommand() *cobra.Command {
	return Group("workspace", "Create, change, list and delete workspaces",
		s.workspaceCreate(), s.workspaceUpdate(), s.workspaceList(), s.workspaceShow(), s.workspaceTrust(), s.workspaceExport(), s.confirming(s.workspaceDelete()))
}

type workspaceFlags struct {
	api.WorkspaceChange
	limits   limitFlags
	settings settingsFlags
}

func (f *workspaceFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar((*string)(&f.Approval), "approval", "", "which plans wait for approval: destructive (at first), always or never")
	flags.StringVar(&f.ApprovalTimeout, "approval-timeout", "", "how long a plan has to be approved and applied: 7d at first, or never")
	switchFlag(command, &f.SeparateApprover, "separate-approver", "let nobody approve their own run")
	flags.Func("approvals-required", "the `number` of people who must approve a plan that waits; 1 at first", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		f.ApprovalsRequired = new(int32(n))
		return err
	})
	pairFlag(command, (*map[string]string)(&f.Labels), "label", "a label for every stack, as `KEY=VALUE`")
	listFlag(command, &f.RequiredLabels, "required-labels", "all the labels that an order must give, as `A,B`")
	pairFlag(command, &f.ItemVersions, "pin", "the only version of an item that stacks here get, as `ITEM=VERSION`")
	switchFlag(command, &f.Frozen, "frozen", "let nothing be ordered, changed or destroyed")
	flags.StringVar(&f.DriftInterval, "drift-interval", "", "how often each stack is checked for drift, such as 24h; never at first")
	lifetimeFlags(command, &f.DefaultLifetime, &f.MaxLifetime)
	flags.Func("claim-scope", "share claims with the workspaces whose scope has this `name`; '' for one of its own", func(name string) error {
		f.ClaimScope = &name
		return nil
	})
	listFlag(command, &f.OrderEnv, "order-env", "all the environment variables that an order may set, as `A,B`")
	flags.StringVar(&f.Pool, "pool", "", "the worker pool that does its runs")
	f.limits.register(command)
	listFlag(command, &f.VariableSets, "variable-sets", "all of its variable sets, as `A,B` and weakest first")
	f.settings.register(command)
}

func (f *workspaceFlags) change() (api.WorkspaceChange, error) {
	settings, err := f.settings.change()
	c := f.WorkspaceChange
	c.Variables = settings.Variables
	c.Env = settings.Env
	c.DynamicCredentials = settings.DynamicCredentials
	c.UnsetVariables = settings.UnsetVariables
	c.UnsetEnv = settings.UnsetEnv
	c.UnsetDynamicCredentials = settings.UnsetDynamicCredentials
	c.MaxConcurrentRuns = f.limits.runs
	c.MaxStacks = f.limits.stacks
	c.MaxStacksPerRequester = f.limits.perRequester
	return c, err
}

func (s *session) workspaceCreate() *cobra.Command {
	var flags workspaceFlags
	command := s.command("create NAME", "Create a workspace", 1, func(ctx context.Context, args []string) error {
		c, err := flags.change()
		if err != nil {
			return err
		}
		created, err := s.CreateWorkspaceWithResponse(ctx, api.NewWorkspace{
			Name: args[0], Pool: c.Pool, VariableSets: c.VariableSets, Variables: c.Variables, Env: c.Env, DynamicCredentials: c.DynamicCredentials,
			Approval: c.Approval, ApprovalTimeout: c.ApprovalTimeout, SeparateApprover: c.SeparateApprover, Frozen: c.Frozen,
			DriftInterval: c.DriftInterval, DefaultLifetime: c.DefaultLifetime, MaxLifetime: c.MaxLifetime, ClaimScope: c.ClaimScope, OrderEnv: c.OrderEnv,
			ApprovalsRequired: c.ApprovalsRequired, Labels: c.Labels, RequiredLabels: c.RequiredLabels, ItemVersions: c.ItemVersions,
			MaxConcurrentRuns: c.MaxConcurrentRuns, MaxStacks: c.MaxStacks, MaxStacksPerRequester: c.MaxStacksPerRequester,
		})
		if err != nil {
			return err
		}
		return s.showWorkspace(created.JSON201)
	})
	flags.register(command)
	return command
}

func (s *session) workspaceUpdate() *cobra.Command {
	var flags workspaceFlags
	command := s.command("update NAME", "Change a workspace; its stacks follow at their next run", 1, func(ctx context.Context, args []string) error {
		change, err := flags.change()
		if err != nil {
			return err
		}
		updated, err := s.UpdateWorkspaceWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		return s.showWorkspace(updated.JSON200)
	})
	flags.register(command)
	flags.settings.registerUnset(command)
	command.Flags().StringSliceVar(&flags.UnsetLabels, "unset-label", nil, "remove the label with this `key`")
	command.Flags().StringSliceVar(&flags.UnsetItemVersions, "unpin", nil, "let stacks here get any version of this `item`")
	return command
}

func (s *session) workspaceDelete() *cobra.Command {
	return s.command("delete NAME", "Delete a workspace that has no live stack", 1, func(ctx context.Context, args []string) error {
		if err := s.confirm("Delete the workspace %s, with its variables, grants and policies?", args[0]); err != nil {
			return err
		}
		deleted, err := s.DeleteWorkspaceWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Deleted the workspace %s.", args[0]) })
	})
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
		rows := [][]string{
			{"Workspace:", w.Name},
			{"Frozen:", yesOrNo(w.Frozen)},
			{"Approval:", string(w.Approval)},
			{"Approvals required:", strconv.Itoa(int(w.ApprovalsRequired))},
			{"Separate approver:", yesOrNo(w.SeparateApprover)},
			{"Approval timeout:", w.ApprovalTimeout},
			{"Claim scope:", cmp.Or(w.ClaimScope, "its own")},
			{"Orders may set:", cmp.Or(strings.Join(w.OrderEnv, ", "), "no environment")},
			{"Drift interval:", w.DriftInterval},
			{"Labels:", pairs(w.Labels)},
			{"Required labels:", cmp.Or(strings.Join(w.RequiredLabels, ", "), "none")},
			{"Pinned versions:", pairs(w.ItemVersions)},
			{"Pool:", w.Pool},
			{"Variable sets:", cmp.Or(strings.Join(w.VariableSets, ", "), "none")},
		}
		s.table(slices.Concat(rows, lifetimeRows(w.DefaultLifetime, w.MaxLifetime), limitRows(w.MaxConcurrentRuns, w.MaxStacks, w.MaxStacksPerRequester))...)
		s.showValues("Variables", w.Variables)
		s.showValues("Environment", w.Env)
		s.showCredentials(w.DynamicCredentials)
		for _, warning := range w.Warnings {
			s.say(notable, "\nWarning: %s", warning)
		}
	})
}
