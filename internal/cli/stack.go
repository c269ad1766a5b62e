package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) stackCommand() *cobra.Command {
	return Group("stack", "List, read, change and destroy stacks",
		s.stackList(), s.stackShow(), s.stackOutputs(), s.stackResources(), s.stackComponents(), s.stackUsers(), s.stackRuns(),
		s.stackDependencies(), s.stackDependents(), s.stackShare(), s.stackOperations(), s.stackDo(), s.stackSchedule(), s.stackUnschedule(),
		s.stackEdit(), s.stackMove(), s.stackHandOver(), s.stackBackstage(),
		s.confirming(s.stackUpdate()), s.confirming(s.stackUpgrade()), s.confirming(s.stackDestroy()),
		s.stackLook(api.ActionDrift, "Check whether a stack's resources were changed outside; it changes nothing"),
		s.stackLook(api.ActionRefresh, "Accept a stack's resources, as they are, into its state; it touches no resource"),
		s.stackProtect("protect", true, "Keep a stack from being destroyed"), s.stackProtect("unprotect", false, "Let a stack be destroyed again"), s.stackExtend(),
		s.stackState(), s.stackStates(), s.confirming(s.stackRollback()), s.stackExport(), s.confirming(s.stackAbandon()))
}

func (s *session) stackList() *cobra.Command {
	var workspace, item, status, drift, ref, ticket string
	var live, awaiting, outdated bool
	var search, owner string
	var labels []string
	var expiresBefore time.Time
	command := s.command("list", "List stacks, newest first", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No stacks match. Order one with `stackyard order`.", "ID NAME WORKSPACE ITEM VERSION STATUS OWNER", func(cursor *string) ([]api.Stack, string, error) {
			page, err := s.ListStacksWithResponse(ctx, &api.ListStacksParams{
				Workspace: optional(workspace), Item: optional(item), Status: optional(api.StackStatus(status)),
				Drift: optional(api.DriftStatus(drift)), ExternalRef: optional(ref), Ticket: optional(ticket),
				Live: optional(live), AwaitingApproval: optional(awaiting), Outdated: optional(outdated), Cursor: cursor,
				Search: optional(search), Owner: optional(owner), Label: optionalList(labels), ExpiresBefore: optional(expiresBefore),
			})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(stack api.Stack) []string {
			return []string{stack.ID, stack.Name, stack.Workspace, stack.Item, stack.Version, statusOf(stack), stack.Owner}
		})
	})
	command.Flags().StringVarP(&workspace, "workspace", "w", "", "only in this workspace")
	command.Flags().StringVar(&search, "search", "", "only with this in the name, in any letter case")
	command.Flags().StringVar(&owner, "owner", "", "only of this owner, such as group:data; or me")
	command.Flags().StringArrayVar(&labels, "label", nil, "only with this label, as `KEY=VALUE`")
	timeFlag(command, &expiresBefore, "expires-before", "only those that expire before this")
	command.Flags().StringVar(&item, "item", "", "only of this item")
	command.Flags().StringVar(&status, "status", "", "only with this status")
	command.Flags().StringVar(&drift, "drift", "", "only with this drift: clean, drifted or unknown")
	command.Flags().StringVar(&ticket, "ticket", "", "only with a ServiceNow ticket of this number")
	command.Flags().StringVar(&ref, "external-ref", "", "only with this external reference")
	command.Flags().BoolVar(&live, "live", false, "only those that are not destroyed")
	command.Flags().BoolVar(&outdated, "outdated", false, "only those that use a value which has changed since their last apply")
	command.Flags().BoolVar(&awaiting, "awaiting-approval", false, "only those whose run awaits approval")
	return command
}

func statusOf(stack api.Stack) string {
	switch status := string(stack.Status); {
	case stack.Run.Status == api.RunStatusAwaitingApproval:
		return status + " (a run awaits approval)"
	case stack.Run.Action == api.ActionAbandon:
		return status + " (abandoned)"
	case stack.Drift.Status == api.DriftStatusDrifted:
		return status + " (drifted)"
	case stack.Outdated:
		return status + " (outdated)"
	default:
		return status
	}
}

func componentOf(stack api.Stack) string {
	of := cmp.Or(stack.ParentID, "no stack")
	if stack.Shared {
		of = "each stack that shares it"
	}
	if stack.Retained {
		of += " (retained)"
	}
	return of
}

