package claims

import (
	"context"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// Renew makes a stack's claims again from its state, under today's rules.
func Renew(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack) error {
	last, err := tx.LastApply(ctx, stack)
	if err != nil {
		return err
	}
	if last.Variables == nil && last.Claims == nil { // an adopted state that was never applied claims nothing yet
		return nil
	}
	snapshot, err := tx.CurrentState(ctx, stack)
	if err != nil {
		return err
	}
	version, err := tx.Version(ctx, stack, "")
	if err != nil {
		return err
	}
	secrets, err := tx.InheritedSecrets(ctx, stack)
	if err != nil {
		return err
	}
	secrets.Read(snapshot)
	run, err := tx.CurrentRun(ctx, stack)
	if err != nil {
		return err
	}
	if err := lockScope(ctx, tx, stack); err != nil {
		return err
	}
	before, err := Of(ctx, tx.Reader, stack)
	if err != nil {
		return err
	}
	renewed := claimsOf(snapshot, version.Schema.Identities, last.Effects, secrets.Mask())
	return replace(ctx, tx, stack, renewed.Renewing(before, !run.IsDone()))
}
