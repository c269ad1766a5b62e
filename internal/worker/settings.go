package worker

import (
	"context"
	"strings"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/stack/runner"
)

// settings returns what the next engine command gets. Variables stay as they were for the plan.
// Credentials, which are the environment and ephemeral variables, are the workspace's current ones.
func (a *attempt) settings() (engine.Settings, error) {
	var current runner.Settings
	err := a.retryOnOutage(func(ctx context.Context) (err error) {
		current, err = a.Runner.Settings(ctx, a.task)
		return err
	})
	if err != nil {
		return engine.Settings{}, err
	}
	lasting, ephemeral := a.task.Version.Schema.Split(current.Variables)
	if a.variables == nil {
		a.variables = lasting
		a.noteRestored(current.Restored)
	}
	a.env = current.Shared.Env
	a.secrets.Give(lasting, ephemeral, current.Shared.Variables, current.Shared.Env)
	a.updateMask()
	return engine.Settings{Variables: a.variables.Plain(), Ephemeral: ephemeral.Plain(), Env: current.Shared.Environment(), Emit: a.journal.add}, nil
}

func (a *attempt) noteRestored(names []string) {
	if len(names) == 0 {
		return
	}
	text := "The workspace no longer has " + strings.Join(names, ", ") + ", so this destroy uses the values of the last apply."
	a.journal.add(engine.Message{Level: "warn", Text: text})
	a.warnings = append(a.warnings, text)
}
