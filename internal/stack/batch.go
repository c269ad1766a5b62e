package stack

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Created names what an order has made.
type Created struct{ StackID, RunID string }

// A Batch is the rollout or bulk order that runs are started for.
type Batch struct {
	ID     string
	DryRun bool // all is checked, and nothing is recorded
}

// CreateAll records orders of one OrderCheck and one owner, within the caller's transaction, which must commit soon after.
// If it fails, the order that is at fault is the first of which it returns nothing.
func (s *Service) CreateAll(ctx context.Context, outer *store.Tx, actor access.Actor, b Batch, orders []CheckedOrder) ([]Created, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	tx := s.db.Join(outer, actor)
	quotas, err := admitOrder(ctx, tx, orders[0])
	if err != nil {
		return nil, err
	}
	created := make([]Created, len(orders))
	if err := quotas.Check(ctx, tx, len(orders)); err != nil {
		return withinQuota(created, err), err
	}
	if b.DryRun {
		return created, nil
	}
	for i, order := range orders {
		order.draft.BatchID = b.ID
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
	if err := quotas.Settle(ctx, tx, 0); err != nil {
		return withinQuota(created, err), err
	}
	return created, nil
}

func withinQuota(created []Created, err error) []Created {
	excess, isExcess := errors.AsType[start.Excess](err)
	if !isExcess {
		return nil
	}
	return created[:max(0, len(created)-excess.Stacks)]
}

// An Update is what a rollout or a sheet asks of one stack.
type Update struct {
	StackID  string
	From, To string // versions; with no From, the stack may have any, and with no To it keeps its own
	Inputs   map[string]json.RawMessage
	Unset    []string
	Preview  bool
	Harmless bool // a destructive plan is refused, whatever an earlier preview has shown
	IsRetry  bool // the stack may have failed

	Dependencies map[string]string
	Labels       label.Set // any other stays
	ExternalRef  *string
}

// UpdateIn starts an update within the caller's transaction. Unlike Start it supersedes nothing:
// it fails unless the stack is ready and idle. After a fault, the transaction can go on.
func (s *Service) UpdateIn(ctx context.Context, outer *store.Tx, actor access.Actor, b Batch, u Update) (runID string, err error) {
	tx := s.db.Join(outer, actor)
	stack, err := tx.Lock(ctx, u.StackID)
	if err != nil {
		return "", err
	}
	if err := actor.MayOn(access.Manage, stack.Ownership()); err != nil {
		return "", err
	}
	current, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return "", err
	}
	isFit := stack.Status == lifecycle.StackReady || u.IsRetry && stack.Status == lifecycle.StackFailed
	if !isFit || !current.IsDone() {
		return "", fault.New(fault.WrongStatus, "The stack is %s, and its run is %s.", stack.Status, current.Status.Shown())
	}
	if u.From != "" && stack.Version != u.From && (!u.IsRetry || stack.Version != u.To) {
		return "", fault.New(fault.WrongStatus, "The stack has been moved to version %s meanwhile.", stack.Version)
	}
	draft, err := start.Draft(ctx, tx, stack, start.Request{
		Action:       lifecycle.Update,
		Mode:         modeOf(u.Preview),
		Version:      u.To,
		Inputs:       u.Inputs,
		Unset:        u.Unset,
		Dependencies: u.Dependencies,
		Harmless:     u.Harmless,
		BatchID:      b.ID,
	})
	if err != nil || b.DryRun {
		return "", err
	}
	if len(u.Labels) > 0 || u.ExternalRef != nil {
		if err := edit(ctx, tx, stack, Edit{Labels: label.Edit{Set: u.Labels}, ExternalRef: u.ExternalRef}); err != nil {
			return "", err
		}
	}
	run, err := start.Run(ctx, tx, stack, draft)
	if err != nil {
		return "", err
	}
	return run.ID, nil
}

// Tally returns how many of a batch's runs await approval, and whether any other has yet to end.
func Tally(counts []db.CountBatchRow) (waiting int, isAtWork bool) {
	for _, c := range counts {
		status := lifecycle.RunStatus(c.Status)
		if status == lifecycle.AwaitingApproval {
			waiting += int(c.Runs)
			continue
		}
		isAtWork = isAtWork || !status.IsDone()
	}
	return waiting, isAtWork
}
