// Package issuer makes each tenant an OpenID Connect issuer, which signs the tokens that identify its runs.
package issuer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/credential"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
)

// PathPrefix comes before a tenant's id in its issuer's URL. The id is there in place of the name, which a later tenant could take.
const PathPrefix = "/v1/issuers/"

// Algorithm is the one that every cloud takes.
const Algorithm = jose.RS256

// clockSkew is how far a verifier's clock may be behind.
const clockSkew = time.Minute

// A Service keeps the tenants' signing keys, and signs with them.
type Service struct {
	db   *store.Store
	keys *seal.Keys
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys) *Service { return &Service{db: db, keys: keys} }

// SetPublicURL tells the workers where the issuers are. An address that a server only listens on never replaces one that was given.
func (s *Service) SetPublicURL(ctx context.Context, url string, isGiven bool) error {
	if err := s.db.SetPublicURL(ctx, url, isGiven); err != nil {
		return fmt.Errorf("store the public URL: %w", err)
	}
	return nil
}

// URL returns a tenant's issuer.
func (s *Service) URL(ctx context.Context, tenantID string) (string, error) {
	base, err := s.db.GetPublicURL(ctx)
	if store.IsMissing(err) {
		return "", errors.New("the issuer has no address yet, because no server of this release has started")
	}
	if err != nil {
		return "", fmt.Errorf("read the public URL: %w", err)
	}
	return base + PathPrefix + tenantID, nil
}

// An Issuer is a tenant's, with the keys that it publishes.
type Issuer struct {
	URL  string
	Keys []Key // newest first
}

// Get returns the issuer of the actor's tenant.
func (s *Service) Get(ctx context.Context, actor access.Actor) (Issuer, error) {
	if _, err := actor.Reach(access.View); err != nil {
		return Issuer{}, err
	}
	return s.Public(ctx, actor.TenantID)
}

// Public returns any tenant's issuer, for whoever verifies its tokens.
func (s *Service) Public(ctx context.Context, tenantID string) (Issuer, error) {
	owner, err := s.db.GetTenant(ctx, tenantID)
	if store.IsMissing(err) || owner.Deleted {
		return Issuer{}, fault.New(fault.NotFound, "There is no such issuer. `stackyard issuer show` prints a tenant's.")
	}
	if err != nil {
		return Issuer{}, fmt.Errorf("read the tenant: %w", err)
	}
	url, err := s.URL(ctx, tenantID)
	if err != nil {
		return Issuer{}, err
	}
	keys, err := s.publishedKeys(ctx, tenantID)
	return Issuer{URL: url, Keys: keys}, err
}

// Sign returns a token for one phase of a run.
func (s *Service) Sign(ctx context.Context, run credential.Identity, audience string, lifetime time.Duration) (string, error) {
	url, err := s.URL(ctx, run.TenantID)
	if err != nil {
		return "", err
	}
	if err := s.db.MarkTrusted(ctx, run.TenantID, run.WorkspaceID); err != nil {
		return "", fmt.Errorf("note that the workspace has an identity: %w", err)
	}
	now := time.Now()
	expiry := now.Add(lifetime)
	signer, err := s.signerUntil(ctx, run.TenantID, expiry.Add(clockSkew))
	if err != nil {
		return "", err
	}
	registered := jwt.Claims{
		ID:        rand.Text(),
		Issuer:    url,
		Subject:   run.Subject(),
		Audience:  jwt.Audience{audience},
		IssuedAt:  jwt.NewNumericDate(now),
		NotBefore: jwt.NewNumericDate(now.Add(-clockSkew)),
		Expiry:    jwt.NewNumericDate(expiry),
	}
	return jwt.Signed(signer).Claims(run).Claims(registered).Serialize()
}
