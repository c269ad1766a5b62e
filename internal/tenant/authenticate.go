package tenant

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
)

// IsIssued reports whether a token has the form of those that Stackyard issues, which cannot be guessed.
func IsIssued(token string) bool {
	return isTenantToken(token) || isLoginToken(token)
}

func isTenantToken(token string) bool {
	return strings.HasPrefix(token, tokenPrefix) && len(token) == len(NewToken())
}

func isLoginToken(token string) bool {
	return strings.HasPrefix(token, loginPrefix) && len(token) == len(loginPrefix+rand.Text())
}

// Authenticate returns the actor that a token stands for. An OIDC token needs its tenant's name,
// since tenants may share a provider. Any other token knows its own.
func (d *Directory) Authenticate(ctx context.Context, token, tenantName string) (access.Actor, error) {
	sum := hash(token)
	switch {
	case token == "":
		return access.Actor{}, fault.New(fault.Unauthenticated, "Send a token, as `Authorization: Bearer TOKEN`.")
	case subtle.ConstantTimeCompare(sum, d.operatorHash) == 1:
		return access.Actor{Name: "operator", Grants: []access.Grant{{Role: access.Operator}}}, nil
	case IsOIDCToken(token):
		return d.AuthenticateUser(ctx, token, tenantName)
	case isLoginToken(token):
		return d.authenticateLogin(ctx, token)
	}
	found, err := d.db.FindToken(ctx, sum)
	row := found.Token
	switch {
	case store.IsMissing(err):
		return access.Actor{}, fault.New(fault.Unauthenticated, "The token is not valid on this server. Check that it was copied whole.")
	case err != nil:
		return access.Actor{}, fmt.Errorf("find token: %w", err)
	case row.RevokedAt != nil:
		return access.Actor{}, fault.New(fault.Unauthenticated, "The token %q was revoked. Ask an admin for a new one.", row.Name)
	case row.ExpiresAt != nil && row.ExpiresAt.Before(time.Now()):
		return access.Actor{}, fault.New(fault.Unauthenticated, "The token %q has expired. Ask an admin for a new one.", row.Name)
	case row.LastUsedAt == nil || time.Since(*row.LastUsedAt) > time.Minute:
		if err := d.db.TouchToken(ctx, row.ID); err != nil {
			return access.Actor{}, fmt.Errorf("note the token's use: %w", err)
		}
	}
	actor := access.Actor{TenantID: row.TenantID, Name: "token:" + row.Name, TokenID: &row.ID, ActsOnBehalf: row.ActsOnBehalf, Preapproves: row.Preapproves}
	err = json.Unmarshal(found.Grants, &actor.Grants)
	return actor, err
}

// withGrants reads an actor's grants at every request, so that taking one away acts at once.
func (d *Directory) withGrants(ctx context.Context, a access.Actor) (access.Actor, error) {
	rows, err := d.db.GrantsOf(ctx, a.TenantID, append([]string{a.Name}, a.Groups...))
	if err != nil {
		return access.Actor{}, fmt.Errorf("read grants: %w", err)
	}
	for _, row := range rows {
		a.Grants = append(a.Grants, access.Grant{Role: access.Role(row.Role), WorkspaceID: row.WorkspaceID, OwnStacks: row.OwnStacks})
	}
	return a, nil
}
