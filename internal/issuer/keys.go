package issuer

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

const keyBits = 2048

// A Stage is where a key is in its life. Verifiers cache an issuer's keys, so the next key is published long before it signs.
type Stage = db.SigningKeyStage

// The stages.
const (
	Next    = db.SigningKeyStageNext
	Current = db.SigningKeyStageCurrent
	Retired = db.SigningKeyStageRetired // it is published until its last token has expired
)

// A Key is the public half of a signing key.
type Key struct {
	ID        string
	Stage     Stage
	JWK       json.RawMessage
	CreatedAt time.Time
}

// publishedKeys makes a tenant's first keys when they are first needed.
func (s *Service) publishedKeys(ctx context.Context, tenantID string) ([]Key, error) {
	keys, err := listKeys(ctx, s.db.Queries, tenantID)
	if err != nil {
		return nil, err
	}
	if len(keys) > 0 {
		return keys, nil
	}
	return s.changeKeys(ctx, tenantID, func(*store.Tx) error { return nil })
}

// Rotate has the next key sign from now on. Tokens that are in use stay valid, unless revoke is set: then every key is replaced.
func (s *Service) Rotate(ctx context.Context, actor access.Actor, revoke bool) (Issuer, error) {
	if err := actor.May(access.Administer); err != nil {
		return Issuer{}, err
	}
	_, err := s.changeKeys(ctx, actor.TenantID, func(tx *store.Tx) error {
		drop := tx.PruneSigningKeys
		if revoke {
			drop = tx.DeleteSigningKeys
		}
		if err := drop(ctx, actor.TenantID); err != nil {
			return err
		}
		if err := tx.MoveSigningKey(ctx, Retired, actor.TenantID, Current); err != nil {
			return err
		}
		if err := tx.MoveSigningKey(ctx, Current, actor.TenantID, Next); err != nil {
			return err
		}
		return tenant.Audit(ctx, tx.Queries, actor, "issuer.rotate", "issuer", tenant.Details{"revoke": strconv.FormatBool(revoke)})
	})
	if err != nil {
		return Issuer{}, err
	}
	return s.Public(ctx, actor.TenantID)
}

// changeKeys makes a change under the lock of a tenant's keys, and then adds a current and a next key where those are missing.
func (s *Service) changeKeys(ctx context.Context, tenantID string, change func(*store.Tx) error) (keys []Key, err error) {
	err = s.db.InTxFor(ctx, tenantID, func(tx *store.Tx) error {
		if err := tx.LockName(ctx, tenantID, "signing keys"); err != nil {
			return err
		}
		if err := change(tx); err != nil {
			return err
		}
		if err := s.addMissingKeys(ctx, tx, tenantID); err != nil {
			return err
		}
		keys, err = listKeys(ctx, tx.Queries, tenantID)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("change the signing keys: %w", err)
	}
	return keys, nil
}

func (s *Service) addMissingKeys(ctx context.Context, tx *store.Tx, tenantID string) error {
	keys, err := listKeys(ctx, tx.Queries, tenantID)
	if err != nil {
		return err
	}
	has := map[Stage]bool{}
	for _, key := range keys {
		has[key.Stage] = true
	}
	for _, stage := range []Stage{Current, Next} {
		if has[stage] {
			continue
		}
		if err := s.addKey(ctx, tx, tenantID, stage); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) addKey(ctx context.Context, tx *store.Tx, tenantID string, stage Stage) error {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return err
	}
	id := store.NewID("key")
	public, err := json.Marshal(jose.JSONWebKey{Key: &private.PublicKey, KeyID: id, Algorithm: string(Algorithm), Use: "sig"})
	if err != nil {
		return err
	}
	return tx.AddSigningKey(ctx, db.AddSigningKeyParams{
		TenantID:   tenantID,
		ID:         id,
		Stage:      stage,
		PublicKey:  public,
		PrivateKey: s.keys.Seal(keyAt(tenantID, id), x509.MarshalPKCS1PrivateKey(private)),
	})
}

func listKeys(ctx context.Context, q *db.Queries, tenantID string) ([]Key, error) {
	rows, err := q.ListSigningKeys(ctx, tenantID)
	if err != nil {
		return nil, fmt.Errorf("list the signing keys: %w", err)
	}
	keys := make([]Key, len(rows))
	for i, row := range rows {
		keys[i] = Key{ID: row.ID, Stage: row.Stage, JWK: row.PublicKey, CreatedAt: row.CreatedAt}
	}
	return keys, nil
}

// signerUntil returns the current key, and keeps that published until the given time.
func (s *Service) signerUntil(ctx context.Context, tenantID string, until time.Time) (jose.Signer, error) {
	row, err := s.db.UseSigningKey(ctx, until, tenantID)
	if store.IsMissing(err) { // there is none yet, or a rotation has just retired the one that the query found
		_, err = s.changeKeys(ctx, tenantID, func(tx *store.Tx) error {
			if err := s.addMissingKeys(ctx, tx, tenantID); err != nil {
				return err
			}
			row, err = tx.UseSigningKey(ctx, until, tenantID)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("read the signing key: %w", err)
	}
	encoded, err := s.keys.Open(keyAt(tenantID, row.ID), row.PrivateKey)
	if err != nil {
		return nil, err
	}
	private, err := x509.ParsePKCS1PrivateKey(encoded)
	if err != nil {
		return nil, fmt.Errorf("parse the signing key: %w", err)
	}
	key := jose.SigningKey{Algorithm: Algorithm, Key: jose.JSONWebKey{Key: private, KeyID: row.ID}}
	return jose.NewSigner(key, new(jose.SignerOptions).WithType("JWT"))
}

func keyAt(tenantID, id string) seal.Place { return seal.At("signing_keys.private_key", tenantID, id) }