func (s *session) stackShow() *cobra.Command {
	return s.command("show STACK", "Show a stack with its inputs and latest run", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetStackWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		stack := found.JSON200
		s.noteAvailability(ctx, stack.Item, stack.Version)
		return s.result(stack, func() { s.showStack(stack) })
	})
}

func (s *session) showStack(stack *api.Stack) {
	drift, expiry := string(stack.Drift.Status), "never"
	if at := stack.Drift.CheckedAt; at != nil {
		drift += ", at " + when(*at) + " by " + stack.Drift.RunID
	}
	if stack.ExpiresAt != nil {
		expiry = when(*stack.ExpiresAt) + " " + stack.ExpiryHeld
	}
	s.table(
		[]string{"Stack:", stack.Name + " (" + stack.ID + ")"},
		[]string{"Workspace:", stack.Workspace},
		[]string{"Item:", stack.Item + " " + stack.Version},
		[]string{"Reference:", cmp.Or(stack.ExternalRef, "none")},
		[]string{"Owner:", stack.Owner},
		[]string{"Labels:", pairs(stack.Labels)},
		[]string{"Component of:", componentOf(*stack)},
		[]string{"Visible to:", visibilityOf(*stack)},
		[]string{"Status:", statusOf(*stack)},
		[]string{"Drift:", drift},
		[]string{"Expires:", expiry},
		[]string{"Protected by:", cmp.Or(stack.ProtectedBy, "nobody")},
		[]string{"Latest run:", stack.Run.ID + " (" + string(stack.Run.Action) + ", " + string(stack.Run.Status) + ")"},
		[]string{"", stack.Run.Message},
	)
	if stack.OutputsStale {
		s.say(notable, staleOutputs)
	}
	if stack.Outdated {
		s.say(notable, "Changed since its last apply: %s. An update takes the new values.", strings.Join(stack.OutdatedBy, ", "))
	}
	dependencies := api.Values{}
	for name, id := range stack.Dependencies {
		dependencies[name] = api.Value{Value: quote(id)}
	}
	s.showValues("Dependencies", dependencies)
	inputs := api.Values{}
	for name, value := range stack.Inputs {
		inputs[name] = api.Value{Value: value}
	}
	s.showValues("Inputs", inputs)
}

const staleOutputs = "The last apply did not succeed, so the stack's outputs are from before it."

func (s *session) stackOutputs() *cobra.Command {
	var reveal bool
	var raw string
	command := s.command("outputs STACK", "Show a stack's outputs", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetOutputsWithResponse(ctx, args[0], &api.GetOutputsParams{Reveal: optional(reveal)})
		if err != nil {
			return err
		}
		if found.JSON200.Stale {
			fmt.Fprintln(s.aside, staleOutputs)
		}
		if raw != "" {
			return s.printRaw(raw, found.JSON200.Outputs)
		}
		return s.result(found.JSON200, func() { s.showAssignments("", found.JSON200.Outputs) })
	})
	command.Flags().StringVar(&raw, "raw", "", "print only the output of this `name`, a string without its quotes")
	command.Flags().BoolVar(&reveal, "reveal", false, "show secrets too")
	return command
}

// printRaw is for a script, which must not take a mask for the value.
func (s *session) printRaw(name string, outputs api.Values) error {
	output, exists := outputs[name]
	if !exists {
		return fmt.Errorf("the stack has no output %q; it has: %s", name, plain(strings.Join(slices.Sorted(maps.Keys(outputs)), ", ")))
	}
	if output.Value == nil {
		return fmt.Errorf("the output %q is sensitive: add --reveal, if your role allows that", name)
	}
	text := literal(output.Value)
	_ = json.Unmarshal(output.Value, &text) // anything but a string stays JSON
	if width(s.out) > 0 {
		text = plain(text) + "\n"
	}
	_, err := fmt.Fprint(s.out, text)
	return err
}

func (s *session) stackRuns() *cobra.Command {
	return s.command("runs STACK", "List a stack's runs, newest first", 1, func(ctx context.Context, args []string) error {
		return list(s, "No runs.", "ID CREATED ACTION STATUS MESSAGE", func(cursor *string) ([]api.Run, string, error) {
			page, err := s.ListRunsWithResponse(ctx, args[0], &api.ListRunsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(run api.Run) []string {
			return []string{run.ID, when(run.CreatedAt), actionOf(run), string(run.Status), run.Message}
		})
	})
}
