package sweep

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack/claims"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// RenewOutdatedClaims makes again, from their states, the claims that a migration has listed as made under earlier rules.
// A migration cannot do that itself, since states are sealed.
func (s *Service) RenewOutdatedClaims(ctx context.Context, log *slog.Logger) error {
	const atOnce = 500
	for {
		outdated, err := s.db.Queries.ListOutdatedClaims(ctx, atOnce)
		if err != nil {
			return fmt.Errorf("list outdated claims: %w", err)
		}
		if len(outdated) == 0 {
			return nil
		}
		log.Info("renewing claims", "stacks", len(outdated))
		for _, row := range outdated {
			err := s.db.InTx(ctx, access.Service(row.TenantID), func(tx *stacktx.Tx) error {
				return renewClaims(ctx, tx, row.StackID, log)
			})
			if err != nil {
				return fmt.Errorf("renew the claims of stack %s: %w", row.StackID, err)
			}
		}
	}
}

func renewClaims(ctx context.Context, tx *stacktx.Tx, stackID string, log *slog.Logger) error {
	taken, err := tx.Queries.TakeOutdatedClaims(ctx, tx.Actor.TenantID, stackID)
	if err != nil {
		return err
	}
	if taken == 0 { // another process has renewed them
		return nil
	}
	stack, err := tx.Lock(ctx, stackID)
	if err != nil {
		return err
	}
	err = claims.Renew(ctx, tx, stack)
	if fault.Is(err, fault.StateMissing) { // one damaged stack must not keep the service from starting
		log.Warn("claims kept as they were", "stack", stackID, "error", err)
		return nil
	}
	return err
}
