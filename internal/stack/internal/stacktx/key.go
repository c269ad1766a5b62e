package stacktx

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
)

func keyAt(tenantID, key string) seal.Place {
	return seal.At("idempotency_keys.fingerprint", tenantID, key)
}

// SaveKey records which run an idempotency key stands for, with the fingerprint of its request.
func (tx *Tx) SaveKey(ctx context.Context, key string, run *lifecycle.Run, fingerprint []byte) error {
	return tx.Queries.CreateIdempotencyKey(ctx, run.TenantID, key, run.ID, tx.keys.Seal(keyAt(run.TenantID, key), fingerprint))
}

// FindKey returns what SaveKey has recorded. The run's id is "" for a key that has not been used.
func (r Reader) FindKey(ctx context.Context, tenantID, key string) (runID string, fingerprint []byte, err error) {
	row, err := r.Queries.FindIdempotencyKey(ctx, tenantID, key)
	if store.IsMissing(err) {
		return "", nil, nil
	}
	if err != nil {
		return "", nil, fmt.Errorf("look up the idempotency key: %w", err)
	}
	fingerprint, err = r.keys.Open(keyAt(tenantID, key), row.Fingerprint)
	return row.RunID, fingerprint, err
}
