package tenant

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// tokenPrefix lets secret scanners recognise a token.
const tokenPrefix = "sty_"

// NewToken returns a random token.
func NewToken() string { return tokenPrefix + strings.ToLower(rand.Text()+rand.Text()) }

// hash can be fast, because a token is too random to guess.
func hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// A Token lets a program in. What it may do is in the grants to token:NAME.
type Token struct {
	Name         string
	Secret       string // only when it is made
	ActsOnBehalf bool
	Preapproves  bool
	CreatedAt    time.Time
	ExpiresAt    *time.Time
	LastUsedAt   *time.Time // to the minute
	RevokedAt    *time.Time
	Replaced     bool         // a rotation has given its name to another
	Roles        []ScopedRole // in lists
}

// A TokenRequest asks for a token.
type TokenRequest struct {
	Name         string
	Roles        []ScopedRole
	ExpiresAt    *time.Time
	ActsOnBehalf bool
	Preapproves  bool // it may assert that a request was approved before it was sent
}

// CreateToken makes a token with its roles.
func (d *Directory) CreateToken(ctx context.Context, actor access.Actor, r TokenRequest) (token Token, err error) {
	if err := actor.May(access.Administer); err != nil {
		return token, err
	}
	var faults fault.Fields
	faults.CheckName("name", r.Name)
	faults.CheckFuture("expires_at", r.ExpiresAt)
	scopes := make([]scope, len(r.Roles))
	for i, role := range r.Roles {
		if scopes[i], err = d.resolve(ctx, actor, role, fmt.Sprintf("roles[%d].", i), &faults); err != nil {
			return token, err
		}
	}
	if err := faults.Err(); err != nil {
		return token, err
	}
	err = d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) (err error) {
		token, err = issue(ctx, tx, actor, r, scopes)
		return err
	})
	if store.Violates(err, "token_name_is_unique") {
		return token, fault.New(fault.NameTaken, "There is already a token named %q. Revoke it, or choose another name.", r.Name)
	}
	return token, err
}

func issue(ctx context.Context, tx *store.Tx, actor access.Actor, r TokenRequest, scopes []scope) (Token, error) {
	secret, subject := NewToken(), "token:"+r.Name
	row, err := tx.CreateToken(ctx, db.CreateTokenParams{
		TenantID: actor.TenantID, ID: store.NewID("tok"), Name: r.Name, Hash: hash(secret), ActsOnBehalf: r.ActsOnBehalf, Preapproves: r.Preapproves, ExpiresAt: r.ExpiresAt,
	})
	if err == nil {
		err = Audit(ctx, tx.Queries, actor, "token.create", subject, Details{"acts_on_behalf": strconv.FormatBool(r.ActsOnBehalf), "preapproves": strconv.FormatBool(r.Preapproves)})
	}
	for i := 0; i < len(scopes) && err == nil; i++ {
		_, err = grant(ctx, tx, actor, subject, scopes[i])
	}
	token := toToken(row)
	token.Secret = secret
	return token, err
}

// Recover issues an admin token, valid for a day, to a tenant that has lost its own.
// No route leads here: it is for whoever holds the database, who could do as much by hand, unaudited.
func Recover(ctx context.Context, database *store.Store, tenantName string) (token Token, err error) {
	err = database.InTx(ctx, func(tx *store.Tx) error {
		row, err := tx.FindTenant(ctx, tenantName)
		if store.IsMissing(err) {
			return errNoTenant(tenantName)
		}
		if err == nil {
			request := TokenRequest{Name: store.NewID("recovery"), ExpiresAt: new(time.Now().Add(24 * time.Hour))}
			token, err = issue(ctx, tx, access.Actor{TenantID: row.ID, Name: "operator"}, request, []scope{{role: access.Admin}})
		}
		return err
	})
	return token, err
}

// RevokeToken ends a token at once, with its grants. A new token of its name takes over its stacks, and none of its roles.
func (d *Directory) RevokeToken(ctx context.Context, actor access.Actor, name string) (token Token, err error) {
	if err := actor.May(access.Administer); err != nil {
		return token, err
	}
	err = d.keepingAnAdmin(ctx, actor, func(tx *store.Tx) error {
		rows, err := tx.RevokeToken(ctx, actor.TenantID, name)
		if err != nil {
			return fmt.Errorf("revoke token: %w", err)
		}
		if len(rows) == 0 {
			return errNoToken(name)
		}
		token = toToken(slices.MaxFunc(rows, func(a, b db.Token) int { return strings.Compare(a.ID, b.ID) }))
		if err := tx.DeleteGrantsOf(ctx, actor.TenantID, "token:"+name); err != nil {
			return fmt.Errorf("take the token's roles: %w", err)
		}
		return Audit(ctx, tx.Queries, actor, "token.revoke", "token:"+name, nil)
	})
	return token, err
}

// RotateToken gives a token a new secret, which is valid for as long as the old one was. The old one works beside it for the overlap,
// by default a day. Name, roles and stacks stay.
func (d *Directory) RotateToken(ctx context.Context, actor access.Actor, name, overlap string) (token Token, err error) {
	if err := actor.May(access.Administer); err != nil {
		return token, err
	}
	var faults fault.Fields
	grace := 24 * time.Hour
	faults.ReadDuration("overlap", overlap, &grace)
	if overlap == "never" { // which could be read either way
		faults.Add("overlap", "must be a length of time; 0 ends the old secret at once")
	}
	if faults != nil {
		return token, faults.Err()
	}
	err = d.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		old, err := tx.ReplaceToken(ctx, actor.TenantID, name, time.Now().Add(grace))
		if store.IsMissing(err) {
			return errNoToken(name)
		}
		if err != nil {
			return fmt.Errorf("replace the token: %w", err)
		}
		request := TokenRequest{Name: name, ActsOnBehalf: old.ActsOnBehalf, Preapproves: old.Preapproves}
		if old.ExpiresAt != nil {
			request.ExpiresAt = new(time.Now().Add(old.ExpiresAt.Sub(old.CreatedAt)))
		}
		token, err = issue(ctx, tx, actor, request, nil)
		if err != nil {
			return err
		}
		return Audit(ctx, tx.Queries, actor, "token.rotate", "token:"+name, Details{"overlap": grace.String()})
	})
	return token, err
}

func errNoToken(name string) error {
	return fault.New(fault.NotFound, "There is no token named %.80q, or it is revoked.", name)
}

// ListTokens returns the tenant's tokens, oldest first, revoked ones too.
func (d *Directory) ListTokens(ctx context.Context, actor access.Actor, page store.Page) (store.List[Token], error) {
	if err := actor.May(access.Audit); err != nil {
		return store.List[Token]{}, err
	}
	rows, err := d.db.ListTokens(ctx, actor.TenantID, page.Cursor, page.Rows())
	if err != nil {
		return store.List[Token]{}, fmt.Errorf("list tokens: %w", err)
	}
	return store.NewList(page, rows, func(row db.Token) string { return row.ID }, func(row db.Token) (token Token, err error) {
		token = toToken(row)
		if row.RevokedAt == nil {
			token.Roles, err = d.rolesOf(ctx, row.TenantID, []string{"token:" + row.Name})
		}
		return token, err
	})
}

func toToken(row db.Token) Token {
	return Token{
		Name: row.Name, ActsOnBehalf: row.ActsOnBehalf, Preapproves: row.Preapproves,
		CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, LastUsedAt: row.LastUsedAt, RevokedAt: row.RevokedAt, Replaced: row.Replaced,
	}
}
