package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Get returns a rollout with its counts.
func (s *Service) Get(ctx context.Context, actor access.Actor, id string) (Rollout, error) {
	row, err := s.db.GetRollout(ctx, actor.TenantID, id)
	if err := check(actor, access.View, row, id, err); err != nil {
		return Rollout{}, err
	}
	return s.describe(ctx, s.db.Queries, row)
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
	return store.NewList(page, rows, func(r db.Rollout) string { return r.ID }, func(r db.Rollout) (Rollout, error) { return s.describe(ctx, s.db.Queries, r) })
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
			return toMember(r), nil
		})
}

// toMember tells of a run's end at once, though the rollout notes it only with the end of its batch.
func toMember(row db.ListRolloutStacksRow) Member {
	m := Member{RolloutStack: row.RolloutStack, Name: row.Name, Workspace: row.Workspace, RunStatus: lifecycle.RunStatus(row.RunStatus)}
	switch {
	case m.Outcome != db.RolloutOutcomeRunning || m.RunStatus == "" || !m.RunStatus.IsDone():
	case m.RunStatus == lifecycle.Succeeded:
		m.Outcome = db.RolloutOutcomeSucceeded
	default:
		m.Outcome = db.RolloutOutcomeFailed
	}
	return m
}

func (s *Service) describe(ctx context.Context, q *db.Queries, row db.Rollout) (Rollout, error) {
	change, err := s.changeOf(row)
	if err != nil {
		return Rollout{}, err
	}
	r := Rollout{
		ID:         row.ID,
		Item:       row.Item,
		Version:    row.Version,
		Workspaces: row.Workspaces,
		Wait:       row.Wait,
		Outdated:   row.Outdated,
		Inputs:     slices.Sorted(maps.Keys(change.Inputs)),
		Unset:      change.Unset,
		Status:     row.Status,
		Message:    row.Message,
		Pace:       Pace{BatchSize: row.BatchSize, IncludeDestructive: row.IncludeDestructive},
		Verdicts:   map[string]int{},
		Outcomes:   map[string]int{},
		Runs:       map[string]int{},
		ResumesAt:  row.ResumesAt,
		CreatedAt:  row.CreatedAt,
	}
	runs, err := q.CountBatch(ctx, row.TenantID, row.ID)
	if err != nil {
		return r, fmt.Errorf("count the rollout's runs: %w", err)
	}
	for _, c := range runs {
		r.Runs[string(c.Status)] += int(c.Runs)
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
