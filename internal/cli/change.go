package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackUpdate() *cobra.Command {
	var (
		flags   runFlags
		replace []string
	)
	command := s.command("update STACK", "Change a stack's inputs; with nothing new, retry or repair it", 1, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(*api.Stack) (api.NewRun, error) {
			return api.NewRun{Action: api.ActionUpdate, Version: flags.version, Replace: replace, Imports: flags.imports}, nil
		})
	})
	flags.register(command, "the item's version (default: the stack's own)")
	flags.registerImports(command)
	flags.registerDependencies(command)
	flags.registerUnset(command)
	command.Flags().StringArrayVar(&replace, "replace", nil, "rebuild the resource with this `address`")
	return command
}

func (s *session) stackUpgrade() *cobra.Command {
	var flags runFlags
	command := s.command("upgrade STACK", "Move a stack to another version of its item", 1, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(stack *api.Stack) (api.NewRun, error) {
			request := api.NewRun{Action: api.ActionUpdate, Version: flags.version}
			if request.Version == "" {
				item, err := s.GetItemWithResponse(ctx, stack.Item)
				if err != nil {
					return request, err
				}
				if request.Version = item.JSON200.LatestVersion; request.Version == "" {
					return request, fmt.Errorf("no version of %s is offered", stack.Item)
				}
			}
			s.say(unstyled, "From version %s to %s.", stack.Version, request.Version)
			return request, nil
		})
	})
	flags.register(command, "the version to move to (default: the latest)")
	flags.registerDependencies(command)
	flags.registerUnset(command)
	return command
}

func (s *session) stackDestroy() *cobra.Command {
	var flags runFlags
	command := s.command("destroy STACK", "Destroy a stack's resources", 1, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(stack *api.Stack) (request api.NewRun, err error) {
			if !flags.preview {
				err = s.confirm("Destroy %s in %s, with all its resources?", stack.Name, stack.Workspace)
			}
			return api.NewRun{Action: api.ActionDestroy, Version: flags.version}, err
		})
	})
	flags.register(command, "destroy it with this version of its item (default: the stack's own)")
	return command
}

// stackLook returns a command for an action that takes nothing, and touches no resource.
func (s *session) stackLook(action api.Action, short string) *cobra.Command {
	var flags runFlags
	command := s.command(string(action)+" STACK", short, 1, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(*api.Stack) (api.NewRun, error) { return api.NewRun{Action: action}, nil })
	})
	command.Flags().BoolVar(&flags.noWait, "no-wait", false, "return once the request is accepted")
	flags.registerDebug(command)
	return command
}

// startRun starts the run that ask returns for the stack, with the flags' inputs, and follows it.
func (s *session) startRun(ctx context.Context, stackID string, flags runFlags, ask func(*api.Stack) (api.NewRun, error)) error {
	found, err := s.GetStackWithResponse(ctx, stackID)
	if err != nil {
		return err
	}
	stack := found.JSON200
	request, err := ask(stack)
	if err != nil {
		return err
	}
	request.Preview = flags.preview
	request.Unset = flags.unset
	request.Dependencies = flags.dependencies
	request.Debug = flags.debug
	if request.Inputs, err = s.inputs(ctx, stack.Item, cmp.Or(request.Version, stack.Version), flags); err != nil {
		return err
	}
	started, err := s.StartRunWithResponse(ctx, stack.ID, &api.StartRunParams{IdempotencyKey: optional(flags.key)}, request)
	if err != nil {
		return err
	}
	s.say(unstyled, "Started run %s on %s: %s.", started.JSON202.ID, stack.Name, actionOf(*started.JSON202))
	return s.await(ctx, *started.JSON202, flags.noWait)
}
