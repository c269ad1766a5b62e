package worker

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/plan"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/state"
)

func (a *attempt) updateMask() {
	a.secrets.GiveTransient(a.journal.hiddenTokens()...)
	a.mask = a.secrets.Mask()
	a.journal.use(a.mask)
}

// hideStateSecrets masks what a state marks as sensitive, but not within the state's own addresses.
// A state is whole if the apply that wrote it has succeeded.
func (a *attempt) hideStateSecrets(snapshot *state.Snapshot, isWhole bool) {
	attributes := a.secrets.Read(snapshot)
	if !isWhole {
		a.secrets.ReadPartial(snapshot)
	}
	if len(attributes) > 0 {
		found := seal.NewMask(a.secrets.Found...)
		addresses := snapshot.AddressParts()
		a.secrets.Spare(slices.DeleteFunc(addresses, func(part string) bool { return !found.Hides(part) }))
	}
	a.updateMask()
}

// hidePlanSecrets masks what a plan marks as sensitive, but not within the text that it shows by its own right.
func (a *attempt) hidePlanSecrets(made *engine.Plan) {
	a.secrets.Find(plan.Secrets(made.Plan))
	if len(a.secrets.Transient) > 0 {
		changes, _ := json.Marshal([]any{made.ResourceChanges, made.ResourceDrift, made.OutputChanges}) // they came from JSON
		a.secrets.KeepThoseIn(changes)
	}
	if len(a.secrets.Found) > 0 {
		found := seal.NewMask(a.secrets.Found...)
		texts := plan.ClearTexts(made.Plan, found, a.moduleConfig().Written(), a.secrets.Clear)
		a.secrets.Clear = nil // what this plan no longer shows need not be handed on
		a.secrets.Spare(texts)
		a.secrets.Read(a.task.State)
	}
	a.updateMask()
}

// keepStoredSecrets records the transient secrets that an apply has put into its state, so that outputs with them are kept secret.
func (a *attempt) keepStoredSecrets(final *state.Snapshot) error {
	if hasKept := a.secrets.KeepThoseIn(final.File()); !hasKept {
		return nil
	}
	return a.retryOnOutage(func(ctx context.Context) error { return a.Runner.SaveSecrets(ctx, a.lease, a.secrets) })
}
