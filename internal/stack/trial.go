package stack

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/policy"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Trial asks what a policy would have said of recent plans.
type Trial struct {
	Policy policy.Policy // its workspace says whose plans
	Plans  int32         // how many; by default 20
}

// A TriedPlan is a run with what the policy says of its plan.
type TriedPlan struct {
	Run     Run
	Rulings []plan.Ruling
}

const (
	maxTriedPlans = 100
	trialTime     = 10 * time.Second // for each plan
)

// TryPolicy has a policy judge the latest plans, and stores nothing. A policy reads a plan's secrets, so this is for admins.
func (s *Service) TryPolicy(ctx context.Context, actor access.Actor, t Trial) (tried []TriedPlan, err error) {
	var workspaceID string
	if t.Policy.Workspace == "" {
		err = actor.May(access.Administer)
	} else {
		var w db.Workspace
		w, err = tenant.FindWorkspace(ctx, s.db.Queries, actor, access.Administer, t.Policy.Workspace)
		workspaceID = w.ID
	}
	if err != nil {
		return nil, err
	}
	if err := t.Policy.Check(ctx); err != nil {
		return nil, err
	}
	inputs, err := s.db.RecentPolicyInputs(ctx, actor.TenantID, workspaceID, min(cmp.Or(t.Plans, 20), maxTriedPlans))
	if err != nil {
		return nil, err
	}
	details := tenant.Details{"workspace": t.Policy.Workspace, "plans": strconv.Itoa(len(inputs))}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "policy.try", t.Policy.Name, details); err != nil {
		return nil, err
	}
	for _, input := range inputs {
		one, err := s.tryOn(ctx, actor, t.Policy, input)
		if err != nil {
			return nil, err
		}
		tried = append(tried, one)
	}
	return tried, nil
}

func (s *Service) tryOn(ctx context.Context, actor access.Actor, p policy.Policy, input stacktx.PolicyInput) (tried TriedPlan, err error) {
	run, err := s.db.Run(ctx, actor.TenantID, input.RunID)
	if err != nil {
		return tried, err
	}
	secrets, err := s.db.Secrets(ctx, run)
	if err != nil {
		return tried, err
	}
	tried.Rulings, err = policy.Judge(ctx, []policy.Policy{p}, input.Plan, input.Facts, trialTime)
	if err != nil {
		return tried, err
	}
	mask := secrets.Mask()
	for i, ruling := range tried.Rulings {
		tried.Rulings[i].Message = mask.Column(ruling.Message)
	}
	tried.Run, err = showRun(ctx, s.db.Reader, run)
	return tried, err
}
