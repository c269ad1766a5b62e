package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) eventsCommand() *cobra.Command {
	var after string
	command := s.command("events", "List what has happened, oldest first", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No events.", "ID TIME TYPE ACTOR SUBJECT", func(cursor *string) ([]api.Event, string, error) {
			page, err := s.ListEventsWithResponse(ctx, &api.ListEventsParams{Cursor: cmp.Or(cursor, optional(after))})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(e api.Event) []string {
			subject := strings.Fields(strings.Join([]string{e.Data["workspace"], e.Data["item"], e.Data["version"], e.StackID, e.RunID}, " "))
			return []string{strconv.FormatInt(e.ID, 10), when(e.CreatedAt), e.Type, who(e.Actor, e.OnBehalfOf), strings.Join(subject, " ")}
		})
	})
	command.Flags().StringVar(&after, "after", "", "only events after the one with this id")
	return command
}

func (s *session) auditCommand() *cobra.Command {
	var (
		actor, behalf, action, object string
		workspace                     string
		since, until                  time.Time
	)
	command := s.command("audit", "List who did what, newest first", 0, func(ctx context.Context, _ []string) error {
		if behalf != "" {
			behalf = "user:" + strings.TrimPrefix(behalf, "user:")
		}
		return list(s, "No entries.", "TIME ACTOR ACTION WORKSPACE OBJECT DETAILS", func(cursor *string) ([]api.AuditEntry, string, error) {
			page, err := s.ListAuditWithResponse(ctx, &api.ListAuditParams{
				Actor: optional(actor), OnBehalfOf: optional(behalf), Action: optional(action), Object: optional(object),
				Workspace: optional(workspace), Since: optional(since), Until: optional(until), Cursor: cursor,
			})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(e api.AuditEntry) []string {
			var details []string
			for _, name := range slices.Sorted(maps.Keys(e.Details)) {
				details = append(details, name+"="+e.Details[name])
			}
			if e.RunStatus != "" {
				e.Action += " (" + string(e.RunStatus) + ")"
			}
			return []string{when(e.CreatedAt), who(e.Actor, e.OnBehalfOf), e.Action, e.Workspace, cmp.Or(e.ObjectName, e.Object), strings.Join(details, " ")}
		})
	})
	flags, formats := command.Flags(), []string{time.RFC3339, time.DateOnly}
	flags.StringVar(&actor, "actor", "", "only by this actor, such as token:ci or user:NAME")
	flags.StringVar(&behalf, "for", "", "only on behalf of this user")
	flags.StringVar(&action, "action", "", "only this action, such as stack.reveal")
	flags.StringVar(&object, "object", "", "only on this object, such as a stack's name or id")
	flags.StringVarP(&workspace, "workspace", "w", "", "only in this workspace")
	flags.TimeVar(&since, "since", time.Time{}, formats, "only from this date (in UTC) or RFC 3339 time")
	flags.TimeVar(&until, "until", time.Time{}, formats, "only before this date or time")
	return command
}

func who(actor, onBehalfOf string) string {
	if onBehalfOf == "" {
		return actor
	}
	return actor + " for " + onBehalfOf
}
