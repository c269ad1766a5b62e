package stack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

const planExpired = "The plan expired before it was approved and applied; start the run again."

func (l *locked) startApprovalClock(ctx context.Context) error {
	w, err := l.workspace(ctx)
	if err == nil && w.ApprovalTimeout > 0 {
		l.run.ExpiresAt = new(time.Now().Add(w.ApprovalTimeout))
	}
	return err
}

// Approve lets the plan with this digest be applied, by any worker of the pool.
func (s *Service) Approve(ctx context.Context, actor tenant.Actor, runID, digest string) (Run, error) {
	return s.changeRun(ctx, actor, tenant.Approve, "run.approve", runID, func(l *locked) error {
		if err := s.checkDigest(ctx, l, digest); err != nil {
			return err
		}
		w, err := l.workspace(ctx)
		switch person := actor.Person(); {
		case err != nil:
			return err
		case hasPassed(l.run.ExpiresAt):
			return fault.New(fault.PlanExpired, "The plan expired at %s. Start the run again, and review its new plan.", l.run.ExpiresAt.UTC().Format(time.RFC3339))
		case w.Frozen:
			return errFrozen(w.Name)
		case w.SeparateApprover && (strings.EqualFold(person, l.run.RequestedBy) || strings.EqualFold(person, l.run.RequestedFor)):
			return fault.New(fault.Forbidden, "%s requested this run, and in this workspace someone else must approve it.", person)
		}
		l.run.ApprovedBy, l.run.ApprovedFor = actor.Name, actor.OnBehalfOf
		if l.run.Coordinates {
			return l.move(ctx, Waiting, "Approved by "+actor.Person()+".")
		}
		return l.move(ctx, Queued, "Approved by "+actor.Person()+", and waiting for a worker.")
	})
}

// Reject ends a run that awaits approval, and leaves its stack as it was. With a digest, it rejects that plan only.
func (s *Service) Reject(ctx context.Context, actor tenant.Actor, runID, digest string) (Run, error) {
	return s.changeRun(ctx, actor, tenant.Approve, "run.reject", runID, func(l *locked) error {
		if err := s.checkDigest(ctx, l, cmp.Or(digest, l.run.PlanDigest)); err != nil {
			return err
		}
		return l.move(ctx, Rejected, "Rejected by "+actor.Person()+nothingApplied(l.run))
	})
}

func (s *Service) awaitsApproval(ctx context.Context, l *locked) error {
	switch {
	case l.run.Status == AwaitingApproval:
		return nil
	case l.run.Preview:
		return fault.New(fault.WrongStatus, "Run %s is a preview, which cannot be applied. Send the same request without preview.", l.run.ID)
	case l.run.RootID != "":
		return fault.New(fault.WrongStatus, "Run %s is a part of run %s, which is the one to approve or reject.", l.run.ID, l.run.RootID)
	case l.run.Message == planExpired:
		return fault.New(fault.PlanExpired, "%s", planExpired)
	case l.run.Status != Superseded:
		return fault.New(fault.WrongStatus, "Run %s does not await approval: its status is %s. %s", l.run.ID, l.run.Status, l.run.Message)
	}
	latest, err := l.GetRun(ctx, l.stack.TenantID, l.stack.RunID)
	if err != nil {
		return explain(err, "run", l.stack.RunID)
	}
	changed, err := s.differences(l.run, latest)
	return cmp.Or[error](err, fault.New(fault.WrongStatus, "Run %s was superseded. In the stack's latest run, %s, %s. Review that one.", l.run.ID, latest.ID, changed))
}

// checkDigest fails unless the run awaits approval of this digest. For an outdated one, it says what has changed.
func (s *Service) checkDigest(ctx context.Context, l *locked, digest string) error {
	// Two plans that are made within a second can have the same digest.
	isCurrent := digest == l.run.PlanDigest && !l.run.Denied
	if why := formerDigests(l.run)[digest]; why != "" && !isCurrent {
		return fault.New(fault.WrongDigest, "That digest is of an earlier plan of this run. %s, so it was planned again: review the new plan.", why)
	}
	if err := s.awaitsApproval(ctx, l); err != nil || digest == l.run.PlanDigest {
		return err
	}
	other, err := l.FindRunByDigest(ctx, l.stack.TenantID, l.stack.ID, digest)
	if store.IsMissing(err) || digest == "" {
		return fault.New(fault.WrongDigest, "That is not the digest of any plan of this stack. Review the plan, and approve the digest shown with it.")
	}
	if err != nil {
		return fmt.Errorf("look for the digest: %w", err)
	}
	changed, err := s.differences(other, l.run)
	return cmp.Or[error](err, fault.New(fault.WrongDigest, "That digest is of run %s. In this run, %s. Review its plan, and approve the digest shown with it.", other.ID, changed))
}

// differences says how a run differs from another of its stack, in all that a digest covers. It quotes no input's value.
func (s *Service) differences(from, to db.Run) (string, error) {
	was, wasErr := s.runInputs(from)
	now, nowErr := s.runInputs(to)
	var parts, names []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now))) {
		if !bytes.Equal(was[name].JSON, now[name].JSON) {
			names = append(names, name)
		}
	}
	if from.Action != to.Action {
		parts = append(parts, fmt.Sprintf("the action is %s and not %s", to.Action, from.Action))
	}
	if from.Version != to.Version {
		parts = append(parts, fmt.Sprintf("the version is %s and not %s", to.Version, from.Version))
	}
	if slices.Sort(names); names != nil {
		parts = append(parts, "these inputs differ: "+strings.Join(slices.Compact(names), ", "))
	}
	if to.PlanDigest != "" && from.PlannedState != to.PlannedState {
		parts = append(parts, fmt.Sprintf("the plan starts from state version %d and not %d", to.PlannedState, from.PlannedState))
	}
	return cmp.Or(strings.Join(parts, "; "), "the inputs and version are the same, and the plan is made anew"), errors.Join(wasErr, nowErr)
}

// expirePlans ends the stack's runs whose plan's time has passed while no worker held them.
func (*Service) expirePlans(ctx context.Context, l *locked) error {
	return l.eachOpenRun(ctx, func() error {
		if !hasPassed(l.run.ExpiresAt) || l.run.Status != Queued && l.run.Status != AwaitingApproval {
			return nil
		}
		if leased, err := l.IsLeased(ctx, l.run.TenantID, l.run.ID); err != nil || leased {
			return err
		}
		return l.move(ctx, Cancelled, planExpired)
	})
}

func errFrozen(workspace string) error {
	return fault.New(fault.Frozen, "The workspace %q is frozen, so nothing in it may change. Previews and drift checks still work; ask an admin to lift the freeze.", workspace)
}
