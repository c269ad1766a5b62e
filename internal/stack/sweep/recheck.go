package sweep

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
	"github.com/stackyard/stackyard/internal/stack/outdated"
)

// recheck follows a change of something that a stack relies on: it marks the stack as outdated,
// has a plan made again that waits with older values, and tries again an expiry that dependents have held.
func recheck(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	if err := tx.Queries.TakeRechecks(ctx, stack.TenantID, stack.ID); err != nil { // first, so that a later change asks anew
		return fmt.Errorf("take the stack's rechecks: %w", err)
	}
	changed, err := outdated.Find(ctx, tx.Reader, stack)
	if err != nil {
		return err
	}
	isNews := stack.MarkOutdated(changed)
	stack.Expiry.Retry(time.Now())
	if err := tx.SaveStack(ctx, stack); err != nil {
		return err
	}
	if isNews {
		list := strings.Join(changed, ", ")
		message := "The stack is outdated, because these have changed since its last apply: " + list + ". An update takes the new values."
		if err := tx.Emit(ctx, event.StackOutdated, stack, "", map[string]string{"changed": list, "message": message}); err != nil {
			return err
		}
	}
	return planAgainIfOld(ctx, tx, stack)
}

// planAgainIfOld leaves alone a run that does not await approval, since a worker looks at that before it plans or applies.
func planAgainIfOld(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	run, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	if run.Status != lifecycle.AwaitingApproval {
		return nil
	}
	newer, err := start.NewerDependencies(ctx, tx, stack, run)
	if err != nil {
		return err
	}
	if newer == nil {
		return nil
	}
	if err := lifecycle.PlanAgainWith(stack, run, newer, time.Now()); err != nil {
		return err
	}
	if err := tx.DeletePlan(ctx, run); err != nil {
		return err
	}
	return tx.Save(ctx, stack, run)
}
