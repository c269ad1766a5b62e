package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) whoamiCommand() *cobra.Command {
	return s.command("whoami", "Say who you are, and what you may do", 0, func(ctx context.Context, _ []string) error {
		found, err := s.GetCallerWithResponse(ctx)
		if err != nil {
			return err
		}
		me := found.JSON200
		return s.result(me, func() {
			s.table([]string{"You are:", me.Subject}, []string{"Tenant:", cmp.Or(me.Tenant, "none")}, []string{"Server:", s.url},
				[]string{"Groups:", cmp.Or(strings.Join(me.Groups, ", "), "none")})
			if len(me.Roles) == 0 {
				s.say(notable, "\nYou have no role. Ask an admin for one.")
				return
			}
			rows := [][]string{{}, {"ROLE", "WHERE", "MAY"}}
			for _, r := range me.Roles {
				where := cmp.Or(r.Workspace, "everywhere")
				if r.OwnStacks {
					where += " (own stacks)"
				}
				rows = append(rows, []string{r.Role, where, r.Allows})
			}
			s.table(rows...)
		})
	})
}

func (s *session) contactCommand() *cobra.Command {
	set := s.command("set SUBJECT EMAIL", "Give user:NAME, group:NAME or token:NAME a mail address", 2, func(ctx context.Context, args []string) error {
		saved, err := s.SetContactWithResponse(ctx, args[0], api.ContactChange{Email: args[1]})
		if err != nil {
			return err
		}
		return s.result(saved.JSON200, func() { s.say(unstyled, "Mail for %s goes to %s.", saved.JSON200.Subject, saved.JSON200.Email) })
	})
	contacts := s.command("list", "List where mail goes", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No contacts.", "SUBJECT EMAIL FROM_SIGN_IN", func(cursor *string) ([]api.Contact, string, error) {
			page, err := s.ListContactsWithResponse(ctx, &api.ListContactsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(c api.Contact) []string { return []string{c.Subject, c.Email, yesOrNo(c.FromSignIn)} })
	})
	remove := s.command("delete SUBJECT", "Forget a subject's mail address", 1, func(ctx context.Context, args []string) error {
		deleted, err := s.DeleteContactWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Forgot the address of %s.", args[0]) })
	})
	return Group("contact", "Say where notices by mail go", set, contacts, remove)
}
