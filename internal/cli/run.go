package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) runCommand() *cobra.Command {
	return Group("run", "Read, approve, reject and cancel runs", s.runList(), s.runShow(), s.runPlan(), s.runLog(), s.confirming(s.runApprove()), s.runReject(), s.runCancel())
}

func (s *session) runShow() *cobra.Command {
	return s.command("show RUN_ID", "Show a run with its plan", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetRunWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		run := *found.JSON200
		if s.json {
			return s.printJSON(run)
		}
		s.table(
			[]string{"Run:", run.ID},
			[]string{"Stack:", run.Workspace + "/" + run.StackName + " (" + run.StackID + ")"},
			[]string{"Ticket:", cmp.Or(run.Ticket, "none")},
			[]string{"Action:", actionOf(run) + ", by " + who(run.RequestedBy, run.RequestedFor) + " at " + when(run.CreatedAt)},
			[]string{"Status:", string(run.Status)},
			[]string{"", run.Message + " " + run.WaitingReason},
		)
		if run.ExpiresAt != nil {
			s.say(unstyled, "The plan expires at %s.", when(*run.ExpiresAt))
		}
		s.showAsked(run)
		s.showLeftovers(run)
		if run.PlanDigest != "" {
			_, err = s.showPlan(ctx, run)
		}
		return err
	})
}

// showAsked prints what a run was asked for, and what approvers have said.
func (s *session) showAsked(run api.Run) {
	if len(run.InputChanges) > 0 {
		s.say(unstyled, "\nInputs:")
	}
	for _, change := range run.InputChanges {
		s.say(unstyled, "  %s", describeChange(change))
	}
	for _, o := range run.Overrides {
		if o.Enforced {
			s.say(notable, "  %s is not used: the workspace enforces %s.", o.Name, literal(o.WorkspaceValue))
		} else {
			s.say(notable, "  %s overrides the workspace's %s.", o.Name, literal(o.WorkspaceValue))
		}
	}
	if len(run.Targets) > 0 {
		s.say(notable, "It changes only %s.", strings.Join(run.Targets, ", "))
	}
	if run.PassFreeze != "" {
		s.say(notable, "It passes the freeze: %s", run.PassFreeze)
	}
	for _, approval := range run.Approvals {
		s.say(unstyled, "Approved by %s at %s. %s", approval.By, when(approval.At), approval.Comment)
	}
}

func describeChange(c api.InputChange) string {
	switch {
	case c.Before == nil:
		return c.Name + " = " + literal(c.After)
	case c.After == nil:
		return c.Name + ": " + literal(c.Before) + " → not set"
	case c.Sensitive:
		return c.Name + ": changed (sensitive)"
	default:
		return c.Name + ": " + literal(c.Before) + " → " + literal(c.After)
	}
}

func (s *session) runList() *cobra.Command {
	var workspace, status, action, batch string
	var since, until time.Time
	command := s.command("list", "List runs across stacks, newest first", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No runs match.", "ID CREATED STACK ACTION STATUS BY", func(cursor *string) ([]api.Run, string, error) {
			page, err := s.SearchRunsWithResponse(ctx, &api.SearchRunsParams{
				Workspace: optional(workspace), Status: optional(api.RunStatus(status)), Action: optional(api.Action(action)),
				BatchID: optional(batch), Since: optional(since), Until: optional(until), Cursor: cursor,
			})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(run api.Run) []string {
			status := string(run.Status)
			if run.Denied {
				status += " (denied)"
			}
			return []string{run.ID, when(run.CreatedAt), run.Workspace + "/" + run.StackName, actionOf(run), status, who(run.RequestedBy, run.RequestedFor)}
		})
	})
	command.Flags().StringVarP(&workspace, "workspace", "w", "", "only in this workspace")
	command.Flags().StringVar(&status, "status", "", "only with this status, such as failed or awaiting_approval")
	command.Flags().StringVar(&action, "action", "", "only with this action, such as update")
	command.Flags().StringVar(&batch, "batch", "", "only of the rollout or bulk order with this `id`")
	timeFlag(command, &since, "since", "only from then")
	timeFlag(command, &until, "until", "only before then")
	return command
}

