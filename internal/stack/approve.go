package stack

import (
	"cmp"
	"context"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
)

// Approve lets the plan with this digest be applied, by any worker of the pool.
func (s *Service) Approve(ctx context.Context, actor access.Actor, runID, digest string) (Run, error) {
	approve := func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
		if err := checkDigest(ctx, tx, stack, run, digest); err != nil {
			return err
		}
		newer, err := start.NewerDependencies(ctx, tx, stack, run)
		if err != nil {
			return err
		}
		if newer != nil { // the next sweep sees to that
			return fault.New(fault.WrongDigest, "%s, so the run will be planned again in a moment. Review the new plan.", lifecycle.DependencyChanged)
		}
		w, err := tx.Workspace(ctx, stack.WorkspaceID)
		if err != nil {
			return err
		}
		if err := lifecycle.Approve(stack, run, w, actor, time.Now()); err != nil {
			return err
		}
		return tx.Save(ctx, stack, run)
	}
	return s.changeRun(ctx, actor, runID, runChange{permission: access.Approve, auditedAs: "run.approve", change: approve})
}

// Reject ends a run that awaits approval, and leaves its stack as it was. With a digest, it rejects that plan only.
// Nothing beneath such a run is at work or queued, so nothing starts there afterwards.
func (s *Service) Reject(ctx context.Context, actor access.Actor, runID, digest string) (Run, error) {
	reject := func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
		if err := checkDigest(ctx, tx, stack, run, cmp.Or(digest, run.Plan.Digest)); err != nil {
			return err
		}
		if err := lifecycle.Reject(stack, run, actor.Person(), time.Now()); err != nil {
			return err
		}
		return tx.Save(ctx, stack, run)
	}
	return s.changeRun(ctx, actor, runID, runChange{permission: access.Approve, auditedAs: "run.reject", change: reject})
}

// checkDigest fails unless the run awaits approval of this digest. For an outdated one, it says what has changed.
func checkDigest(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, digest string) error {
	if err := run.CheckNotFormer(digest); err != nil {
		return err
	}
	if run.Status == lifecycle.Superseded && run.Place == lifecycle.Root {
		return errSuperseded(ctx, tx, stack, run)
	}
	if err := run.CheckAwaitsApproval(); err != nil {
		return err
	}
	if digest == run.Plan.Digest {
		return nil
	}
	other, err := tx.RunWithDigest(ctx, stack, digest)
	if err != nil {
		return err
	}
	const advice = "and approve the digest shown with it."
	if other == nil || digest == "" {
		return fault.New(fault.WrongDigest, "That is not the digest of any plan of this stack. Review the plan, "+advice)
	}
	return fault.New(fault.WrongDigest,
		"That digest is of run %s. In this run, %s. Review its plan, "+advice, other.ID, lifecycle.Differences(other, run))
}

func errSuperseded(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
	latest, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	return fault.New(fault.WrongStatus,
		"Run %s was superseded. In the stack's latest run, %s, %s. Review that one.", run.ID, latest.ID, lifecycle.Differences(run, latest))
}
