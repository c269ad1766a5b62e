package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackCommand() *cobra.Command {
	return Group("stack", "List, read, update and destroy stacks",
		s.stackList(), s.stackShow(), s.stackOutputs(),
		s.stackRun(api.ActionUpdate, "Change a stack's inputs or version; with neither, retry or repair it"),
		s.stackRun(api.ActionDestroy, "Destroy a stack's resources"),
		s.stackRuns(), s.stackState(), s.stackStates(), s.stackExport())
}

func (s *session) stackList() *cobra.Command {
	var workspace, item, status, ref string
	command := s.command("list", "List stacks, newest first", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No stacks. Order one with `stackyard order`.", "ID NAME WORKSPACE ITEM VERSION STATUS", func(cursor *string) ([]api.Stack, string, error) {
			page, err := s.ListStacksWithResponse(ctx, &api.ListStacksParams{
				Workspace: optional(workspace), Item: optional(item), Status: optional(api.StackStatus(status)),
				ExternalRef: optional(ref), Cursor: cursor,
			})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(stack api.Stack) []string {
			status := string(stack.Status)
			if stack.Run.Status == api.RunStatusAwaitingApproval {
				status += " (a run awaits approval)"
			}
			return []string{stack.ID, stack.Name, stack.Workspace, stack.Item, stack.Version, status}
		})
	})
	command.Flags().StringVarP(&workspace, "workspace", "w", "", "only in this workspace")
	command.Flags().StringVar(&item, "item", "", "only of this item")
	command.Flags().StringVar(&status, "status", "", "only with this status")
	command.Flags().StringVar(&ref, "ref", "", "only with this external reference")
	return command
}

func (s *session) stackShow() *cobra.Command {
	return s.command("show STACK_ID", "Show a stack with its inputs and latest run", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetStackWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		stack := found.JSON200
		return s.result(stack, func() {
			s.table(
				[]string{"Stack:", stack.Name + " (" + stack.ID + ")"},
				[]string{"Workspace:", stack.Workspace},
				[]string{"Item:", stack.Item + " " + stack.Version},
				[]string{"Reference:", cmp.Or(stack.ExternalRef, "none")},
				[]string{"Owner:", stack.Owner},
				[]string{"Status:", string(stack.Status)},
				[]string{"Latest run:", stack.Run.ID + " (" + string(stack.Run.Action) + ", " + string(stack.Run.Status) + ")"},
				[]string{"", stack.Run.Message},
			)
			inputs := api.Values{}
			for name, value := range stack.Inputs {
				inputs[name] = api.Value{Value: value}
			}
			s.showValues("Inputs", inputs)
		})
	})
}

func (s *session) stackOutputs() *cobra.Command {
	var reveal bool
	command := s.command("outputs STACK_ID", "Show a stack's outputs", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetOutputsWithResponse(ctx, args[0], &api.GetOutputsParams{Reveal: optional(reveal)})
		if err != nil {
			return err
		}
		return s.result(found.JSON200, func() { s.showAssignments("", found.JSON200.Outputs) })
	})
	command.Flags().BoolVar(&reveal, "reveal", false, "show secrets too")
	return command
}

func (s *session) stackRun(action api.Action, short string) *cobra.Command {
	var (
		flags runFlags
		yes   bool
	)
	command := s.command(string(action)+" STACK_ID", short, 1, func(ctx context.Context, args []string) error {
		found, err := s.GetStackWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		stack, request := found.JSON200, api.NewRun{Action: action, Version: flags.version}
		if request.Inputs, err = s.inputs(ctx, stack.Item, cmp.Or(flags.version, stack.Version), flags); err != nil {
			return err
		}
		if action == api.ActionDestroy && !yes {
			if err := s.confirm("Destroy %s in %s, with all its resources?", stack.Name, stack.Workspace); err != nil {
				return err
			}
		}
		started, err := s.StartRunWithResponse(ctx, stack.ID, &api.StartRunParams{IdempotencyKey: optional(flags.key)}, request)
		if err != nil {
			return err
		}
		s.say(unstyled, "Started run %s to %s %s.", started.JSON202.ID, action, stack.Name)
		return s.await(ctx, *started.JSON202, flags.noWait)
	})
	flags.register(command, "the item's version (default: the stack's own)")
	if action == api.ActionDestroy {
		command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	}
	return command
}

func (s *session) stackRuns() *cobra.Command {
	return s.command("runs STACK_ID", "List a stack's runs, newest first", 1, func(ctx context.Context, args []string) error {
		return list(s, "No runs.", "ID CREATED ACTION STATUS MESSAGE", func(cursor *string) ([]api.Run, string, error) {
			page, err := s.ListRunsWithResponse(ctx, args[0], &api.ListRunsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(run api.Run) []string {
			return []string{run.ID, when(run.CreatedAt), string(run.Action), string(run.Status), run.Message}
		})
	})
}
