package tenant

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// An IdentityProvider is whose OIDC tokens a tenant accepts. Grants to user:NAME and group:NAME give its people their roles.
type IdentityProvider struct {
	Issuer       string
	Audience     string
	ClientSecret string // for the portal, if the provider wants one. It is never returned.
	UserClaim    string
	GroupsClaim  string

	// The API also takes tokens of these issuers, and for these audiences.
	APIIssuers, APIAudiences []string

	RequiredClaims map[string]string
	CallbackPath   string // set by Stackyard
}

// SetIdentityProvider makes a tenant accept a provider's tokens, in place of any other's. It signs its people out of the portal.
// A client keeps its secret unless another is given.
func (d *Directory) SetIdentityProvider(ctx context.Context, actor access.Actor, p IdentityProvider) (IdentityProvider, error) {
	if err := actor.May(access.Administer); err != nil {
		return IdentityProvider{}, err
	}
	p.UserClaim = cmp.Or(p.UserClaim, "sub")
	p.GroupsClaim = cmp.Or(p.GroupsClaim, "groups")
	if err := d.checkProvider(ctx, p); err != nil {
		return IdentityProvider{}, err
	}
	err := d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := d.saveProvider(ctx, tx, actor.TenantID, p); err != nil {
			return fmt.Errorf("save the provider: %w", err)
		}
		if err := tx.DeleteUserSessions(ctx, actor.TenantID); err != nil {
			return fmt.Errorf("end its sessions: %w", err)
		}
		return Audit(ctx, tx.Queries, actor, "oidc.set", p.Issuer, p.details())
	})
	if err != nil {
		return IdentityProvider{}, err
	}
	return d.IdentityProvider(ctx, actor)
}

func (d *Directory) checkProvider(ctx context.Context, p IdentityProvider) error {
	var faults fault.Fields
	for path, text := range p.details() {
		faults.CheckLabel(path, text, access.MaxName)
	}
	if p.Audience == "" {
		faults.Add("audience", "must be the client id that tokens for Stackyard are issued to")
	}
	if slices.Contains(p.APIAudiences, "") {
		faults.Add("api_audiences", "must not have an empty one")
	}
	for name, value := range p.RequiredClaims {
		if name == "" || value == "" {
			faults.Add("required_claims", "must each have a name and a value")
		}
	}
	checkIssuer := func(path, url string) {
		if !egress.IsSecure(url) {
			faults.Add(path, "must be an https URL")
		} else if err := d.issuers.refresh(ctx, url); err != nil {
			faults.Add(path, "%v", err)
		}
	}
	checkIssuer("issuer", p.Issuer)
	for i, url := range p.APIIssuers {
		checkIssuer(fmt.Sprintf("api_issuers[%d]", i), url)
	}
	return faults.Err()
}

func (d *Directory) saveProvider(ctx context.Context, tx *store.Tx, tenantID string, p IdentityProvider) error {
	if err := tx.LockName(ctx, "", "callbacks"); err != nil {
		return err
	}
	was, err := tx.GetIdentityProvider(ctx, tenantID)
	if err != nil && !store.IsMissing(err) {
		return err
	}
	row := db.SaveIdentityProviderParams{
		TenantID:     tenantID,
		Issuer:       p.Issuer,
		Audience:     p.Audience,
		UserClaim:    p.UserClaim,
		GroupsClaim:  p.GroupsClaim,
		ApiIssuers:   p.APIIssuers,
		ApiAudiences: p.APIAudiences,
		Secret:       was.Secret,
		OwnCallback:  was.OwnCallback,
	}
	row.RequiredClaims, _ = json.Marshal(p.RequiredClaims) // strings always encode
	if p.ClientSecret != "" || was.Issuer != p.Issuer || was.Audience != p.Audience {
		row.Secret = d.keys.Seal(secretAt(tenantID), []byte(p.ClientSecret))
	}
	if was.Issuer != p.Issuer { // or else the address that is registered there stays
		row.OwnCallback, err = tx.IsPlainCallbackTaken(ctx, tenantID, p.Issuer)
		if err != nil {
			return err
		}
	}
	return tx.SaveIdentityProvider(ctx, row)
}

func secretAt(tenantID string) seal.Place { return seal.At("identity_providers.secret", tenantID) }

func (p IdentityProvider) details() Details {
	details := Details{"issuer": p.Issuer, "audience": p.Audience, "user_claim": p.UserClaim, "groups_claim": p.GroupsClaim}
	for i, issuer := range p.APIIssuers {
		details[fmt.Sprintf("api_issuers[%d]", i)] = issuer
	}
	for i, audience := range p.APIAudiences {
		details[fmt.Sprintf("api_audiences[%d]", i)] = audience
	}
	for i, name := range slices.Sorted(maps.Keys(p.RequiredClaims)) {
		details[fmt.Sprintf("required_claims[%d]", i)] = name + "=" + p.RequiredClaims[name]
	}
	return details
}

// IdentityProvider returns the tenant's provider.
func (d *Directory) IdentityProvider(ctx context.Context, actor access.Actor) (IdentityProvider, error) {
	if err := actor.May(access.Audit); err != nil {
		return IdentityProvider{}, err
	}
	return toProvider(d.db.GetIdentityProvider(ctx, actor.TenantID))
}

// DeleteIdentityProvider makes a tenant accept no OIDC tokens.
func (d *Directory) DeleteIdentityProvider(ctx context.Context, actor access.Actor) (p IdentityProvider, err error) {
	if err := actor.May(access.Administer); err != nil {
		return p, err
	}
	err = d.keepingAnAdmin(ctx, actor, func(tx *store.Tx) (err error) {
		if p, err = toProvider(tx.DeleteIdentityProvider(ctx, actor.TenantID)); err != nil {
			return err
		}
		if err := tx.DeleteUserSessions(ctx, actor.TenantID); err != nil {
			return fmt.Errorf("end its sessions: %w", err)
		}
		return Audit(ctx, tx.Queries, actor, "oidc.delete", p.Issuer, nil)
	})
	return p, err
}

func toProvider(row db.IdentityProvider, err error) (IdentityProvider, error) {
	if store.IsMissing(err) {
		return IdentityProvider{}, fault.New(fault.NotFound, "The tenant has no OIDC provider.")
	}
	if err != nil {
		return IdentityProvider{}, fmt.Errorf("read the provider: %w", err)
	}
	p := IdentityProvider{
		Issuer:       row.Issuer,
		Audience:     row.Audience,
		UserClaim:    row.UserClaim,
		GroupsClaim:  row.GroupsClaim,
		APIIssuers:   row.ApiIssuers,
		APIAudiences: row.ApiAudiences,
		CallbackPath: provider{row}.callbackPath(),
	}
	return p, json.Unmarshal(row.RequiredClaims, &p.RequiredClaims)
}
