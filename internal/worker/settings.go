package worker

import (
	"context"
	"slices"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/workspace"
)

// settings returns what the next engine command gets. Variables stay as they were for the plan.
// Credentials, which are the environment and ephemeral variables, are the workspace's current ones.
func (a *attempt) settings() (engine.Settings, error) {
	var (
		variables seal.Values
		shared    workspace.Settings
	)
	err := a.persist(func(ctx context.Context) (err error) {
		variables, shared, err = a.Stacks.Settings(ctx, a.task)
		return err
	})
	if err != nil {
		return engine.Settings{}, err
	}
	lasting, ephemeral := a.task.Version.Schema.Split(variables)
	if a.variables == nil {
		a.variables = lasting
	}
	a.secrets.Give(lasting, ephemeral, shared.Variables, shared.Env)
	a.hide()
	return engine.Settings{Variables: a.variables.Plain(), Ephemeral: ephemeral.Plain(), Env: shared.Environment(), Emit: a.journal.add}, nil
}

// hide brings the mask up to date, with any secrets that a plan or state has shown.
func (a *attempt) hide(found ...string) {
	a.secrets.Found = slices.Compact(slices.Sorted(slices.Values(append(a.secrets.Found, found...))))
	a.mask = a.secrets.Mask()
	a.journal.use(a.mask)
}
