package start

import (
	"context"

	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/stack/dependency"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
)

// chooseDependencies gives the draft the outputs that it reads, as they are now.
func (d *drafter) chooseDependencies(ctx context.Context) error {
	guard := NewAddressGuard(d.workspace, d.version)
	has := d.stack.Dependencies
	if !d.request.Action.Traits().Converges {
		renewed, _, err := dependency.Renew(ctx, d.tx.Reader, d.stack, has)
		d.draft.Options.Dependencies = guard.KeepAddresses(renewed, has)
		return err
	}

	chosen, faults, err := dependency.NewChooser(d.tx.Reader, d.tx.Actor, d.workspace).Choose(ctx, &d.version.Schema, d.request.Dependencies, has)
	if err != nil {
		return err
	}
	var vouchedFor map[string]string
	if MayChooseAddresses(d.tx.Actor, d.stack.WorkspaceID) {
		vouchedFor = d.request.Dependencies
	}
	if faults == nil {
		faults = guard.CheckDependencies(chosen, trustedOutputs(has, d.current), vouchedFor)
	}
	if faults != nil {
		return faults.Err()
	}
	d.draft.Options.Dependencies = chosen
	if len(d.request.Dependencies) == 0 {
		return nil
	}
	if err := dependency.CheckNoCycle(ctx, d.tx, d.stack, chosen); err != nil {
		return err
	}
	return dependency.Hold(ctx, d.tx, d.stack, chosen)
}

// NewerDependencies returns the outputs that a run would read if it were asked for now, or nil if those are the ones that it has.
func NewerDependencies(ctx context.Context, tx *stacktx.Tx, stack *lifecycle.Stack, run *lifecycle.Run) (module.Upstreams, error) {
	if !run.FollowsDependencies() {
		return nil, nil
	}
	has := run.Options.Dependencies
	renewed, changed, err := dependency.Renew(ctx, tx.Reader, stack.In(run.WorkspaceID), has)
	if err != nil {
		return nil, err
	}
	if changed == nil {
		return nil, nil
	}
	version, err := tx.RunVersion(ctx, stack, run)
	if err != nil {
		return nil, err
	}
	w, err := tx.WorkspaceSettings(ctx, stack.In(run.WorkspaceID))
	if err != nil {
		return nil, err
	}
	renewed = NewAddressGuard(w, version).KeepAddresses(renewed, has)
	if renewed.Equal(has) {
		return nil, nil
	}
	return renewed, nil
}
