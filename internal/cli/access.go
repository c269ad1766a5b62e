package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

const rolesHelp = "A role is viewer, requester, maintainer, approver, publisher, auditor, admin, state_reader, exporter or revealer."

func (s *session) tokenCommand() *cobra.Command {
	revoke := s.command("revoke NAME", "Revoke a token, and with it its roles", 1, func(ctx context.Context, args []string) error {
		revoked, err := s.RevokeTokenWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(revoked.JSON200, func() { s.say(unstyled, "Revoked the token %s.", args[0]) })
	})
	return Group("token", "Create, list, rotate and revoke API tokens", s.tokenCreate(), s.tokenList(), s.tokenRotate(), revoke)
}

func (s *session) tokenCreate() *cobra.Command {
	var (
		request  api.NewToken
		roles    []string
		lifetime model.Duration
	)
	command := s.command("create NAME --role ROLE", "Create a token, and print it", 1, func(ctx context.Context, args []string) error {
		if request.Name = args[0]; lifetime != 0 {
			request.ExpiresAt = new(time.Now().Add(time.Duration(lifetime)))
		}
		for _, text := range roles {
			role, workspace, scoped := strings.Cut(text, "@")
			if scoped && workspace == "" {
				return errNoWorkspace
			}
			request.Roles = append(request.Roles, api.ScopedRole{Role: api.Role(role), Workspace: workspace})
		}
		created, err := s.CreateTokenWithResponse(ctx, request)
		if err != nil {
			return err
		}
		return s.secretResult(created.JSON201, "Created the token "+args[0]+". It", created.JSON201.Token)
	})
	command.Long = command.Short + ".\n\n" + rolesHelp
	command.Flags().StringArrayVar(&roles, "role", nil, "ROLE for the whole tenant, or ROLE@WORKSPACE")
	command.Flags().Func("expires-in", "how long it is valid, as a `duration` such as 36h or 90d (default: until it is revoked)", lifetime.Set)
	command.Flags().BoolVar(&request.Preapproves, "preapproves", false, "let it assert that a ServiceNow ticket was approved before it was sent")
	command.Flags().BoolVar(&request.ActsOnBehalf, "acts-on-behalf", false, "let it record whom it orders or approves for")
	return command
}

func (s *session) tokenList() *cobra.Command {
	return s.command("list", "List tokens", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No tokens.", "NAME ROLES CREATED EXPIRES USED REVOKED", func(cursor *string) ([]api.Token, string, error) {
			page, err := s.ListTokensWithResponse(ctx, &api.ListTokensParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(t api.Token) []string {
			var roles []string
			for _, r := range t.Roles {
				roles = append(roles, strings.TrimSuffix(string(r.Role)+"@"+r.Workspace, "@"))
			}
			return []string{t.Name, cmp.Or(strings.Join(roles, ","), "-"), when(t.CreatedAt), ever(t.ExpiresAt), ever(t.LastUsedAt), ever(t.RevokedAt)}
		})
	})
}

func (s *session) tokenRotate() *cobra.Command {
	var overlap string
	command := s.command("rotate NAME", "Give a token a new secret, and print it; its roles and stacks stay", 1, func(ctx context.Context, args []string) error {
		rotated, err := s.RotateTokenWithResponse(ctx, args[0], &api.RotateTokenParams{Overlap: optional(overlap)})
		if err != nil {
			return err
		}
		return s.secretResult(rotated.JSON200, "The new secret of "+args[0], rotated.JSON200.Token)
	})
	command.Flags().StringVar(&overlap, "overlap", "", "how long the old secret works too (default 1d); 0 for not at all")
	return command
}

func ever(t *time.Time) string {
	if t == nil {
		return "-"
	}
	return when(*t)
}

func (s *session) grantCommand() *cobra.Command {
	remove := s.command("delete GRANT_ID", "Take a role away", 1, func(ctx context.Context, args []string) error {
		deleted, err := s.DeleteGrantWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Took the role %s from %s.", deleted.JSON200.Role, deleted.JSON200.Subject) })
	})
	return Group("grant", "Give roles to users, groups and tokens", s.grantCreate(), s.grantList(), remove)
}

func (s *session) grantCreate() *cobra.Command {
	var request api.NewGrant
	command := s.command("create SUBJECT ROLE", "Give a role to user:NAME, group:NAME or token:NAME", 2, func(ctx context.Context, args []string) error {
		request.Subject, request.Role = args[0], api.Role(args[1])
		created, err := s.CreateGrantWithResponse(ctx, request)
		if err != nil {
			return err
		}
		return s.result(created.JSON201, func() { s.say(unstyled, "Gave %s the role %s, as grant %s.", args[0], args[1], created.JSON201.ID) })
	})
	command.Long = command.Short + ".\n\n" + rolesHelp
	scopeFlag(command.Flags(), &request.Workspace)
	command.Flags().BoolVar(&request.OwnStacks, "own-stacks", false, "only on the subject's own stacks; for state_reader, exporter and revealer")
	return command
}

func (s *session) grantList() *cobra.Command {
	return s.command("list", "List grants", 0, func(ctx context.Context, _ []string) error {
		return list(s, "No grants.", "ID SUBJECT ROLE WORKSPACE", func(cursor *string) ([]api.Grant, string, error) {
			page, err := s.ListGrantsWithResponse(ctx, &api.ListGrantsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.JSON200.Items, page.JSON200.NextCursor, nil
		}, func(g api.Grant) []string {
			if g.OwnStacks {
				g.Role += " (own stacks)"
			}
			return []string{g.ID, g.Subject, string(g.Role), cmp.Or(g.Workspace, "(all)")}
		})
	})
}
