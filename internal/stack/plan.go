package stack

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/stackyard/stackyard/internal/claim"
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
	Policies      string // the digest of those that judged it
	Effects       Effects
	Folder        string // where it was made, if the module depends on that
}

// Effects are what a plan means for other stacks.
type Effects struct {
	Stakes  []claim.Stake `json:"stakes,omitempty"`
	Outputs seal.Values   `json:"outputs,omitempty"` // of a run that another coordinates

	// Targets and Env are where the providers point, and their environment. Those of a stack's last apply are its memory of that.
	Targets claim.Targets `json:"targets,omitzero"`
	Env     seal.Values   `json:"env,omitempty"`

	// Covers has, for a run that coordinates, the digest of each plan that its own digest stands for, by run.
	Covers map[string]string `json:"covers,omitempty"`
}

func (s *Service) effects(ctx context.Context, q *db.Queries, run db.Run) (Effects, error) {
	sealed, err := q.GetPlanEffects(ctx, run.TenantID, run.ID)
	if err != nil {
		return Effects{}, fmt.Errorf("read the plan: %w", err)
	}
	return seal.OpenJSON[Effects](s.keys, runAt("plans.effects", run), sealed)
}

// A Next is what a worker does with a plan that it has saved.
type Next int

// The next steps, named for the worker's next call.
const (
	NextApply Next = iota + 1
	NextPark
	NextEnd // the run only reads, or may not be applied
)

// SavePlan records a run's plan, and says how the worker goes on.
func (s *Service) SavePlan(ctx context.Context, lease Lease, p Planned) (next Next, err error) {
	err = s.leased(ctx, lease, func(l *locked) error {
		w, err := l.workspace(ctx)
		if err != nil {
			return err
		}
		if err := s.judge(ctx, l, &p); err != nil {
			return err
		}
		switch {
		case onlyReads(l.run), p.Review.Refusal() != "":
			next = NextEnd
		case p.Review.Waits != "", w.Frozen, l.run.RootID != "":
			next, l.run.NeedsApproval, l.stack.Folder = NextPark, p.Review.Waits != "", p.Folder
		default:
			next, l.stack.Folder = NextApply, p.Folder
		}
		l.run.PlanDigest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %d %x", l.run.ID, l.run.Version, p.StateNumber, p.FileHash)))
		l.run.PlannedState = p.StateNumber
		return s.storePlan(ctx, l, p)
	})
	return next, err
}

// judge adds to a plan's review what only the database can tell: its claims, whether it is refused, and whether it waits.
func (s *Service) judge(ctx context.Context, l *locked, p *Planned) error {
	o, err := s.options(l.run)
	if err != nil {
		return err
	}
	mask := p.Secrets.Mask()
	if l.stack.Adopting { // to take over a state is to take over each of its objects
		for i := range p.Effects.Stakes {
			p.Effects.Stakes[i].Touches = true
		}
	}
	if err := s.reviewClaims(ctx, l, &p.Review, p.Effects.Stakes, mask); err != nil {
		return err
	}
	if harm := p.Review.Masked(mask).Harm(); o.Harmless && harm != "" {
		p.Review.Refused = "the rollout excludes destructive upgrades, and this one would " + harm
	}
	p.Review.Waits, err = s.whyWait(ctx, l, p.Review, mask)
	return err
}

func (s *Service) storePlan(ctx context.Context, l *locked, p Planned) (err error) {
	l.run.Denied = p.Review.Ruled(plan.Deny) != ""
	if l.run.Changes, err = json.Marshal(p.Review.Changes); err != nil {
		return err
	}
	err = l.SavePlan(ctx, db.SavePlanParams{
		TenantID: l.run.TenantID, RunID: l.run.ID, EngineVersion: p.EngineVersion, Policies: p.Policies,
		Review:    s.keys.SealJSON(runAt("plans.review", l.run), p.Review),
		Variables: s.keys.SealJSON(runAt("plans.variables", l.run), p.Variables),
		Secrets:   s.keys.SealJSON(runAt("plans.secrets", l.run), p.Secrets),
		Effects:   s.keys.SealJSON(runAt("plans.effects", l.run), p.Effects),
	})
	if err != nil {
		return fmt.Errorf("store the plan: %w", err)
	}
	return l.save(ctx)
}

