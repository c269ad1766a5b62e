package stack

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
)

// Created names what an order has made.
type Created struct{ StackID, RunID string }

// CreateAll records orders of one OrderCheck and one owner, within the caller's transaction, which must commit soon after.
// If it fails, the order that is at fault is the first of which it returns nothing.
func (s *Service) CreateAll(ctx context.Context, outer *store.Tx, actor access.Actor, orders []CheckedOrder) ([]Created, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	tx := s.db.Join(outer, actor)
	quotas, err := admitOrder(ctx, tx, orders[0])
	if err != nil {
		return nil, err
	}
	created := make([]Created, len(orders))
	for _, q := range quotas { // only for a quick refusal
		if err := q.check(ctx, tx, len(orders)); err != nil {
			return withinQuota(created, err), err
		}
	}
	for i, order := range orders {
		run, err := startStack(ctx, s.db.Join(outer, actor), order)
		if err != nil {
			return created[:i], err
		}
		created[i] = Created{StackID: run.StackID, RunID: run.ID}
	}
	// The workspace may have been frozen meanwhile, or given other limits.
	quotas, err = admitOrder(ctx, tx, orders[0])
	if err != nil {
		return nil, err
	}
	if err := settleQuotas(ctx, tx, quotas); err != nil {
		return withinQuota(created, err), err
	}
	return created, nil
}

func withinQuota(created []Created, err error) []Created {
	excess, isExcess := errors.AsType[Excess](err)
	if !isExcess {
		return nil
	}
	return created[:max(0, len(created)-excess.Stacks)]
}
