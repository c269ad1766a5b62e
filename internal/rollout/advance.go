package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// previewsAtOnce keeps a large fleet's previews from filling the queue ahead of orders.
const previewsAtOnce = 20

// Advance moves each active rollout one step on. Any number of processes may call it at once.
func (s *Service) Advance(ctx context.Context) error {
	paused, err := s.db.IsPaused(ctx)
	if err != nil {
		return fmt.Errorf("look whether the service is paused: %w", err)
	}
	if paused {
		return nil
	}
	active, err := s.db.ListActiveRollouts(ctx)
	errs := []error{err}
	for _, a := range active {
		err := s.db.InTx(ctx, func(tx *store.Tx) error {
			r, err := tx.LockRollout(ctx, a.TenantID, a.ID)
			if err != nil || r.Status != Previewing && r.Status != Running {
				return err
			}
			t := turn{Service: s, tx: tx, Rollout: r, actor: access.Service(r.TenantID)}
			t.actor.Name, t.actor.OnBehalfOf = r.RequestedBy, r.RequestedFor
			t.asked, err = s.changeOf(r)
			if err != nil {
				return err
			}
			if previewed, err := t.preview(ctx); err != nil || !previewed {
				return err
			}
			if r.Status == Previewing {
				return move(ctx, tx, t.actor, r, Previewed, "Every stack is previewed, and none has been changed.")
			}
			return t.upgrade(ctx)
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("advance rollout %s: %w", a.ID, err))
		}
	}
	return errors.Join(errs...)
}

// A turn is one step of a locked rollout.
type turn struct {
	*Service
	db.Rollout
	tx    *store.Tx
	actor access.Actor
	asked Change
}

// preview keeps some previews going, and reports whether none is left.
func (t turn) preview(ctx context.Context) (bool, error) {
	members, err := t.next(ctx, []string{"pending"}, db.RolloutOutcomePending, previewsAtOnce)
	if err != nil {
		return false, err
	}
	for _, m := range members {
		if m.PreviewID == "" {
			err = t.startPreview(ctx, &m)
		} else {
			err = t.judge(ctx, &m)
		}
		if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
			m.Message = refusal.Message
			m.Verdict = db.RolloutVerdictSkipped
			if refusal.Code == fault.Invalid {
				m.Verdict = db.RolloutVerdictInvalid
			}
		} else if err != nil {
			return false, err
		}
		if err := t.save(ctx, m); err != nil {
			return false, err
		}
	}
	return len(members) == 0, nil
}

func (t turn) startPreview(ctx context.Context, m *db.RolloutStack) (err error) {
	if t.Outdated {
		isNeeded, err := t.settleMembership(ctx, m)
		if err != nil {
			return err
		}
		if !isNeeded {
			return nil
		}
	}
	m.PreviewID, err = t.startRun(ctx, m, true)
	return err
}

// settleMembership drops a stack that is up to date and follows no other. For any other, it adds that stack's dependents.
func (t turn) settleMembership(ctx context.Context, m *db.RolloutStack) (stays bool, err error) {
	isOutdated, err := t.stacks.IsOutdated(ctx, t.tx, t.actor, m.StackID)
	if err != nil {
		return false, err
	}
	if !isOutdated {
		dropped, err := t.tx.DropRolloutStack(ctx, t.TenantID, t.ID, m.StackID)
		if err != nil {
			return false, fmt.Errorf("drop a stack that is up to date: %w", err)
		}
		if dropped > 0 {
			return false, nil
		}
	}
	if err := t.tx.AddRolloutFollowers(ctx, t.TenantID, t.ID, m.StackID); err != nil {
		return false, fmt.Errorf("add the stack's dependents: %w", err)
	}
	return true, nil
}

func (t turn) startRun(ctx context.Context, m *db.RolloutStack, isPreview bool) (runID string, err error) {
	return t.stacks.UpdateIn(ctx, t.tx, t.actor, stack.Batch{ID: t.ID}, stack.Update{
		StackID:  m.StackID,
		From:     m.FromVersion,
		To:       t.Version,
		Inputs:   t.asked.Inputs,
		Unset:    t.asked.Unset,
		Preview:  isPreview,
		Harmless: !isPreview && !t.IncludeDestructive,
		IsRetry:  m.IsRetry,
	})
}

func (t turn) judge(ctx context.Context, m *db.RolloutStack) error {
	var review plan.Review
	run, err := t.stacks.RunIn(ctx, t.tx, t.actor, m.PreviewID)
	if err == nil && run.Status == lifecycle.Succeeded {
		review, err = t.stacks.PlanIn(ctx, t.tx, t.actor, run.ID)
	}
	switch deferred := slices.ContainsFunc(review.Components, func(p plan.Component) bool { return p.Status == plan.Deferred }); {
	case err != nil || !run.Done():
	case run.Status != lifecycle.Succeeded || review.Refusal() != "":
		m.Verdict, m.Message = db.RolloutVerdictFailed, run.Message
	case review.Harm() != "":
		m.Verdict, m.Message = db.RolloutVerdictDestructive, "It would "+review.Harm()+"."
	case deferred:
		m.Verdict, m.Message = db.RolloutVerdictDestructive, "A component cannot be planned yet, so what it would lose is not known."
	case len(review.Resources) > 0:
		m.Verdict, m.Message = db.RolloutVerdictInPlace, "It would "+plan.Summary(review.Resources)+"."
	default:
		m.Verdict = db.RolloutVerdictUnchanged
	}
	return err
}