func (s *session) runPlan() *cobra.Command {
	return s.command("plan RUN_ID", "Show a run's plan alone; with --json, as the API has it", 1, func(ctx context.Context, args []string) error {
		if s.json {
			plan, err := s.GetPlanWithResponse(ctx, args[0])
			if err != nil {
				return err
			}
			return s.printJSON(plan.JSON200)
		}
		found, err := s.GetRunWithResponse(ctx, args[0])
		if err == nil {
			_, err = s.showPlan(ctx, *found.JSON200)
		}
		return err
	})
}

func (s *session) showLeftovers(run api.Run) {
	if len(run.LeftBehind) > 0 {
		s.say(notable, "\nThese are left behind, and no longer managed:")
	}
	for _, r := range run.LeftBehind {
		s.say(unstyled, "  %s (%s)", r.Address, strings.TrimPrefix(r.Name+", id "+cmp.Or(r.ID, "unknown"), ", "))
	}
	if len(run.Unrecorded) > 0 {
		s.say(notable, "\nThese may exist, and are not in the state:")
	}
	for _, resource := range run.Unrecorded {
		s.say(unstyled, "  %s (%s, id %s)", resource.Address, resource.Stage, cmp.Or(resource.ID, "unknown"))
	}
	if len(run.Unconfirmed) > 0 {
		s.say(notable, "\nThe plan would create these resources, but no progress was recorded for them:")
	}
	for _, address := range run.Unconfirmed {
		s.say(unstyled, "  %s", address)
	}
}

func (s *session) runLog() *cobra.Command {
	var follow, debug bool
	command := s.command("log RUN_ID", "Print a run's log; with --json, one object for each line", 1, func(ctx context.Context, args []string) error {
		if debug {
			return s.printDebugLog(ctx, args[0])
		}
		empty := true
		for update, err := range s.Follow(ctx, args[0], 0) {
			if update.Line != nil {
				empty = false
			} else if empty && update.Run != nil && update.Run.Done {
				fmt.Fprintln(s.aside, "The run has no log: no engine ran for it, or the log was too old to keep.")
			}
			switch run := update.Run; {
			case err != nil:
				return err
			case run == nil && s.json:
				if err := json.NewEncoder(s.out).Encode(update.Line); err != nil {
					return err
				}
			case run == nil:
				fmt.Fprintln(s.out, plain(update.Line.Text))
			case !follow: // the run comes once the log so far has been sent
				return nil
			case run.Done && run.Denied:
				return errors.New(plain(run.Message))
			case run.Done && run.Status != api.RunStatusSucceeded:
				return fmt.Errorf("the run's status is %s: %s", run.Status, plain(run.Message))
			}
		}
		return nil
	})
	command.Aliases = []string{"logs"}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run is done, and fail unless it succeeds")
	command.Flags().BoolVar(&debug, "debug", false, "print the engine's debug log, of a run that was started with --debug; for admins")
	command.MarkFlagsMutuallyExclusive("follow", "debug")
	return command
}

func (s *session) printDebugLog(ctx context.Context, runID string) error {
	found, err := s.GetDebugLogWithResponse(ctx, runID)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(s.out, plain(string(found.Body)))
	return err
}

func (s *session) runCancel() *cobra.Command {
	var force bool
	command := s.command("cancel RUN_ID", "Cancel a run; an engine at work is interrupted, and saves its state", 1, func(ctx context.Context, args []string) error {
		cancelled, err := s.CancelRunWithResponse(ctx, args[0], &api.CancelRunParams{Force: optional(force)})
		if err != nil {
			return err
		}
		return s.result(cancelled.JSON200, func() { s.say(unstyled, "%s", cancelled.JSON200.Message) })
	})
	command.Flags().BoolVar(&force, "force", false, "kill the engine, which may leave resources outside the state")
	return command
}

func actionOf(run api.Run) string {
	action := string(run.Action)
	if run.Operation != "" {
		action = "operation " + run.Operation
	}
	if run.MovesTo != "" {
		action = "move to " + run.MovesTo
	}
	switch {
	case run.Preview:
		return action + " (preview)"
	case run.Scheduled:
		return action + " (scheduled)"
	case run.RootID != "":
		return action + " (part of " + run.RootID + ")"
	default:
		return action
	}
}
