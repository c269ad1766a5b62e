package tenant

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A provider is a tenant's settings for OIDC.
type provider struct{ db.IdentityProvider }

// findProvider returns missing if the tenant has no provider, or does not exist.
func (d *Directory) findProvider(ctx context.Context, tenantName string, missing error) (provider, error) {
	row, err := d.db.FindIdentityProvider(ctx, tenantName)
	if store.IsMissing(err) {
		return provider{}, missing
	}
	if err != nil {
		return provider{}, fmt.Errorf("find the tenant's provider: %w", err)
	}
	return provider{row}, nil
}

// IsOIDCToken reports whether a token has the form of a JWT.
func IsOIDCToken(token string) bool { return strings.Count(token, ".") == 2 }

// AuthenticateUser returns the person that an OIDC token stands for.
func (d *Directory) AuthenticateUser(ctx context.Context, token, tenantName string) (access.Actor, error) {
	missing := fault.New(fault.Unauthenticated, "With an OIDC token, name in the header Stackyard-Tenant a tenant that has a provider.")
	p, err := d.findProvider(ctx, tenantName, missing)
	if err != nil {
		return access.Actor{}, err
	}
	said, err := d.issuers.verify(ctx, token, append(p.ApiIssuers, p.Issuer), append(p.ApiAudiences, p.Audience))
	if err != nil {
		return access.Actor{}, err
	}
	user, err := p.user(said)
	if err != nil {
		return access.Actor{}, err
	}
	return d.withGrants(ctx, user)
}

// claims are what a provider says of someone.
type claims map[string]json.RawMessage

func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text) // anything but a string is no text
	return text
}

// texts reads a claim that is a string, a list of strings, or true or false.
func (c claims) texts(name string) (texts []string) {
	if json.Unmarshal(c[name], &texts) == nil {
		return texts
	}
	if raw := string(c[name]); raw == "true" || raw == "false" {
		return []string{raw}
	}
	return []string{c.text(name)}
}

var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

func refuseToken(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, "The OIDC token "+format, args...)
}

// verify returns the claims of a token that one of the issuers has signed for one of the audiences. A refusal says which check has failed.
func (all *issuers) verify(ctx context.Context, token string, urls, audiences []string) (claims, error) {
	const clockSkew = 5 * time.Minute // for a token's start, and not for its end
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil {
		return nil, refuseToken("is no JWT with a signature by RSA, ECDSA or EdDSA. Check that it was copied whole.")
	}
	var standard jwt.Claims
	if parsed.UnsafeClaimsWithoutVerification(&standard) != nil {
		return nil, refuseToken("has claims that cannot be read.")
	}
	if standard.Issuer == "accounts.google.com" { // as Google's documentation allows
		standard.Issuer = "https://" + standard.Issuer
	}
	if !slices.Contains(urls, standard.Issuer) {
		return nil, refuseToken("has the issuer %.200q, which the tenant does not accept. An admin can add it as an API issuer.", standard.Issuer)
	}
	from, err := all.get(ctx, standard.Issuer, parsed.Headers[0].KeyID)
	if err != nil {
		return nil, err
	}
	var said claims
	isSigner := func(key jose.JSONWebKey) bool {
		isNamed := parsed.Headers[0].KeyID == "" || key.KeyID == parsed.Headers[0].KeyID
		return isNamed && parsed.Claims(key, &said) == nil
	}
	switch {
	case !slices.ContainsFunc(from.keys.Keys, isSigner):
		return nil, refuseToken("has a signature by none of the keys that its issuer publishes. Get a new one.")
	case !slices.ContainsFunc(audiences, standard.Audience.Contains):
		return nil, refuseToken("has the audience %.200q, which the tenant does not accept. An admin can add it as an API audience.",
			strings.Join(standard.Audience, " "))
	case standard.Expiry.Time().Before(time.Now()):
		return nil, refuseToken("has expired. Get a new one.")
	case standard.NotBefore.Time().After(time.Now().Add(clockSkew)):
		return nil, refuseToken("is not valid yet. Check the clocks.")
	}
	return said, nil
}

func (p provider) user(said claims) (access.Actor, error) {
	var required map[string]string
	if err := json.Unmarshal(p.RequiredClaims, &required); err != nil {
		return access.Actor{}, fmt.Errorf("read the required claims: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(required)) {
		if !slices.Contains(said.texts(name), required[name]) {
			return access.Actor{}, refuseToken("lacks the value that the tenant requires in the claim %q. Use your company account.", name)
		}
	}
	users := subjects("user:", said[p.UserClaim])
	isUnverified := p.UserClaim == "email" && slices.Contains(said.texts("email_verified"), "false")
	if len(users) != 1 || isUnverified {
		return access.Actor{}, refuseToken("has no verified name in its claim %q.", p.UserClaim)
	}
	var elsewhere claims
	_ = json.Unmarshal(said["_claim_names"], &elsewhere) // most tokens have none
	if said[p.GroupsClaim] == nil && elsewhere[p.GroupsClaim] != nil {
		return access.Actor{}, refuseToken("only says where its claim %q is, as Entra ID's does for someone with over 200 groups. "+
			"Have the provider send only the application's groups.", p.GroupsClaim)
	}
	return access.Actor{TenantID: p.TenantID, Name: users[0], Groups: subjects("group:", said[p.GroupsClaim])}, nil
}

// subjects reads a claim that is a name or a list of names.
func subjects(prefix string, claim json.RawMessage) (found []string) {
	names := []string{""}
	if json.Unmarshal(claim, &names[0]) != nil && json.Unmarshal(claim, &names) != nil {
		return nil
	}
	for _, name := range names {
		var faults fault.Fields
		faults.CheckLabel("", name, access.MaxName)
		if name != "" && faults == nil {
			found = append(found, prefix+name)
		}
	}
	return found
}
