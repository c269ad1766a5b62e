package stack

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/tree"
)

// A Planned is a plan that a worker has made.
type Planned struct {
	Review        plan.Review
	FileHash      [sha256.Size]byte // of the plan file, which holds the configuration and the variables
	Variables     seal.Values       // all but the ephemeral ones
	Secrets       Secrets
	StateNumber   int32
	EngineVersion string
	Folder        string // where it was made, if the module depends on that
}

// SavePlan records a run's plan, and reports whether it must wait for approval.
// The worker goes on with Park or StartApply.
func (s *Service) SavePlan(ctx context.Context, lease Lease, p Planned) (wait bool, err error) {
	err = s.leased(ctx, lease, func(l *locked) error {
		w, err := l.GetWorkspace(ctx, lease.TenantID, l.stack.WorkspaceID)
		if err != nil {
			return fmt.Errorf("read workspace: %w", err)
		}
		wait = needsApproval(w.Approval, l.run.Action, p.Review.Changes)
		digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %d %x", l.run.ID, l.run.Version, p.StateNumber, p.FileHash))
		l.run.PlanDigest, l.run.PlannedState, l.run.NeedsApproval = fmt.Sprintf("%x", digest), p.StateNumber, wait
		l.stack.Folder = p.Folder
		if l.run.Changes, err = json.Marshal(p.Review.Changes); err != nil {
			return err
		}
		err = l.SavePlan(ctx, db.SavePlanParams{
			TenantID: lease.TenantID, RunID: lease.RunID, EngineVersion: p.EngineVersion,
			Review:    s.keys.SealJSON(runAt("plans.review", l.run), p.Review),
			Variables: s.keys.SealJSON(runAt("plans.variables", l.run), p.Variables),
			Secrets:   s.keys.SealJSON(runAt("plans.secrets", l.run), p.Secrets),
		})
		if err != nil {
			return fmt.Errorf("store the plan: %w", err)
		}
		return l.save(ctx)
	})
	return wait, err
}

// Park stores the folder of a planned run and ends the lease, so that any worker can apply the plan:
// after approval if it needs that, and otherwise as soon as one has the disk space.
func (s *Service) Park(ctx context.Context, lease Lease, folder tree.Tree) error {
	archive, err := folder.Tar()
	if err != nil {
		return err
	}
	return s.leased(ctx, lease, func(l *locked) error {
		if err := l.SetPlanFolder(ctx, s.keys.Seal(runAt("plans.folder", l.run), archive), lease.TenantID, lease.RunID); err != nil {
			return fmt.Errorf("store the plan's folder: %w", err)
		}
		if !l.run.NeedsApproval || l.run.ApprovedBy != "" {
			return l.release(ctx, Queued, "Planned, and held back because the worker is low on disk space.")
		}
		review, _, err := s.shownReview(ctx, l.Queries, l.run)
		if err != nil {
			return err
		}
		return l.release(ctx, AwaitingApproval, approvalMessage(l.run.Action, review))
	})
}

func approvalMessage(action Action, review plan.Review) string {
	if action == Destroy || !review.Changes.Destructive() {
		return "The plan waits for approval, as every plan in this workspace does."
	}
	return "This update would " + review.Losses() + ", so it waits for approval; to keep what exists, order a new stack instead."
}

// Plan returns a run's plan and its digest.
func (s *Service) Plan(ctx context.Context, actor tenant.Actor, runID string) (plan.Review, string, error) {
	run, err := s.runRow(ctx, actor, runID)
	if err != nil {
		return plan.Review{}, "", err
	}
	return s.shownReview(ctx, s.db.Queries, run)
}

func (s *Service) shownReview(ctx context.Context, q *db.Queries, run db.Run) (plan.Review, string, error) {
	review, digest, err := s.review(ctx, q, run)
	if err != nil {
		return plan.Review{}, "", err
	}
	secrets, err := s.secretsOf(ctx, q, run.TenantID, run.ID)
	if err != nil {
		return plan.Review{}, "", err
	}
	return review.Masked(secrets.Mask()), digest, nil
}

// review reads the plan and its digest in one query, since a run that is planned again changes both.
func (s *Service) review(ctx context.Context, q *db.Queries, run db.Run) (plan.Review, string, error) {
	row, err := q.GetPlanReview(ctx, run.TenantID, run.ID)
	if store.IsMissing(err) {
		return plan.Review{}, "", fault.New(fault.NotFound, "Run %s has no plan: its status is %s.", run.ID, run.Status)
	}
	if err != nil {
		return plan.Review{}, "", fmt.Errorf("read the plan: %w", err)
	}
	review, err := seal.OpenJSON[plan.Review](s.keys, runAt("plans.review", run), row.Review)
	return review, row.PlanDigest, err
}

// replan sends a leased run back to the queue without its plan.
func (l *locked) replan(ctx context.Context, why string) error {
	forgetPlan(&l.run)
	if err := l.DeletePlan(ctx, l.run.TenantID, l.run.ID); err != nil {
		return fmt.Errorf("drop the plan: %w", err)
	}
	return l.release(ctx, Queued, why+", so the run will be planned again.")
}
