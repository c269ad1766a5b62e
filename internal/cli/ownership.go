package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackEdit() *cobra.Command {
	var change api.StackChange
	command := s.command("edit STACK", "Rename a stack, label it, or hand it over", 1, func(ctx context.Context, args []string) error {
		edited, err := s.EditStackWithResponse(ctx, args[0], nil, change)
		if err != nil {
			return err
		}
		return s.result(edited.JSON200, func() { s.showStack(edited.JSON200) })
	})
	flags := command.Flags()
	flags.StringVar(&change.Name, "name", "", "its new name; no resource changes")
	flags.StringVar(&change.Owner, "owner", "", "hand it over to user:NAME, group:NAME or token:NAME")
	pairFlag(command, (*map[string]string)(&change.Labels), "label", "set a label, as `KEY=VALUE`")
	flags.StringSliceVar(&change.UnsetLabels, "unset-label", nil, "remove the label with this `key`")
	flags.Func("external-ref", "its `name` elsewhere; '' for none", func(text string) error {
		change.ExternalRef = &text
		return nil
	})
	command.MarkFlagsOneRequired("name", "owner", "label", "unset-label", "external-ref")
	return command
}

func (s *session) stackMove() *cobra.Command {
	var noWait bool
	command := s.command("move STACK W", "Move a stack to another workspace, with its state and history", 2, func(ctx context.Context, args []string) error {
		found, err := s.GetStackWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		stack := found.JSON200
		if stack.Workspace == args[1] || args[1] == "" {
			return fmt.Errorf("%s is in %s; name another workspace", stack.Name, stack.Workspace)
		}
		if err := s.confirmDiscard(stack); err != nil {
			return err
		}
		edited, err := s.EditStackWithResponse(ctx, args[0], nil, api.StackChange{Workspace: args[1]})
		if err != nil {
			return err
		}
		s.say(unstyled, "Started run %s, which plans %s with the settings of %s.", edited.JSON200.Run.ID, stack.Name, args[1])
		return s.await(ctx, edited.JSON200.Run, noWait)
	})
	command.Flags().BoolVar(&noWait, "no-wait", false, "return once the request is accepted")
	return s.confirming(command)
}

func (s *session) stackHandOver() *cobra.Command {
	var request api.Handover
	command := s.command("handover FROM TO", "Give all of one owner's stacks to another", 2, func(ctx context.Context, args []string) error {
		request.From = args[0]
		request.To = args[1]
		if err := s.confirm("Give the stacks of %s to %s?", request.From, request.To); err != nil {
			return err
		}
		handed, err := s.HandOverStacksWithResponse(ctx, nil, request)
		if err != nil {
			return err
		}
		return s.showResults(handed.JSON200, "Stacks handed over")
	})
	scopeFlag(command.Flags(), &request.Workspace)
	return s.confirming(command)
}

// showResults fails if anything was refused.
func (s *session) showResults(results *api.Results, done string) error {
	err := s.result(results, func() {
		s.say(unstyled, "%s: %d.", done, len(results.Done))
		for _, refusal := range results.Refused {
			s.say(bad, "%s: %s", refusal.ID, refusal.Message)
		}
	})
	if err == nil && len(results.Refused) > 0 {
		return Exit(ExitFailed)
	}
	return err
}
