package rollout

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Get returns a rollout with its counts.
func (s *Service) Get(ctx context.Context, actor access.Actor, id string) (Rollout, error) {
	row, err := s.db.GetRollout(ctx, actor.TenantID, id)
	if err := check(actor, access.View, row, id, err); err != nil {
		return Rollout{}, err
	}
	return describe(ctx, s.db.Queries, row)
}

// List returns rollouts, newest first.
func (s *Service) List(ctx context.Context, actor access.Actor, page store.Page) (list store.List[Rollout], err error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return list, err
	}
	rows, err := s.db.ListRollouts(ctx, actor.TenantID, page.Cursor, reach, page.Rows())
	if err != nil {
		return list, fmt.Errorf("list rollouts: %w", err)
	}
	return store.NewList(page, rows, func(r db.Rollout) string { return r.ID }, func(r db.Rollout) (Rollout, error) { return describe(ctx, s.db.Queries, r) })
}

// Members returns a rollout's stacks, in the order that it takes them.
func (s *Service) Members(ctx context.Context, actor access.Actor, id string, page store.Page) (list store.List[Member], err error) {
	row, err := s.db.GetRollout(ctx, actor.TenantID, id)
	if err := check(actor, access.View, row, id, err); err != nil {
		return list, err
	}
	rows, err := s.db.ListRolloutStacks(ctx, actor.TenantID, id, page.Cursor, page.Rows())
	if err != nil {
		return list, fmt.Errorf("list the rollout's stacks: %w", err)
	}
	return store.NewList(page, rows, func(r db.ListRolloutStacksRow) string { return r.RolloutStack.StackID },
		func(r db.ListRolloutStacksRow) (Member, error) {
			return Member{r.RolloutStack, r.Name, r.Workspace}, nil
		})
}

func describe(ctx context.Context, q *db.Queries, row db.Rollout) (Rollout, error) {
	r := Rollout{
		ID: row.ID, Item: row.Item, Version: row.Version, Workspace: row.Workspace, Outdated: row.Outdated, Status: row.Status, Message: row.Message,
		Pace: Pace{row.BatchSize, row.IncludeDestructive}, Verdicts: map[string]int{}, Outcomes: map[string]int{}, CreatedAt: row.CreatedAt,
	}
	counts, err := q.CountRolloutStacks(ctx, row.TenantID, row.ID)
	if err != nil {
		return r, fmt.Errorf("count the rollout's stacks: %w", err)
	}
	for _, c := range counts {
		r.Verdicts[string(c.Verdict)] += int(c.Stacks)
		r.Outcomes[string(c.Outcome)] += int(c.Stacks)
	}
	return r, nil
}
