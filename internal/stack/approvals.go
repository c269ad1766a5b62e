package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
)

// MaxAtOnce bounds the plans that are shown, or approved, in one step.
const MaxAtOnce = 1000

// A PlanGroup is waiting plans that do the same, though with different values.
type PlanGroup struct {
	Item      string
	Version   string
	Action    lifecycle.Action
	Inputs    []string // that change
	Lines     []string // as [plan.Review.Shape] has them
	Changes   plan.Changes
	Approvers []string // the groups that policies have named
	Runs      []Run    // each with the digest of the plan that the lines are from
}

// WaitingPlans returns those of a rollout or bulk order, grouped by what they do, with those that lose something first.
func (s *Service) WaitingPlans(ctx context.Context, actor access.Actor, batchID string) (groups []PlanGroup, err error) {
	filter := RunFilter{BatchID: batchID, Status: lifecycle.AwaitingApproval}
	runs, err := s.searchRuns(ctx, actor, filter, "", MaxAtOnce)
	if err != nil {
		return nil, err
	}
	shown, err := showRuns(ctx, s.db.Reader, runs)
	if err != nil {
		return nil, err
	}
	positions := map[string]int{}
	for i, run := range slices.Backward(runs) {
		review, digest, err := s.db.ShownReview(ctx, run)
		if fault.Is(err, fault.NotFound) || err == nil && digest != run.Plan.Digest { // it is being planned again
			continue
		}
		if err != nil {
			return nil, err
		}
		group := PlanGroup{Item: shown[i].Item, Version: run.Version, Action: shown[i].Action, Lines: review.Shape(), Changes: review.Changes}
		group.Approvers = review.Groups()
		for _, change := range run.Options.Asked.Changes {
			group.Inputs = append(group.Inputs, change.Name)
		}
		key := fmt.Sprintf("%q %q %q %q %q", group.Item, group.Version, group.Action, group.Inputs, group.Lines)
		if _, exists := positions[key]; !exists {
			positions[key] = len(groups)
			groups = append(groups, group)
		}
		groups[positions[key]].Runs = append(groups[positions[key]].Runs, shown[i])
	}
	losses := func(g PlanGroup) int {
		return g.Changes.Destroy + g.Changes.Replace + g.Changes.Forget + g.Changes.Unknown
	}
	slices.SortStableFunc(groups, func(a, b PlanGroup) int { return losses(b) - losses(a) })
	return groups, nil
}

// A ShownPlan names exactly one plan.
type ShownPlan struct{ RunID, Digest string }

// A Refusal says why one of many stacks or runs was left as it was.
type Refusal struct{ ID, Message string }

// Results are what became of each of many stacks or runs.
type Results struct {
	Done    []string // their ids
	Refused []Refusal
}

// note records what became of one. It returns any error that is no refusal.
func (r *Results) note(id string, err error) error {
	if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
		r.Refused = append(r.Refused, Refusal{ID: id, Message: refusal.Message})
		return nil
	}
	if err == nil {
		r.Done = append(r.Done, id)
	}
	return err
}

// ApproveAll approves each of the plans that is still as it was shown, and no other.
func (s *Service) ApproveAll(ctx context.Context, actor access.Actor, plans []ShownPlan, comment string) (results Results, err error) {
	if _, err := actor.Reach(access.Approve); err != nil {
		return results, err
	}
	verdict := Verdict{Comment: comment}
	if err := verdict.readComment("comment"); err != nil {
		return results, err
	}
	if len(plans) > MaxAtOnce {
		return results, fault.New(fault.TooLarge, "At most %d plans are approved in one step.", MaxAtOnce)
	}
	for _, p := range plans {
		verdict.Digest = p.Digest
		_, err := s.Approve(ctx, actor, p.RunID, verdict)
		if err := results.note(p.RunID, err); err != nil {
			return results, err
		}
	}
	return results, nil
}
