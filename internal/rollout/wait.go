package rollout

import (
	"context"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store/db"
)

// enterStage notes the workspace that the next batch is in, and reports whether the rollout must wait before it.
func (t turn) enterStage(ctx context.Context, stage int32) (hasToWait bool, err error) {
	r := t.Rollout
	shown, err := t.describe(ctx, t.tx.Queries, r)
	if err != nil {
		return false, err
	}
	hasToWait = stage > r.Stage && r.Wait != "" && shown.Outcomes["succeeded"]+shown.Outcomes["failed"] > 0
	r.Stage = stage
	r.Announced = false
	r.ResumesAt = nil
	r.Message = "Upgrading."
	switch {
	case !hasToWait:
	case r.Wait == Manual:
		return true, move(ctx, t.tx, t.actor, r, Stopped, "Paused before the workspace "+r.Workspaces[stage]+". Start the rollout again to continue.")
	default:
		var wait time.Duration
		new(fault.Fields).ReadDuration("wait", r.Wait, &wait) // it was checked with the request
		r.ResumesAt = new(time.Now().Add(wait))
		r.Message = waitingMessage(r)
	}
	return hasToWait, save(ctx, t.tx, r)
}

func waitingMessage(r db.Rollout) string {
	return "Waiting until " + r.ResumesAt.UTC().Format(time.RFC3339) + " to continue in " + r.Workspaces[r.Stage] + "."
}

// announceWait emits one event for a batch, once all of its runs that have not ended await approval.
func (t turn) announceWait(ctx context.Context) error {
	if t.Announced {
		return nil
	}
	counts, err := t.tx.CountBatch(ctx, t.TenantID, t.ID)
	if err != nil {
		return fmt.Errorf("count the rollout's runs: %w", err)
	}
	waiting, isAtWork := stack.Tally(counts)
	if waiting == 0 || isAtWork {
		return nil
	}
	r := t.Rollout
	r.Announced = true
	r.Message = fmt.Sprintf("Plans that await approval: %d.", waiting)
	if err := save(ctx, t.tx, r); err != nil {
		return err
	}
	return announce(ctx, t.tx, t.actor, r, event.RolloutAwaitingApproval)
}
