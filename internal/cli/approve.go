package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) runApprove() *cobra.Command {
	var approval api.Approval
	var noWait bool
	command := s.command("approve RUN_ID", "Approve a run's plan, and follow its apply", 1, func(ctx context.Context, args []string) (err error) {
		if approval.PlanDigest == "" {
			approval.PlanDigest, err = s.review(ctx, args[0])
			if err != nil {
				return err
			}
		}
		approved, err := s.ApproveRunWithResponse(ctx, args[0], nil, approval)
		if err != nil {
			return err
		}
		run := *approved.JSON200
		if run.Status == api.RunStatusAwaitingApproval {
			return cmp.Or[error](s.result(run, func() { s.say(notable, "%s", run.Message) }), Exit(ExitAwaitingApproval))
		}
		s.say(unstyled, "Approved run %s.", args[0])
		return s.await(ctx, run, noWait)
	})
	command.Flags().StringVar(&approval.PlanDigest, "digest", "", "the digest of the plan that you reviewed (default: show the plan, and approve that)")
	command.Flags().StringVar(&approval.Comment, "comment", "", "for the requester and the audit trail")
	command.Flags().BoolVar(&noWait, "no-wait", false, "return once the approval is accepted")
	return command
}

// review shows a run's plan, has it confirmed, and returns its digest.
func (s *session) review(ctx context.Context, runID string) (string, error) {
	found, err := s.GetRunWithResponse(ctx, runID)
	if err != nil {
		return "", err
	}
	s.showAsked(*found.JSON200)
	plan, err := s.showPlan(ctx, *found.JSON200)
	if err != nil {
		return "", err
	}
	return plan.Digest, s.confirm("\nApply this plan?")
}

func (s *session) runReject() *cobra.Command {
	var rejection api.Rejection
	command := s.command("reject RUN_ID", "Reject a run's plan, leaving the stack as it is", 1, func(ctx context.Context, args []string) error {
		rejected, err := s.RejectRunWithReasonWithResponse(ctx, args[0], nil, rejection)
		if err != nil {
			return err
		}
		return s.result(rejected.JSON200, func() { s.say(unstyled, "%s", rejected.JSON200.Message) })
	})
	command.Flags().StringVar(&rejection.Reason, "reason", "", "for the requester and the audit trail")
	return command
}

// batchApprove returns the command for a rollout's or a bulk order's plans. The placeholder names its id.
func (s *session) batchApprove(placeholder string) *cobra.Command {
	var request api.Approvals
	var digest string
	var isDryRun bool
	command := s.command("approve "+placeholder, "Show the waiting plans, grouped by what they do, and approve exactly those", 1, func(ctx context.Context, args []string) error {
		found, err := s.ListWaitingPlansWithResponse(ctx, &api.ListWaitingPlansParams{BatchID: args[0]})
		if err != nil {
			return err
		}
		request.Plans = s.showGroups(found.JSON200.Items)
		if len(request.Plans) == 0 {
			return fmt.Errorf("no plan of %s awaits approval", args[0])
		}
		shown := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, request.Plans)))
		if isDryRun {
			s.say(unstyled, "\nTo approve exactly these, give --digest %s", shown)
			return s.result(found.JSON200, func() {})
		}
		if digest != "" && digest != shown {
			return errors.New("the waiting plans are no longer those of that digest, so none was approved; review them again")
		}
		if err := s.confirm("\nApply these %d plans?", len(request.Plans)); err != nil {
			return err
		}
		approved, err := s.ApprovePlansWithResponse(ctx, nil, request)
		if err != nil {
			return err
		}
		if err := s.showResults(approved.JSON200, "Plans approved"); err != nil {
			return err
		}
		return s.checkNoneWaits(ctx, args[0], request.Plans)
	})
	command.Flags().BoolVar(&isDryRun, "dry-run", false, "only show the plans, with a digest of them all")
	command.Flags().StringVar(&digest, "digest", "", "approve only if the plans are those that --dry-run showed")
	command.Flags().StringVar(&request.Comment, "comment", "", "for the audit trail")
	return s.confirming(command)
}

// checkNoneWaits exits with 3 if any of the plans needs another approver.
func (s *session) checkNoneWaits(ctx context.Context, batchID string, plans []api.ShownPlan) error {
	found, err := s.ListWaitingPlansWithResponse(ctx, &api.ListWaitingPlansParams{BatchID: batchID})
	if err != nil {
		return err
	}
	for _, group := range found.JSON200.Items {
		for _, run := range group.Runs {
			if slices.Contains(plans, api.ShownPlan{RunID: run.ID, PlanDigest: run.PlanDigest}) {
				s.say(notable, "They need more approvals. %s", run.Message)
				return Exit(ExitAwaitingApproval)
			}
		}
	}
	return nil
}

func (s *session) showGroups(groups []api.PlanGroup) (shown []api.ShownPlan) {
	for _, group := range groups {
		s.say(notable, "\n%d × %s of %s %s (%s):", len(group.Runs), group.Action, group.Item, group.Version, summarise(group.Changes))
		for _, line := range group.Lines {
			s.say(unstyled, "  %s", line)
		}
		for _, run := range group.Runs {
			var changes []string
			for _, change := range run.InputChanges {
				changes = append(changes, describeChange(change))
			}
			s.say(faint, "    %s %s/%s %s", run.ID, run.Workspace, run.StackName, strings.Join(changes, "; "))
			shown = append(shown, api.ShownPlan{RunID: run.ID, PlanDigest: run.PlanDigest})
		}
	}
	return shown
}
