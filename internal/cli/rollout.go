package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) rolloutCommand() *cobra.Command {
	var (
		request api.NewRollout
		pace    api.RolloutPace
		noWait  bool
		given   runFlags
	)
	preview := s.command("preview ITEM", "Preview a version on all of an item's stacks, or an update of the outdated ones; it changes nothing", 1, func(ctx context.Context, args []string) (err error) {
		if len(args) > 0 {
			request.Item = args[0]
			request.Unset = given.unset
			request.Inputs, err = s.inputs(ctx, request.Item, request.Version, given)
		} else if len(given.sets)+len(given.varFiles)+len(given.unset) > 0 {
			err = errors.New("name the item whose inputs those are")
		}
		if err != nil {
			return err
		}
		created, err := s.CreateRolloutWithResponse(ctx, request)
		if err != nil {
			return err
		}
		return s.followRollout(ctx, created.JSON202, !noWait)
	})
	preview.Flags().StringVar(&request.Version, "version", "", "the version to move to (default: the latest)")
	preview.Args = cobra.MaximumNArgs(1)
	preview.Flags().BoolVar(&request.Outdated, "outdated", false, "update the outdated stacks, each at its own version; without ITEM, those of all items")
	scopeFlag(preview.Flags(), &request.Workspace)
	preview.Flags().StringSliceVar(&request.Workspaces, "workspaces", nil, "go through these workspaces in order, as `A,B`")
	preview.Flags().StringVar(&request.Wait, "wait", "", "between those workspaces: a length of time such as 2h, or manual")
	given.registerInputs(preview)
	given.registerUnset(preview)

	start := s.command("start ROLLOUT_ID", "Upgrade the previewed stacks in batches, or go on after a stop", 1, func(ctx context.Context, args []string) error {
		started, err := s.StartRolloutWithResponse(ctx, args[0], pace)
		if err != nil {
			return err
		}
		return s.followRollout(ctx, started.JSON200, !noWait)
	})
	start.Flags().Int32Var(&pace.BatchSize, "batch-size", 0, "how many stacks to upgrade at once (default 10)")
	start.Flags().BoolVar(&pace.IncludeDestructive, "include-destructive", false, "also upgrade the stacks that lose a resource; they wait for approval as usual")
	start.Flags().BoolVar(&pace.RetryFailed, "retry-failed", false, "try the stacks again whose update has failed")
	for _, command := range []*cobra.Command{preview, start} {
		command.Flags().BoolVar(&noWait, "no-wait", false, "return once the request is accepted")
	}

	stop := s.command("stop ROLLOUT_ID", "Start no more runs", 1, func(ctx context.Context, args []string) error {
		stopped, err := s.StopRolloutWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.followRollout(ctx, stopped.JSON200, false)
	})
	show := s.command("show ROLLOUT_ID", "Show a rollout with its stacks", 1, func(ctx context.Context, args []string) error {
		found, err := s.GetRolloutWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.followRollout(ctx, found.JSON200, false)
	})
	rollouts := s.command("list", "List rollouts, newest first", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No rollouts.", "ID OF STATUS MESSAGE", func(cursor *string) ([]api.Rollout, string, error) {
			page, err := s.ListRolloutsWithResponse(ctx, &api.ListRolloutsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(r api.Rollout) []string { return []string{r.ID, subjectOf(r), string(r.Status), r.Message} })
	})
	return Group("rollout", "Change many stacks, in batches", preview, start, s.batchApprove("ROLLOUT_ID"), stop, show, rollouts)
}

// followRollout prints a rollout; with wait, once it has come to rest.
func (s *session) followRollout(ctx context.Context, r *api.Rollout, wait bool) error {
	for said := ""; wait && (r.Status == api.RolloutStatusPreviewing || r.Status == api.RolloutStatusRunning) && !awaitsApproval(r); {
		progress := counted(r.Verdicts)
		if r.Status == api.RolloutStatusRunning {
			progress = counted(r.Runs) + ". " + r.Message
		}
		if progress != said {
			s.say(faint, "%s: %s", r.ID, progress)
			said = progress
		}
		time.Sleep(500 * time.Millisecond)
		found, err := s.GetRolloutWithResponse(ctx, r.ID)
		if err != nil {
			return s.lose(r.ID, err)
		}
		r = found.JSON200
	}
	err := s.showRollout(ctx, r)
	hasFailed := r.Outcomes[string(api.RolloutOutcomeFailed)] > 0
	switch {
	case err != nil || !wait:
		return err
	case awaitsApproval(r):
		return Exit(ExitAwaitingApproval)
	case r.Status == api.RolloutStatusStopped && r.Wait == "manual" && !hasFailed: // for someone's word to go on
		return Exit(ExitAwaitingApproval)
	case r.Status == api.RolloutStatusStopped, hasFailed:
		return Exit(ExitFailed)
	default:
		return nil
	}
}

// awaitsApproval reports whether a rollout can go no further without a person.
func awaitsApproval(r *api.Rollout) bool {
	isAtWork := slices.ContainsFunc(atWork, func(status api.RunStatus) bool { return r.Runs[string(status)] > 0 })
	return r.Runs[string(api.RunStatusAwaitingApproval)] > 0 && !isAtWork
}

func (s *session) showRollout(ctx context.Context, r *api.Rollout) error {
	if s.json {
		return s.printJSON(r)
	}
	err := list(s, "No stack needs this change.", "STACK NAME WORKSPACE FROM PREVIEW UPGRADE RUN NOTE", func(cursor *string) ([]api.RolloutStack, string, error) {
		page, err := s.ListRolloutStacksWithResponse(ctx, r.ID, &api.ListRolloutStacksParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.JSON200.Items, page.JSON200.NextCursor, nil
	}, func(m api.RolloutStack) []string {
		return []string{m.StackID, m.StackName, m.Workspace, m.FromVersion, string(m.Verdict), cmp.Or(string(m.RunStatus), string(m.Outcome)), m.RunID, m.Message}
	})
	s.say(unstyled, "\nThe rollout of %s is %s (%s). %s", subjectOf(*r), r.Status, counted(r.Verdicts), r.Message)
	start := "stackyard rollout start " + r.ID
	if r.IncludeDestructive {
		start += " --include-destructive"
	}
	if r.Status == api.RolloutStatusPreviewed || r.Status == api.RolloutStatusStopped {
		s.say(unstyled, "  %s", start)
	}
	if r.Runs[string(api.RunStatusAwaitingApproval)] > 0 {
		s.say(unstyled, "  stackyard rollout approve %s", r.ID)
	}
	if r.Outcomes[string(api.RolloutOutcomeFailed)] > 0 && r.Status != api.RolloutStatusRunning {
		s.say(unstyled, "  %s --retry-failed", start)
	}
	return err
}

func subjectOf(r api.Rollout) string {
	if r.Outdated {
		return strings.TrimSuffix("the outdated stacks of "+r.Item, " of ")
	}
	return r.Item + " " + r.Version
}
