package sweep

import (
	"context"
	"errors"
	"time"

	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/internal/start"
)

// expireIfDue warns of a stack's expiry, or destroys the stack, or notes why it cannot yet.
func expireIfDue(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	now := time.Now()
	if !stack.Expiry.IsDue(now) {
		return tx.SaveStack(ctx, stack) // which clears a time that the stack should not have
	}
	if !stack.Expiry.HasPassed(now) {
		stack.Expiry.Warned(now)
		return saveAndTell(ctx, tx, stack, event.StackExpiring, "The stack will be destroyed at "+expiryText(stack)+", unless it is extended.")
	}
	if stack.Status == lifecycle.StackInterrupted {
		return hold(ctx, tx, stack, "Its last apply was cut short, so it gets no run until a person asks for one.")
	}
	draft, err := start.Draft(ctx, tx, stack, start.Request{Action: lifecycle.Destroy, Trigger: lifecycle.ByExpiry})
	if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
		return hold(ctx, tx, stack, fault.Sentence(refusal.Message))
	}
	if err != nil {
		return err
	}
	if err := saveAndTell(ctx, tx, stack, event.StackExpired, "The stack has expired, and is being destroyed."); err != nil {
		return err
	}
	if _, err := start.Run(ctx, tx, stack, draft); err != nil {
		return err
	}
	stack.Expiry.Started() // only now, since the end of a run that the destroy supersedes makes the expiry due
	return tx.SaveStack(ctx, stack)
}

func hold(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, why string) error {
	if isNew := stack.Expiry.Hold(why); !isNew {
		return tx.SaveStack(ctx, stack)
	}
	return saveAndTell(ctx, tx, stack, event.StackExpiryHeld, "The stack has expired, and is not being destroyed yet. "+why)
}

func saveAndTell(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, eventType, message string) error {
	if err := tx.SaveStack(ctx, stack); err != nil {
		return err
	}
	return tx.Emit(ctx, eventType, stack, "", map[string]string{"expires_at": expiryText(stack), "owner": stack.Owner, "message": message})
}

func expiryText(stack *lifecycle.Stack) string { return stack.Expiry.At.UTC().Format(time.RFC3339) }
