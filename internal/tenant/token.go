package tenant

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// NewToken returns a random token. Its prefix lets secret scanners recognise it.
func NewToken() string { return "sty_" + strings.ToLower(rand.Text()+rand.Text()) }

// hash can be fast, because a token is too random to guess.
func hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func issue(ctx context.Context, tx *store.Tx, tenantID, name string, role Role) (string, error) {
	token := NewToken()
	return token, tx.CreateToken(ctx, db.CreateTokenParams{
		TenantID: tenantID, ID: store.NewID("tok"), Name: name, Role: string(role), Hash: hash(token),
	})
}

// Authenticate returns the actor that a token stands for.
func (d *Directory) Authenticate(ctx context.Context, token string) (Actor, error) {
	if token == "" {
		return Actor{}, fault.New(fault.Unauthenticated, "Send a token, as `Authorization: Bearer TOKEN`.")
	}
	sum := hash(token)
	if subtle.ConstantTimeCompare(sum, d.operatorHash) == 1 {
		return Actor{Name: "operator", role: Operator}, nil
	}
	row, err := d.db.FindToken(ctx, sum)
	if store.IsMissing(err) {
		return Actor{}, fault.New(fault.Unauthenticated, "The token is not valid on this server. Check that it was copied whole.")
	}
	if err != nil {
		return Actor{}, fmt.Errorf("find token: %w", err)
	}
	return Actor{TenantID: row.TenantID, Name: "token:" + row.Name, role: Role(row.Role)}, nil
}