// upgrade starts the next batch once all of the last one have succeeded.
func (t turn) upgrade(ctx context.Context) error {
	busy, failure, err := t.followBatch(ctx)
	if err != nil {
		return err
	}
	if busy {
		return t.announceWait(ctx)
	}
	if t.ResumesAt != nil && time.Now().Before(*t.ResumesAt) {
		return nil
	}
	if failure != "" {
		return move(ctx, t.tx, t.actor, t.Rollout, Stopped, failure)
	}
	verdicts := []string{"unchanged", "in_place"}
	if t.IncludeDestructive {
		verdicts = append(verdicts, "destructive")
	}
	batch, err := t.tx.NextRolloutBatch(ctx, t.TenantID, t.ID, verdicts, t.BatchSize)
	if err != nil {
		return fmt.Errorf("find the next batch: %w", err)
	}
	if len(batch) == 0 {
		return t.finish(ctx)
	}
	stage := batch[0].Stage
	hasToWait, err := t.enterStage(ctx, stage)
	if err != nil || hasToWait {
		return err
	}
	for _, m := range slices.DeleteFunc(batch, func(m db.RolloutStack) bool { return m.Stage != stage }) {
		m.Outcome = db.RolloutOutcomeRunning
		m.RunID, err = t.startUpgrade(ctx, &m)
		if fault.Is(err, fault.Frozen) { // its stacks stay pending, and no later workspace goes ahead of it
			t.Stage = stage
			return move(ctx, t.tx, t.actor, t.Rollout, Stopped, "Stopped. "+err.Error())
		}
		if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
			m.Outcome = db.RolloutOutcomeSkipped
			m.Message = refusal.Message
		} else if err != nil {
			return err
		}
		if err := t.save(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (t turn) startUpgrade(ctx context.Context, m *db.RolloutStack) (runID string, err error) {
	if t.Outdated && !m.IsRetry {
		isOutdated, err := t.stacks.IsOutdated(ctx, t.tx, t.actor, m.StackID)
		if err != nil {
			return "", err
		}
		if !isOutdated {
			return "", fault.New(fault.WrongStatus, "The stack is up to date.")
		}
	}
	return t.startRun(ctx, m, false)
}

// followBatch notes the batch's results once it has all of them, and words the first failure.
func (t turn) followBatch(ctx context.Context) (busy bool, failure string, err error) {
	batch, err := t.next(ctx, []string{"unchanged", "in_place", "destructive"}, db.RolloutOutcomeRunning, math.MaxInt32)
	if err != nil {
		return false, "", err
	}
	for i := range batch {
		m := &batch[i]
		run, err := t.stacks.RunIn(ctx, t.tx, t.actor, m.RunID)
		if err != nil || !run.Done() {
			return true, "", err
		}
		excluded, err := t.isExcluded(ctx, run)
		if err != nil {
			return false, "", err
		}
		m.Message = run.Message
		switch {
		case run.Status == lifecycle.Succeeded:
			m.Outcome = db.RolloutOutcomeSucceeded
		case excluded: // the stack is left as if its preview had shown this
			m.Verdict = db.RolloutVerdictDestructive
			m.Outcome = db.RolloutOutcomePending
		default:
			m.Outcome = db.RolloutOutcomeFailed
			failure = cmp.Or(failure, fmt.Sprintf("Stopped, because the run of %s ended as %s: %s", run.StackName, run.Status, run.Message))
		}
	}
	for i := 0; i < len(batch) && err == nil; i++ {
		err = t.save(ctx, batch[i])
	}
	return false, failure, err
}

// isExcluded reports whether a run has applied nothing because its plan is destructive, and the rollout excludes that.
func (t turn) isExcluded(ctx context.Context, run stack.Run) (bool, error) {
	if t.IncludeDestructive || run.Status != lifecycle.Failed || run.Applied || run.PlanDigest == "" {
		return false, nil
	}
	review, err := t.stacks.PlanIn(ctx, t.tx, t.actor, run.ID)
	if fault.Is(err, fault.NotFound) { // it has been pruned
		return false, nil
	}
	return review.Harm() != "", err
}

func (t turn) finish(ctx context.Context) error {
	r, err := t.describe(ctx, t.tx.Queries, t.Rollout)
	if err != nil {
		return err
	}
	return move(ctx, t.tx, t.actor, t.Rollout, Done, fmt.Sprintf("Stacks upgraded: %d; failed: %d; left as they were: %d.",
		r.Outcomes["succeeded"], r.Outcomes["failed"], r.Outcomes["pending"]+r.Outcomes["skipped"]))
}

func (t turn) next(ctx context.Context, verdicts []string, outcome db.RolloutOutcome, most int32) ([]db.RolloutStack, error) {
	return t.tx.NextRolloutStacks(ctx, db.NextRolloutStacksParams{TenantID: t.TenantID, RolloutID: t.ID, Verdicts: verdicts, Outcome: outcome, MaxRows: most})
}

func (t turn) save(ctx context.Context, m db.RolloutStack) error {
	return t.tx.SaveRolloutStack(ctx, db.SaveRolloutStackParams{
		TenantID: m.TenantID, RolloutID: m.RolloutID, StackID: m.StackID,
		Verdict: m.Verdict, Outcome: m.Outcome, PreviewID: m.PreviewID, RunID: m.RunID, Message: fault.Sentence(m.Message),
	})
}
