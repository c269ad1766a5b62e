package tenant

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/egress"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// An IdentityProvider is whose OIDC tokens a tenant accepts. Grants to user:NAME and group:NAME give its people their roles.
type IdentityProvider struct {
	Audience     string
	ClientSecret string // for the portal, if the provider wants one. It is never returned.
	GroupsClaim  string
	Issuer       string
	UserClaim    string
}

// SetIdentityProvider makes a tenant accept a provider's tokens, in place of any other's. It signs its people out of the portal.
// A client keeps its secret unless another is given.
func (d *Directory) SetIdentityProvider(ctx context.Context, actor access.Actor, p IdentityProvider) (IdentityProvider, error) {
	given := p.ClientSecret
	p.ClientSecret = ""
	if err := actor.May(access.Administer); err != nil {
		return p, err
	}
	p.UserClaim, p.GroupsClaim = cmp.Or(p.UserClaim, "sub"), cmp.Or(p.GroupsClaim, "groups")
	var faults fault.Fields
	for path, text := range p.details() {
		faults.CheckLabel(path, text, access.MaxName)
	}
	if p.Audience == "" {
		faults.Add("audience", "must be the client id that tokens for Stackyard are issued to")
	}
	if !egress.IsSecure(p.Issuer) {
		faults.Add("issuer", "must be an https URL")
	} else if _, err := d.discover(ctx, p.Issuer); err != nil {
		faults.Add("issuer", "%v", err)
	}
	if err := faults.Err(); err != nil {
		return p, err
	}
	return p, d.db.InTx(ctx, func(tx *store.Tx) error {
		was, err := tx.GetIdentityProvider(ctx, actor.TenantID)
		if err != nil && !store.IsMissing(err) {
			return fmt.Errorf("read the provider: %w", err)
		}
		secret := was.Secret
		if given != "" || was.Issuer != p.Issuer || was.Audience != p.Audience {
			secret = d.keys.Seal(secretAt(actor.TenantID), []byte(given))
		}
		err = tx.SaveIdentityProvider(ctx, db.SaveIdentityProviderParams{
			TenantID: actor.TenantID, Issuer: p.Issuer, Audience: p.Audience, UserClaim: p.UserClaim, GroupsClaim: p.GroupsClaim, Secret: secret,
		})
		if err == nil {
			err = tx.DeleteUserSessions(ctx, actor.TenantID)
		}
		if err != nil {
			return fmt.Errorf("save the provider: %w", err)
		}
		return Audit(ctx, tx.Queries, actor, "oidc.set", p.Issuer, p.details())
	})
}

func secretAt(tenantID string) seal.Place { return seal.At("identity_providers.secret", tenantID) }

func (p IdentityProvider) details() Details {
	return Details{"issuer": p.Issuer, "audience": p.Audience, "user_claim": p.UserClaim, "groups_claim": p.GroupsClaim}
}

// IdentityProvider returns the tenant's provider.
func (d *Directory) IdentityProvider(ctx context.Context, actor access.Actor) (IdentityProvider, error) {
	if err := actor.May(access.Administer); err != nil {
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
		err = fault.New(fault.NotFound, "The tenant has no OIDC provider.")
	}
	return IdentityProvider{Issuer: row.Issuer, Audience: row.Audience, UserClaim: row.UserClaim, GroupsClaim: row.GroupsClaim}, err
}
