package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) claimCommand() *cobra.Command {
	claims := s.command("list STACK", "List the real objects that a stack owns", 1, func(ctx context.Context, args []string) error {
		found, err := s.ListClaimsWithResponse(ctx, args[0])
		if err != nil {
			return err
		}
		return s.showClaims(found.JSON200)
	})
	override := s.command("override STACK ADDRESS OWNER", "Say that a stack's resource is none of the owner's objects", 3, func(ctx context.Context, args []string) error {
		changed, err := s.OverrideClaimWithResponse(ctx, args[0], api.Override{Address: args[1], Owner: args[2]})
		if err != nil {
			return err
		}
		return s.showClaims(changed.JSON200)
	})
	withdraw := s.command("withdraw STACK ADDRESS OWNER", "Withdraw an override", 3, func(ctx context.Context, args []string) error {
		changed, err := s.WithdrawOverrideWithResponse(ctx, args[0], &api.WithdrawOverrideParams{Address: args[1], Owner: args[2]})
		if err != nil {
			return err
		}
		return s.showClaims(changed.JSON200)
	})
	release := s.command("release STACK ADDRESS", "Release a claim that is in doubt, once you know that its object is gone", 2, func(ctx context.Context, args []string) error {
		changed, err := s.ReleaseClaimWithResponse(ctx, args[0], &api.ReleaseClaimParams{Address: args[1]})
		if err != nil {
			return err
		}
		return s.showClaims(changed.JSON200)
	})
	return Group("claim", "See and settle which stack owns which real object", claims, override, withdraw, release)
}

func (s *session) showClaims(list *api.ClaimList) error {
	return s.result(list, func() {
		rows := [][]string{{"ADDRESS", "OBJECT", "NOTE"}}
		for _, c := range list.Items {
			var notes []string
			if c.DoubtedBy != "" {
				notes = append(notes, "in doubt since "+c.DoubtedBy)
			}
			if c.ClashesWith != "" {
				notes = append(notes, "also claimed by "+c.ClashesWith)
			}
			rows = append(rows, []string{c.Address, c.Object, strings.Join(notes, "; ")})
		}
		if len(list.Items) == 0 {
			rows = [][]string{{"No claims."}}
		}
		s.table(rows...)
		for _, o := range list.Overrides {
			s.say(unstyled, "Overridden: %s is none of the objects of %s.", o.Address, o.Owner)
		}
	})
}

func (s *session) stackComponents() *cobra.Command {
	return s.command("components STACK", "List a stack's components", 1, func(ctx context.Context, args []string) error {
		return list(s, "No components.", "ADDRESS ID ITEM VERSION STATUS SHARED", s.components(ctx, api.ListComponentsParams{StackID: &args[0]}), func(c api.Component) []string {
			return []string{c.Address, c.ComponentID, c.Item, c.Version, string(c.Status), yesOrNo(c.Shared)}
		})
	})
}

func (s *session) stackUsers() *cobra.Command {
	return s.command("users STACK", "List the stacks that have this one as a component", 1, func(ctx context.Context, args []string) error {
		return list(s, "No stack uses it.", "ID NAME AS", s.components(ctx, api.ListComponentsParams{ComponentID: &args[0]}), func(c api.Component) []string {
			return []string{c.StackID, c.StackName, c.Address}
		})
	})
}

func (s *session) components(ctx context.Context, params api.ListComponentsParams) func(*string) ([]api.Component, string, error) {
	return func(cursor *string) ([]api.Component, string, error) {
		params.Cursor = cursor
		page, err := s.ListComponentsWithResponse(ctx, &params)
		if err != nil {
			return nil, "", err
		}
		return page.JSON200.Items, page.JSON200.NextCursor, nil
	}
}