// endWithPlan ends a run whose plan is not to be applied.
func (s *Service) endWithPlan(ctx context.Context, l *locked) error {
	review, _, err := s.shownReview(ctx, l.Queries, l.run)
	switch {
	case err != nil:
		return err
	case l.run.Preview:
		return l.release(ctx, Succeeded, previewMessage(review))
	case l.run.Action == Drift && len(review.Redirects) > 0:
		return l.release(ctx, Failed, checkFailed(review.Redirects[0]))
	case l.run.Action == Drift:
		return l.endCheck(ctx, review, l.release)
	default:
		return l.release(ctx, Failed, "Nothing was applied: "+review.Refusal()+".")
	}
}

func previewMessage(review plan.Review) string {
	message := "Nothing was applied, since this is a preview; the run would end with " + review.Changes.String()
	switch {
	case review.Refusal() != "":
		message = "Nothing was applied, since this is a preview; the run would fail: " + review.Refusal()
	case len(review.Redirects) > 0:
		message += ", and would wait for approval first, because " + review.Redirects[0]
	case review.Waits != "":
		message += ", and would wait for approval first"
	}
	return message + "."
}

// Park stores the folder of a planned run and ends the lease, so that any worker can apply the plan:
// after approval if it needs that, and otherwise as soon as nothing holds it back.
func (s *Service) Park(ctx context.Context, lease Lease, folder tree.Tree) error {
	archive, err := folder.Tar()
	if err != nil {
		return err
	}
	return s.leased(ctx, lease, func(l *locked) error {
		if err := l.SetPlanFolder(ctx, s.keys.Seal(runAt("plans.folder", l.run), archive), lease.TenantID, lease.RunID); err != nil {
			return fmt.Errorf("store the plan's folder: %w", err)
		}
		if l.run.RootID != "" && !l.run.Released {
			return l.release(ctx, Waiting, "Planned, and waiting for run "+l.run.RootID+" to apply it.")
		}
		if !l.run.NeedsApproval || l.run.ApprovedBy != "" {
			return l.release(ctx, Queued, "Planned, and held back because the workspace is frozen or the worker is low on disk space.")
		}
		review, _, err := s.review(ctx, l.Queries, l.run)
		if err != nil {
			return err
		}
		if err := l.startApprovalClock(ctx); err != nil {
			return err
		}
		return l.release(ctx, AwaitingApproval, review.Waits)
	})
}

// Plan returns a run's plan and its digest.
func (s *Service) Plan(ctx context.Context, actor tenant.Actor, runID string) (plan.Review, string, error) {
	run, err := runRow(ctx, s.db.Queries, actor, runID)
	if err != nil {
		return plan.Review{}, "", err
	}
	return s.shownReview(ctx, s.db.Queries, run)
}

// PlanIn is Plan within the caller's transaction.
func (s *Service) PlanIn(ctx context.Context, tx *store.Tx, actor tenant.Actor, runID string) (plan.Review, error) {
	run, err := runRow(ctx, tx.Queries, actor, runID)
	if err != nil {
		return plan.Review{}, err
	}
	review, _, err := s.shownReview(ctx, tx.Queries, run)
	return review, err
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
		return plan.Review{}, "", fault.New(fault.NotFound, "Run %s has no plan, or one too old to be kept: its status is %s.", run.ID, run.Status)
	}
	if err != nil {
		return plan.Review{}, "", fmt.Errorf("read the plan: %w", err)
	}
	review, err := seal.OpenJSON[plan.Review](s.keys, runAt("plans.review", run), row.Review)
	return review, row.PlanDigest, err
}

// replan sends a leased run back to the queue without its plan.
func (l *locked) replan(ctx context.Context, why string) error {
	forgetPlan(&l.run, why)
	if err := l.DeletePlan(ctx, l.run.TenantID, l.run.ID); err != nil {
		return fmt.Errorf("drop the plan: %w", err)
	}
	return l.release(ctx, Queued, why+", so the run will be planned again.")
}
