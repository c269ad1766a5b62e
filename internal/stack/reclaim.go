package stack

import (
	"context"
	"fmt"
	"log/slog"
	"maps"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// RenewOutdatedClaims makes again, from their states, the claims that a migration has listed as made under earlier rules.
// A migration cannot do that itself, since states are sealed. Any number of processes may call it at once.
func (s *Service) RenewOutdatedClaims(ctx context.Context, log *slog.Logger) error {
	const atOnce = 500
	for {
		outdated, err := s.db.ListOutdatedClaims(ctx, atOnce)
		if err != nil {
			return fmt.Errorf("list outdated claims: %w", err)
		}
		if len(outdated) == 0 {
			return nil
		}
		log.Info("renewing claims", "stacks", len(outdated))
		for _, stack := range outdated {
			err := s.db.InTx(ctx, func(tx *store.Tx) error { return s.renewOutdated(ctx, tx, stack, log) })
			if err != nil {
				return fmt.Errorf("renew the claims of stack %s: %w", stack.StackID, err)
			}
		}
	}
}

func (s *Service) renewOutdated(ctx context.Context, tx *store.Tx, stack db.OutdatedClaim, log *slog.Logger) error {
	taken, err := tx.TakeOutdatedClaims(ctx, stack.TenantID, stack.StackID)
	if err != nil {
		return err
	}
	if taken == 0 {
		return nil
	}
	l, err := lock(ctx, tx, tenant.Service(stack.TenantID), stack.StackID, "")
	if err != nil {
		return err
	}
	err = s.renewClaims(ctx, l)
	if fault.Is(err, fault.StateMissing) { // one damaged stack must not keep the service from starting
		log.Warn("claims kept as they were", "stack", stack.StackID, "error", err)
		return nil
	}
	return err
}

func (s *Service) renewClaims(ctx context.Context, l *locked) error {
	current, err := s.states.Current(ctx, l.Queries, l.stack)
	if err != nil {
		return err
	}
	version, err := versionFor(ctx, s.catalog.In(l.Tx), l.stack, "")
	if err != nil {
		return err
	}
	last, err := s.lastApply(ctx, l.Queries, l.stack)
	if err != nil {
		return err
	}
	if last.Variables == nil && last.Stakes == nil {
		return nil // an adopted state that was never applied claims nothing yet
	}
	secrets, err := s.inheritedSecrets(ctx, l.Queries, db.Run{TenantID: l.stack.TenantID, StackID: l.stack.ID})
	if err != nil {
		return err
	}
	secrets.Read(current)
	if err := l.lockClaims(ctx); err != nil {
		return err
	}
	before, err := l.claims(ctx)
	if err != nil {
		return err
	}
	after := claimsOf(current, version.Schema.Identities, last.Effects, secrets.Mask())
	return l.replaceClaims(ctx, after.succeeding(before, !isDone(l.run.Status)))
}

// succeeding returns the claims with the age of the earlier ones at their addresses, and with those earlier ones that no state shows.
// During a run that is any of them, since it may be reserved.
func (set claimSet) succeeding(earlier claimSet, duringRun bool) claimSet {
	merged := maps.Clone(set)
	byAddress := map[string][]string{}
	for id, c := range set {
		byAddress[c.Address] = append(byAddress[c.Address], id)
	}
	for id, old := range earlier {
		successors := byAddress[old.Address]
		for _, successor := range successors {
			c := merged[successor]
			c.CreatedAt = old.CreatedAt
			merged[successor] = c
		}
		if duringRun || old.Imported || old.DoubtedBy != "" || successors == nil {
			merged[id] = old
		}
	}
	return merged
}
