package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// discover words its own errors: the library's quote the answer, which would let a tenant read private servers.
func (d *Directory) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, d.outside), issuer)
	switch _, mismatch := errors.AsType[*oidc.IssuerMismatchError](err); {
	case errors.Is(err, egress.ErrRefused):
		return nil, egress.ErrRefused
	case mismatch:
		return nil, errors.New("its discovery document names another issuer; the two must be the same to the letter")
	case err != nil:
		return nil, errors.New("its /.well-known/openid-configuration cannot be read; check the URL, the certificate and the network")
	}
	d.issuers.Store(issuer, provider)
	return provider, nil
}

// An issuer is a tenant's provider, with its discovery document.
type issuer struct {
	db.IdentityProvider
	*oidc.Provider
}

// findIssuer returns missing if the tenant has no provider, or does not exist.
func (d *Directory) findIssuer(ctx context.Context, tenantName string, missing error) (issuer, error) {
	config, err := d.db.FindIdentityProvider(ctx, tenantName)
	if store.IsMissing(err) {
		return issuer{}, missing
	}
	if err != nil {
		return issuer{}, fmt.Errorf("find the tenant's provider: %w", err)
	}
	cached, _ := d.issuers.Load(config.Issuer)
	provider, known := cached.(*oidc.Provider)
	if !known {
		if provider, err = d.discover(ctx, config.Issuer); err != nil {
			return issuer{}, fault.New(fault.Unavailable, "The tenant's OIDC provider is out of reach: %v.", err)
		}
	}
	return issuer{config, provider}, nil
}

func (d *Directory) authenticateUser(ctx context.Context, token, tenantName string) (access.Actor, error) {
	from, err := d.findIssuer(ctx, tenantName, fault.New(fault.Unauthenticated, "With an OIDC token, name in the header Stackyard-Tenant a tenant that has a provider."))
	if err != nil {
		return access.Actor{}, err
	}
	said, err := from.verify(ctx, token)
	if err != nil {
		return access.Actor{}, err
	}
	user, err := from.user(said)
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

var errProviderDown = fault.New(fault.Unavailable, "The tenant's OIDC provider is out of reach. Try again shortly.")

func (i issuer) verify(ctx context.Context, token string) (said claims, err error) {
	verified, err := i.Verifier(&oidc.Config{ClientID: i.Audience}).Verify(ctx, token)
	switch _, expired := errors.AsType[*oidc.TokenExpiredError](err); {
	case expired:
		return nil, fault.New(fault.Unauthenticated, "The OIDC token has expired. Get a new one.")
	case err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"): // the library leaves only the words
		return nil, errProviderDown
	case err != nil || verified.Claims(&said) != nil:
		return nil, fault.New(fault.Unauthenticated, "The OIDC token is not one that the tenant's provider signed for its audience.")
	}
	return said, nil
}

func (i issuer) user(said claims) (access.Actor, error) {
	users, unverified := subjects("user:", said[i.UserClaim]), strings.Trim(string(said["email_verified"]), `"`) == "false"
	if len(users) != 1 || i.UserClaim == "email" && unverified {
		return access.Actor{}, fault.New(fault.Unauthenticated, "The OIDC token has no verified name in its claim %q.", i.UserClaim)
	}
	return access.Actor{TenantID: i.TenantID, Name: users[0], Groups: subjects("group:", said[i.GroupsClaim])}, nil
}

// subjects reads a claim that is a name or a list of names.
func subjects(prefix string, claim json.RawMessage) (found []string) {
	names := []string{""}
	if json.Unmarshal(claim, &names[0]) != nil && json.Unmarshal(claim, &names) != nil {
		return nil
	}
	for _, name := range names {
		var faults fault.Fields
		if faults.CheckLabel("", name, access.MaxName); name != "" && faults == nil {
			found = append(found, prefix+name)
		}
	}
	return found
}
