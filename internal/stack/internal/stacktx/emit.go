package stacktx

import (
	"context"
	"maps"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/tenant"
)

var statusEvents = map[lifecycle.RunStatus]string{
	lifecycle.Queued:           event.RunQueued,
	lifecycle.Planning:         event.RunPlanning,
	lifecycle.AwaitingApproval: event.RunAwaitingApproval,
	lifecycle.Applying:         event.RunApplying,
	lifecycle.Waiting:          event.RunWaiting,
	lifecycle.Succeeded:        event.RunSucceeded,
	lifecycle.Failed:           event.RunFailed,
	lifecycle.Rejected:         event.RunRejected,
	lifecycle.Cancelled:        event.RunCancelled,
	lifecycle.Superseded:       event.RunSuperseded,
	lifecycle.Interrupted:      event.RunInterrupted,
}

func (tx *Tx) emitEvents(ctx context.Context, c change) error {
	if eventType := driftEvent(c.driftWas, c.stack.Drift.Status); eventType != "" {
		if err := tx.Emit(ctx, eventType, c.stack, c.run.ID, map[string]string{"message": c.run.Message}); err != nil {
			return err
		}
	}
	if decisions := c.run.Decisions; len(decisions) > len(c.was.Decisions) && c.run.Status != lifecycle.Rejected {
		data := runData(c.run)
		data["comment"] = decisions[len(decisions)-1].Comment
		if err := tx.Emit(ctx, event.RunApproved, c.stack, c.run.ID, data); err != nil {
			return err
		}
	}
	switch {
	case c.hasMoved():
		return tx.Emit(ctx, statusEvents[c.run.Status.Shown()], c.stack, c.run.ID, runData(c.run))
	case c.isAskedToStop():
		return tx.Emit(ctx, event.RunCancelRequested, c.stack, c.run.ID, runData(c.run))
	default:
		return nil
	}
}

// driftEvent returns the event for a stack that has drifted, or is rid of that; otherwise "".
func driftEvent(was, is lifecycle.DriftStatus) string {
	switch {
	case is == lifecycle.Drifted && was != lifecycle.Drifted:
		return event.StackDrifted
	case is == lifecycle.Clean && was == lifecycle.Drifted:
		return event.StackClean
	default:
		return ""
	}
}

func runData(run *lifecycle.Run) map[string]string {
	data := map[string]string{"action": string(run.Action.Shown()), "message": run.Message}
	if run.Options.Operation != "" {
		data["operation"] = run.Options.Operation
	}
	if run.HasPlan() {
		data["plan_digest"] = run.Plan.Digest
	}
	if run.IsPreview() {
		data["preview"] = "true"
	}
	if run.BatchID != "" {
		data["batch_id"] = run.BatchID
	}
	if run.RootID != "" {
		data["root_run_id"] = run.RootID
	}
	if run.Trigger == lifecycle.BySchedule {
		data["scheduled"] = "true"
	}
	return data
}

// Emit appends an event about a stack, and perhaps one of its runs. It adds to the data what each such event has.
func (tx *Tx) Emit(ctx context.Context, eventType string, stack *lifecycle.Stack, runID string, data map[string]string) error {
	w, err := tx.Workspace(ctx, stack.WorkspaceID)
	if err != nil {
		return err
	}
	all := map[string]string{
		"workspace":    w.Name,
		"item":         stack.Item,
		"stack_name":   stack.Name,
		"stack_status": string(stack.Status),
		"external_ref": stack.ExternalRef,
		"owner":        stack.Owner,
	}
	if stack.ParentID != "" {
		all["parent_id"] = stack.ParentID
	}
	maps.Copy(all, data)
	return event.Append(ctx, tx.Store, tx.Actor, event.Event{Type: eventType, StackID: stack.ID, RunID: runID, Data: all})
}

// Audit files an action on a run under the run's stack, so that one filter gives the stack's whole history.
func (tx *Tx) Audit(ctx context.Context, action string, run *lifecycle.Run, details tenant.Details) error {
	details["run_id"] = run.ID
	return tenant.Audit(ctx, tx.Queries, tx.Actor, action, run.StackID, details)
}
