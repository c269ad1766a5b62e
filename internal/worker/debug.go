package worker

import (
	"context"
	"errors"

	"github.com/stackyard/stackyard/internal/stack/runner"
)

// saveDebugLog comes last, when most is known about the run's secrets. It may be called again.
func (a *attempt) saveDebugLog() {
	if !a.task.Run.Options.Debug || a.hasSavedDebugLog {
		return
	}
	a.hasSavedDebugLog = true
	text, err := a.folder.DebugLog()
	if err != nil {
		a.log.Warn("debug log not read", "error", err)
		return
	}
	a.updateMask()
	text = a.mask.Apply(text)
	err = a.retryOnOutage(func(ctx context.Context) error { return a.Runner.SaveDebugLog(ctx, a.lease, a.task, text) })
	if err != nil && !errors.Is(err, runner.ErrLeaseGone) {
		a.log.Warn("debug log not stored", "error", err)
	}
}
