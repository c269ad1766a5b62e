package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) runCommand() *cobra.Command {
	return Group("run", "Read, approve, reject and cancel runs", s.runShow(), s.runPlan(), s.runLog(), s.confirming(s.runApprove()), s.runReject(), s.runCancel())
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
			[]string{"Stack:", run.StackID},
			[]string{"Action:", actionOf(run) + ", by " + who(run.RequestedBy, run.RequestedFor) + " at " + when(run.CreatedAt)},
			[]string{"Status:", string(run.Status)},
			[]string{"", run.Message + " " + run.WaitingReason},
		)
		if run.ExpiresAt != nil {
			s.say(unstyled, "The plan expires at %s.", when(*run.ExpiresAt))
		}
		s.showLeftovers(run)
		if run.PlanDigest != "" {
			_, err = s.showPlan(ctx, run)
		}
		return err
	})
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
		s.say(notable, "\nThese were to be created, and were not reported as begun:")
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

func (s *session) runApprove() *cobra.Command {
	var (
		digest string
		noWait bool
	)
	command := s.command("approve RUN_ID", "Approve a run's plan, and follow its apply", 1, func(ctx context.Context, args []string) (err error) {
		if digest == "" {
			plan, err := s.showPlan(ctx, api.Run{ID: args[0]})
			if err != nil {
				return err
			}
			digest = plan.Digest
			if err := s.confirm("\nApply this plan?"); err != nil {
				return err
			}
		}
		approved, err := s.ApproveRunWithResponse(ctx, args[0], nil, api.Approval{PlanDigest: digest})
		if err != nil {
			return err
		}
		s.say(unstyled, "Approved run %s.", args[0])
		return s.await(ctx, *approved.JSON200, noWait)
	})
	command.Flags().StringVar(&digest, "digest", "", "the digest of the plan that you reviewed (default: show the plan, and approve that)")
	command.Flags().BoolVar(&noWait, "no-wait", false, "return once the approval is accepted")
	return command
}

func (s *session) runReject() *cobra.Command {
	return s.command("reject RUN_ID", "Reject a run's plan, leaving the stack as it is", 1, func(ctx context.Context, args []string) error {
		rejected, err := s.RejectRunWithResponse(ctx, args[0], nil)
		if err != nil {
			return err
		}
		return s.result(rejected.JSON200, func() { s.say(unstyled, "%s", rejected.JSON200.Message) })
	})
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
