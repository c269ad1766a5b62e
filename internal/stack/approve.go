package stack

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/coordinator"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Verdict is someone's word on the plan with this digest.
type Verdict struct {
	Digest  string
	Comment string // for a rejection, its reason
}

const maxComment = 1000

// readComment makes one line of what may have been typed in several.
func (v *Verdict) readComment(path string) error {
	var faults fault.Fields
	v.Comment = strings.Join(strings.Fields(v.Comment), " ")
	faults.CheckLabel(path, v.Comment, maxComment)
	return faults.Err()
}

// Approve records an approval. Once a plan has all that it needs, any worker of the pool applies it.
func (s *Service) Approve(ctx context.Context, actor access.Actor, runID string, v Verdict) (Run, error) {
	commentErr := v.readComment("comment")
	approve := func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
		if err := cmp.Or(commentErr, checkDigest(ctx, tx, stack, run, v.Digest)); err != nil {
			return err
		}
		newer, err := start.NewerDependencies(ctx, tx, stack, run)
		if err != nil {
			return err
		}
		if newer != nil { // the next sweep sees to that
			return fault.New(fault.WrongDigest, "%s, so the run will be planned again in a moment. Review the new plan.", lifecycle.DependencyChanged)
		}
		w, ballot, err := ballotOf(ctx, tx.Reader, actor, run)
		if err != nil {
			return err
		}
		ballot.Comment = v.Comment
		if err := lifecycle.Approve(stack, run, w, ballot, time.Now()); err != nil {
			return err
		}
		return tx.Save(ctx, stack, run)
	}
	return s.changeRun(ctx, actor, runID, runChange{permission: access.Approve, auditedAs: "run.approve", details: tenant.Details{"comment": v.Comment}, change: approve})
}

// ballotOf returns what an actor's approval of a run's plan is held against.
func ballotOf(ctx context.Context, r stacktx.Reader, actor access.Actor, run *lifecycle.Run) (w lifecycle.Workspace, b lifecycle.Ballot, err error) {
	row, err := r.Queries.GetWorkspace(ctx, run.TenantID, run.WorkspaceID)
	if err != nil {
		return w, b, fmt.Errorf("read workspace: %w", err)
	}
	w = stacktx.WorkspaceRules(row)
	if moved := run.Options.Relocation; moved != nil {
		if actor.MayIn(access.Approve, w.ID) != nil || actor.MayIn(access.Approve, moved.FromID) != nil {
			return w, b, fault.New(fault.Forbidden, "To approve a move, you must be an approver in both %s and %s.", moved.From, moved.To)
		}
		source, err := r.Queries.GetWorkspace(ctx, run.TenantID, moved.FromID)
		if err != nil {
			return w, b, fmt.Errorf("read workspace: %w", err)
		}
		w.SeparateApprover = w.SeparateApprover || source.SeparateApprover
		w.ApprovalsRequired = max(w.ApprovalsRequired, int(source.ApprovalsRequired))
	}
	review, _, err := r.Review(ctx, run)
	return w, lifecycle.Ballot{Approver: actor, Groups: review.Groups()}, err
}

// CheckMayApprove says why the actor's approval of a run would be refused, or returns nil.
func (s *Service) CheckMayApprove(ctx context.Context, actor access.Actor, runID string) error {
	run, err := s.db.VisibleRun(ctx, actor, runID)
	if err != nil {
		return err
	}
	if err := run.CheckAwaitsApproval(); err != nil {
		return err
	}
	w, ballot, err := ballotOf(ctx, s.db.Reader, actor, run)
	return cmp.Or(err, actor.MayIn(access.Approve, run.WorkspaceID), run.CheckBallot(w, ballot, time.Now()))
}

// Reject ends a run that awaits approval, and leaves its stack as it was. With a digest, it rejects that plan only.
// Nothing beneath such a run is at work or queued, so nothing starts there afterwards.
func (s *Service) Reject(ctx context.Context, actor access.Actor, runID string, v Verdict) (Run, error) {
	reasonErr := v.readComment("reason")
	reject := func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
		if err := cmp.Or(reasonErr, checkDigest(ctx, tx, stack, run, cmp.Or(v.Digest, run.Plan.Digest))); err != nil {
			return err
		}
		if err := lifecycle.Reject(stack, run, actor.Person(), v.Comment, time.Now()); err != nil {
			return err
		}
		if err := tx.Save(ctx, stack, run); err != nil {
			return err
		}
		if !run.Coordinates {
			return nil
		}
		return coordinator.Round(ctx, tx, run.ID) // so that a rejected order's name is free at once
	}
	c := runChange{permission: access.Approve, auditedAs: "run.reject", details: tenant.Details{"reason": v.Comment}, locks: withTree, change: reject}
	return s.changeRun(ctx, actor, runID, c)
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
