package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

const relationHeadings = "DEPENDENCY ID STACK ITEM STATUS OUTPUTS"

func relationRow(r api.Relation) []string {
	return []string{r.Name, r.StackID, r.Workspace + "/" + r.StackName, r.Item, string(r.Status), strings.Join(r.Outputs, ", ")}
}

func (s *session) stackDependencies() *cobra.Command {
	return s.command("dependencies STACK", "List the stacks that this one depends on", 1, func(ctx context.Context, args []string) error {
		return list(s, "It depends on no stack.", relationHeadings, func(*string) ([]api.Relation, string, error) {
			found, err := s.ListDependenciesWithResponse(ctx, args[0])
			if err != nil {
				return nil, "", err
			}
			return found.JSON200.Items, "", nil
		}, relationRow)
	})
}

func (s *session) stackDependents() *cobra.Command {
	return s.command("dependents STACK", "List the stacks that depend on this one", 1, func(ctx context.Context, args []string) error {
		var hidden int
		err := list(s, "No stack that you can view depends on it.", relationHeadings, func(cursor *string) ([]api.Relation, string, error) {
			page, err := s.ListDependentsWithResponse(ctx, args[0], &api.ListDependentsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			hidden = page.JSON200.Hidden
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, relationRow)
		s.noteHidden(hidden)
		return err
	})
}

func (s *session) noteHidden(dependents int) {
	if dependents > 0 {
		s.say(notable, "Dependents in workspaces that you cannot view: %d.", dependents)
	}
}

func (s *session) stackShare() *cobra.Command {
	var change api.StackChange
	command := s.command("share STACK --with A,B", "Let stacks in other workspaces depend on this one", 1, func(ctx context.Context, args []string) error {
		edited, err := s.EditStackWithResponse(ctx, args[0], nil, change)
		if err != nil {
			return err
		}
		stack := edited.JSON200
		return s.result(stack, func() { s.say(unstyled, "%s is visible to %s.", stack.Name, visibilityOf(*stack)) })
	})
	listFlag(command, &change.VisibleTo, "with", "all the other workspaces, as `A,B`; '' for none")
	_ = command.MarkFlagRequired("with") // it was just defined
	return command
}

func visibilityOf(stack api.Stack) string {
	return cmp.Or(strings.Join(stack.VisibleTo, ", "), "no other workspace")
}

func (s *session) showAffected(plan *api.Plan) {
	if len(plan.Dependents) > 0 {
		s.say(notable, "\nThese stacks read an output that changes, and will be outdated:")
	}
	for _, r := range plan.Dependents {
		s.say(unstyled, "  %s/%s: %s", r.Workspace, r.StackName, strings.Join(r.Outputs, ", "))
	}
	s.noteHidden(plan.HiddenDependents)
}

// askForDependencies has a person choose those that an order lacks.
func (s *session) askForDependencies(ctx context.Context, order *api.Order) error {
	if s.terminal() == nil {
		return nil
	}
	version, err := s.version(ctx, order.Item, order.Version)
	if err != nil {
		return err
	}
	if order.Dependencies == nil {
		order.Dependencies = api.Dependencies{}
	}
	for _, d := range version.Dependencies {
		if order.Dependencies[d.Name] != "" {
			continue
		}
		found, err := s.ListCandidatesWithResponse(ctx, order.Workspace, &api.ListCandidatesParams{Item: d.Item, Limit: new(api.Limit(20))})
		if err != nil {
			return err
		}
		if len(found.JSON200.Items) == 0 { // the order's refusal says what to do
			continue
		}
		for _, candidate := range found.JSON200.Items {
			s.say(faint, "  %s/%s", candidate.Workspace, candidate.Name)
		}
		order.Dependencies[d.Name], err = s.ask(fmt.Sprintf("%s (a stack of %s)", d.Name, d.Item), false)
		if err != nil {
			return err
		}
	}
	return nil
}

// showOffers prints what a version has beside its inputs.
func (s *session) showOffers(version *api.Version) {
	if len(version.Dependencies) > 0 {
		fmt.Fprintln(s.out, "\nDependencies:")
		rows := [][]string{{"NAME", "ITEM", "OUTPUTS"}}
		for _, d := range version.Dependencies {
			rows = append(rows, []string{d.Name, d.Item, strings.Join(d.Outputs, ", ")})
		}
		s.table(rows...)
	}
	if len(version.Operations) > 0 {
		fmt.Fprintln(s.out, "\nOperations:")
		rows := [][]string{{"NAME", "LABEL", "DOES"}}
		for _, o := range version.Operations {
			rows = append(rows, []string{o.Name, o.Label, effectOf(o)})
		}
		s.table(rows...)
	}
}
