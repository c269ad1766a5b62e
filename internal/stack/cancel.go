package stack

import (
	"context"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/coordinator"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// Cancel ends a run that no worker holds. Otherwise it asks the worker, which interrupts the engine
// once, however often it is asked. With force, which is for admins, the worker kills the engine.
// Once it has returned, no further component of the run's tree starts.
func (s *Service) Cancel(ctx context.Context, actor access.Actor, runID string, force bool) (Run, error) {
	c := runChange{permission: access.Manage, auditedAs: "run.cancel", locks: withTree}
	if force {
		c.permission = access.Administer
		c.auditedAs = "run.force_cancel"
	}
	c.change = func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
		if run.IsDone() {
			return fault.New(fault.WrongStatus, "Run %s has already ended: its status is %s.", runID, run.Status)
		}
		if err := checkMayOutlive(ctx, tx, run); err != nil {
			return err
		}
		return stopTree(ctx, tx, stack, run, lifecycle.Stop{Reason: lifecycle.StoppedByPerson, By: actor.Name, Force: force})
	}
	return s.changeRun(ctx, actor, runID, c)
}

// checkMayOutlive is for the destroy of an expired stack, which is not started again once it is cancelled.
// Where a maximum lifetime holds, only someone who could also reject that destroy may cancel it.
func checkMayOutlive(ctx context.Context, tx *stacktx.Tx, run *lifecycle.Run) error {
	if run.IsPreview() || tx.Actor.MayIn(access.Approve, run.WorkspaceID) == nil {
		return nil
	}
	root, err := tx.Run(ctx, run.TenantID, run.TreeID())
	if err != nil {
		return err
	}
	stack, err := tx.Stack(ctx, root.TenantID, root.StackID)
	if err != nil {
		return err
	}
	if root.Action != lifecycle.Destroy || !stack.Expiry.HasPassed(time.Now()) {
		return nil
	}
	longest, err := maxLifetime(ctx, tx, stack)
	if err != nil {
		return err
	}
	if longest == 0 {
		return nil
	}
	return fault.New(fault.Forbidden, "The stack has expired and has a maximum lifetime, so only an approver or an admin "+
		"may cancel its destroy. Within that maximum, you can extend the stack instead.")
}

// CancelRestored cancels a run that was open in a restored backup, unless it has ended.
func (s *Service) CancelRestored(ctx context.Context, actor access.Actor, runID string) error {
	cancel := func(tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
		return stopTree(ctx, tx, stack, run, lifecycle.ForRestore)
	}
	_, err := s.changeRun(ctx, actor, runID, runChange{permission: access.Manage, auditedAs: "run.cancel", locks: withTree, change: cancel})
	return err
}

// stopTree stops a run, and in the same transaction all that must stop with it. The caller has locked the workspace's trees.
func stopTree(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run, stop lifecycle.Stop) error {
	if err := tx.Stop(ctx, stack, run, stop); err != nil {
		return err
	}
	if !run.InTree() {
		return nil
	}
	return coordinator.Round(ctx, tx, run.TreeID())
}
