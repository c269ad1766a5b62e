// Package start checks what is asked of a stack, drafts the run for it, and queues that. People and sweeps need it alike.
package start

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Requested checks a request against a locked stack, and starts its run.
func Requested(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, r Request) (*lifecycle.Run, error) {
	draft, err := Draft(ctx, tx, stack, r)
	if err != nil {
		return nil, err
	}
	return Run(ctx, tx, stack, draft)
}

// Run makes and saves a stack's next run, which sets it going. The stack may be new.
func Run(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, draft lifecycle.RunDraft) (*lifecycle.Run, error) {
	id := store.NewID("run")
	if draft.Action != lifecycle.Create && !draft.IsSecondary() {
		if err := MakeWay(ctx, tx, stack, id); err != nil {
			return nil, err
		}
	}
	draft.RequestedBy = tx.Actor.Name
	draft.RequestedFor = cmp.Or(draft.RequestedFor, tx.Actor.OnBehalfOf)
	draft.PreapprovedBy = tx.Actor.ApprovedBy
	run := lifecycle.NewRun(stack, id, draft, time.Now())
	if err := tx.Save(ctx, stack, run); err != nil {
		return nil, err
	}
	if run.IsScheduledCheck() {
		return run, nil
	}
	return run, audit(ctx, tx, stack, run)
}

// MakeWay ends the runs of a stack that give way to its next current one.
func MakeWay(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, nextID string) error {
	open, err := tx.OpenRuns(ctx, stack)
	if err != nil {
		return err
	}
	for _, run := range open {
		isLeased, err := tx.IsLeased(ctx, run)
		if err != nil {
			return err
		}
		if err := lifecycle.GiveWay(stack, run, nextID, isLeased, time.Now()); err != nil {
			return err
		}
		if err := tx.Save(ctx, stack, run); err != nil {
			return err
		}
	}
	return nil
}

func audit(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) error {
	action := "stack." + string(run.Action.Shown())
	if run.IsPreview() {
		action = "stack.preview"
	}
	details := tenant.Details{"item": stack.Item, "version": run.Version, "external_ref": stack.ExternalRef, "preapproved_by": run.PreapprovedBy}
	details["operation"] = run.Options.Operation
	details["pass_freeze"] = run.Options.PassFreeze
	details["batch_id"] = run.BatchID
	if moved := run.Options.Relocation; moved != nil {
		action = "stack.move"
		details["to"] = moved.To
	}
	var changed []string
	for _, change := range run.Options.Asked.Changes {
		changed = append(changed, change.Name)
	}
	details["inputs"] = fault.Sentence(strings.Join(changed, ","))
	counts := map[string]int{"imports": len(run.Options.Imports), "targets": len(run.Options.Targets), "forget": len(run.Options.Forget), "move": len(run.Options.Move)}
	for name, count := range counts { // an address may have a secret as its key
		if count > 0 {
			details[name] = strconv.Itoa(count)
		}
	}
	if run.Options.Debug {
		details["debug"] = "true"
	}
	for name, id := range run.Options.Dependencies.StackIDs() {
		details["dependency."+name] = id
	}
	return tx.Audit(ctx, action, run, details)
}
