package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stackyard/stackyard/api"
)

func (s *session) oidcCommand() *cobra.Command {
	var provider api.IdentityProvider
	set := s.command("set ISSUER_URL --audience CLIENT_ID", "Accept an OIDC provider's tokens", 1, func(ctx context.Context, args []string) error {
		provider.Issuer = args[0]
		saved, err := s.SetIdentityProviderWithResponse(ctx, provider)
		if err != nil {
			return err
		}
		return s.showProvider(saved.JSON200)
	})
	flags := set.Flags()
	flags.StringVar(&provider.Audience, "audience", "", "the portal's client id, which tokens for the API may name too")
	fileFlag(set, &provider.ClientSecret, "client-secret-file", "a `file` with the client's secret, for the portal's sign-in")
	flags.StringVar(&provider.UserClaim, "user-claim", "", "the claim with the user's name (default sub)")
	flags.StringVar(&provider.GroupsClaim, "groups-claim", "", "the claim with the user's groups (default groups)")
	flags.StringArrayVar(&provider.APIIssuers, "api-issuer", nil, "another issuer's `URL` whose tokens the API accepts; repeatable")
	flags.StringArrayVar(&provider.APIAudiences, "api-audience", nil, "another `audience` that tokens for the API may name; repeatable")
	flags.StringToStringVar(&provider.RequiredClaims, "require", nil, "a `claim=value` that every token must have, such as hd=example.com; repeatable")

	show := s.command("show", "Show the tenant's provider", 0, func(ctx context.Context, _ []string) error {
		found, err := s.GetIdentityProviderWithResponse(ctx)
		if err != nil {
			return err
		}
		return s.showProvider(found.JSON200)
	})
	remove := s.command("delete", "Stop accepting OIDC tokens", 0, func(ctx context.Context, _ []string) error {
		deleted, err := s.DeleteIdentityProviderWithResponse(ctx)
		if err != nil {
			return err
		}
		return s.result(deleted.JSON200, func() { s.say(unstyled, "Tokens from %s are no longer accepted.", deleted.JSON200.Issuer) })
	})
	return Group("oidc", "Let people in with tokens from an OIDC provider", set, show, remove)
}

func (s *session) showProvider(p *api.IdentityProvider) error {
	rows := [][]string{
		{"Issuer:", p.Issuer},
		{"Audience:", p.Audience},
		{"Redirect URI:", p.RedirectURI},
		{"User claim:", p.UserClaim},
		{"Groups claim:", p.GroupsClaim},
	}
	for _, issuer := range p.APIIssuers {
		rows = append(rows, []string{"API issuer:", issuer})
	}
	for _, audience := range p.APIAudiences {
		rows = append(rows, []string{"API audience:", audience})
	}
	for _, claim := range slices.Sorted(maps.Keys(p.RequiredClaims)) {
		rows = append(rows, []string{"Requires:", claim + "=" + p.RequiredClaims[claim]})
	}
	return s.result(p, func() { s.table(rows...) })
}
