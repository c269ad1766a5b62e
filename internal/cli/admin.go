package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) tenantCommand() *cobra.Command {
	create := s.command("create NAME", "Create a tenant, and print its first admin token", 1, func(ctx context.Context, args []string) error {
		created, err := s.CreateTenantWithResponse(ctx, api.NewTenant{Name: args[0]})
		if err != nil {
			return err
		}
		return s.result(created.JSON201, func() {
			s.say(unstyled, "Created the tenant %s. Its admin token is shown this once:\n%s", args[0], created.JSON201.Token)
		})
	})
	var change api.TenantChange
	update := s.command("update NAME --max-concurrent-runs N", "Limit how many runs a tenant has at once", 1, func(ctx context.Context, args []string) error {
		updated, err := s.UpdateTenantWithResponse(ctx, args[0], change)
		if err != nil {
			return err
		}
		return s.result(updated.JSON200, func() { s.say(unstyled, "Runs at once for %s: %s.", args[0], limitText(change.MaxConcurrentRuns)) })
	})
	update.Flags().Int32Var(&change.MaxConcurrentRuns, "max-concurrent-runs", 0, "how many runs may plan or apply at once; 0 for no limit")
	_ = update.MarkFlagRequired("max-concurrent-runs") // it was just defined
	return group("tenant", "Manage tenants, with the operator token", create, update)
}

func (s *session) workersCommand() *cobra.Command {
	return s.command("workers", "List the live workers", 0, func(ctx context.Context, _ []string) error {
		workers, err := all(func(cursor *string) ([]api.Worker, string, error) {
			page, err := s.ListWorkersWithResponse(ctx, &api.ListWorkersParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		})
		if err != nil {
			return err
		}
		return list(s, workers, "No workers. Start one with `stackyard worker`.", "ID HOST POOL STATUS BUSY RUNS", func(w api.Worker) []string {
			return []string{w.ID, w.Host, w.Pool, string(w.Status), fmt.Sprintf("%d/%d", w.Busy, w.Slots), strings.Join(w.Runs, " ")}
		})
	})
}

func (s *session) eventsCommand() *cobra.Command {
	var after string
	command := s.command("events", "List what has happened, oldest first", 0, func(ctx context.Context, _ []string) error {
		events, err := all(func(cursor *string) ([]api.Event, string, error) {
			if cursor == nil {
				cursor = optional(after)
			}
			page, err := s.ListEventsWithResponse(ctx, &api.ListEventsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		})
		if err != nil {
			return err
		}
		return list(s, events, "No events.", "ID TIME TYPE ACTOR SUBJECT", func(e api.Event) []string {
			subject := strings.Fields(strings.Join([]string{e.Data["workspace"], e.Data["item"], e.Data["version"], e.StackID, e.RunID}, " "))
			return []string{strconv.FormatInt(e.ID, 10), when(e.CreatedAt), e.Type, e.Actor, strings.Join(subject, " ")}
		})
	})
	command.Flags().StringVar(&after, "after", "", "only events after the one with this id")
	return command
}
