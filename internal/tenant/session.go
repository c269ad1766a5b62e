package tenant

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// How long a session lasts, and a link that starts one.
const (
	SessionTerm = 12 * time.Hour
	LinkTerm    = 15 * time.Minute
)

// A Session is someone who is signed in to the portal. It ends with the token or the provider that let them in.
type Session struct {
	access.Actor

	Tenant string // its name
}

// SignIn trades one of a tenant's tokens for a session's secret. It tries no token that could be guessed, so it needs no throttle.
func (d *Directory) SignIn(ctx context.Context, token string) (string, error) {
	if !isTenantToken(token) {
		return "", fault.New(fault.Unauthenticated, "That is not one of a tenant's tokens. They begin with %s; check that it was copied whole.", tokenPrefix)
	}
	actor, err := d.Authenticate(ctx, token, "")
	if err != nil {
		return "", err
	}
	return d.startSession(ctx, actor, false)
}

// NewLink returns a code that signs the actor in once.
func (d *Directory) NewLink(ctx context.Context, actor access.Actor) (string, error) {
	return d.startSession(ctx, actor, true)
}

func (d *Directory) startSession(ctx context.Context, actor access.Actor, link bool) (string, error) {
	if actor.TenantID == "" {
		return "", actor.May(access.View)
	}
	secret := rand.Text()
	action := "session.start"
	if link {
		action = "session.link"
	}
	return secret, d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := createSession(ctx, tx, actor, hash(secret), link); err != nil {
			return err
		}
		return Audit(ctx, tx.Queries, actor, action, actor.Name, nil)
	})
}

func createSession(ctx context.Context, tx *store.Tx, actor access.Actor, sum []byte, link bool) error {
	term := SessionTerm
	if link {
		term = LinkTerm
	}
	err := tx.CreateSession(ctx, db.CreateSessionParams{
		Hash:      sum,
		TenantID:  actor.TenantID,
		Subject:   actor.Name,
		Groups:    actor.Groups,
		TokenID:   actor.TokenID,
		Link:      link,
		ExpiresAt: time.Now().Add(term),
		EndsAt:    actor.SignedInUntil,
	})
	if err != nil {
		return fmt.Errorf("start a session: %w", err)
	}
	return nil
}

// Redeem trades a link's code for a session's secret.
func (d *Directory) Redeem(ctx context.Context, code string) (string, error) {
	secret := rand.Text()
	switch redeemed, err := d.db.RedeemLink(ctx, hash(secret), time.Now().Add(SessionTerm), hash(code)); {
	case err != nil:
		return "", fmt.Errorf("redeem a link: %w", err)
	case redeemed == 0:
		return "", fault.New(fault.Unauthenticated, "This link has been used, or has expired. The command “stackyard portal” prints a new one.")
	}
	return secret, nil
}

// Resume returns the session that a secret stands for, with its grants as they are now.
func (d *Directory) Resume(ctx context.Context, secret string) (Session, error) {
	row, err := d.db.FindSession(ctx, hash(secret))
	if store.IsMissing(err) {
		return Session{}, fault.New(fault.Unauthenticated, "Sign in to go on.")
	}
	if err != nil {
		return Session{}, fmt.Errorf("find the session: %w", err)
	}
	s := row.Session
	actor, err := d.withGrants(ctx, access.Actor{TenantID: s.TenantID, Name: s.Subject, Groups: s.Groups, TokenID: s.TokenID, SignedInUntil: s.EndsAt})
	return Session{Actor: actor, Tenant: row.Tenant}, err
}

// SignOut ends a session.
func (d *Directory) SignOut(ctx context.Context, secret string) error {
	return d.db.DeleteSession(ctx, hash(secret))
}
