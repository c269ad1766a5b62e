package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackUpdate() *cobra.Command {
	var (
		flags   runFlags
		request api.NewRun
	)
	command := s.command("update STACK", "Change a stack's inputs; with nothing new, retry or repair it", 1, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(*api.Stack) (api.NewRun, error) {
			request.Action = api.ActionUpdate
			request.Version = flags.version
			request.Imports = flags.imports
			return request, nil
		})
	})
	flags.register(command, "the item's version (default: the stack's own)")
	flags.registerImports(command)
	flags.registerDependencies(command)
	flags.registerUnset(command)
	command.Flags().StringVar(&request.InputsFrom, "inputs-from", "", "give it the inputs of this earlier `run`")
	command.Flags().StringArrayVar(&request.Replace, "replace", nil, "rebuild the resource with this `address`")
	command.Flags().StringArrayVar(&request.Targets, "target", nil, "change only the resource or module with this `address`; for admins")
	command.Flags().StringArrayVar(&request.Forget, "forget", nil, "drop the resource with this `address` from the state, and leave its object; for admins")
	command.Flags().Func("move", "give a resource another address in the state, as `FROM=TO`; for admins", func(text string) error {
		parts := importFlag.FindStringSubmatch(text)
		if parts == nil {
			return errors.New("write it as FROM=TO")
		}
		if request.Move == nil {
			request.Move = map[string]string{}
		}
		request.Move[parts[1]] = parts[2]
		return nil
	})
	return command
}

func (s *session) stackUpgrade() *cobra.Command {
	var flags runFlags
	command := s.command("upgrade STACK", "Move a stack to another version of its item", 1, func(ctx context.Context, args []string) error {
		return s.startRun(ctx, args[0], flags, func(stack *api.Stack) (api.NewRun, error) {
			request := api.NewRun{Action: api.ActionUpdate, Version: flags.version}
			if request.Version == "" {
				request.Version = s.pinnedVersion(ctx, stack.Workspace, stack.Item)
			}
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
	flags.register(command, "the version to move to (default: the one that its workspace has pinned, or the latest)")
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
	return s.confirming(command)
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
	run, err := s.sendRun(ctx, stack, flags, request)
	if err != nil {
		return err
	}
	return s.await(ctx, *run, flags.noWait)
}

func (s *session) sendRun(ctx context.Context, stack *api.Stack, flags runFlags, request api.NewRun) (_ *api.Run, err error) {
	request.Preview = flags.preview
	request.Unset = flags.unset
	request.Dependencies = flags.dependencies
	request.Debug = flags.debug
	request.PassFreeze = flags.passFreeze
	request.Inputs, err = s.inputs(ctx, stack.Item, cmp.Or(request.Version, stack.Version), flags)
	if err != nil {
		return nil, err
	}
	if !request.Preview && request.Action != api.ActionDrift {
		if err := s.confirmDiscard(stack); err != nil {
			return nil, err
		}
	}
	started, err := s.StartRunWithResponse(ctx, stack.ID, &api.StartRunParams{IdempotencyKey: optional(flags.key)}, request)
	if err != nil {
		return nil, err
	}
	run := started.JSON202
	s.say(unstyled, "Started run %s on %s: %s.", run.ID, stack.Name, actionOf(*run))
	s.noteOutranked(*run)
	return run, nil
}

// confirmDiscard asks before a new run takes the place of one that awaits approval. A script is told.
func (s *session) confirmDiscard(stack *api.Stack) error {
	run := stack.Run
	if run.Status != api.RunStatusAwaitingApproval {
		return nil
	}
	s.say(notable, "Run %s (%s, by %s) awaits approval, and a new run discards it.", run.ID, actionOf(run), who(run.RequestedBy, run.RequestedFor))
	return s.confirm("Discard it?")
}

// pinnedVersion returns "" if the workspace pins none. If it cannot be read, the request that follows will say why.
func (s *session) pinnedVersion(ctx context.Context, workspace, item string) string {
	found, err := s.GetWorkspaceWithResponse(ctx, workspace)
	if err != nil {
		return ""
	}
	return found.JSON200.ItemVersions[item]
}
