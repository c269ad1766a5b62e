package runner

import (
	"context"
	"fmt"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/record"
)

// Report stores what a run's engine has said. Sending the same again does no harm.
func (s *Service) Report(ctx context.Context, lease Lease, t *Task, lines []record.Line, steps []engine.Step) error {
	return s.fenced(ctx, lease, func(tx *stacktx.Tx) error {
		if len(steps) > 0 {
			if err := tx.AppendSteps(ctx, t.Run, steps); err != nil {
				return err
			}
		}
		if len(lines) == 0 {
			return nil
		}
		areNew, err := tx.AppendLog(ctx, t.Run.ID, lines)
		if err != nil {
			return err
		}
		if !areNew || t.Run.Place == lifecycle.Root {
			return nil
		}
		return copyToRoot(ctx, tx, t.Run, lines)
	})
}

// copyToRoot adds a component's lines to the log of the run that people follow.
func copyToRoot(ctx context.Context, tx *stacktx.Tx, run *lifecycle.Run, lines []record.Line) error {
	if err := tx.Queries.LockName(ctx, run.TenantID, "log/"+run.RootID); err != nil {
		return fmt.Errorf("lock the root's log: %w", err)
	}
	last, err := tx.Queries.LastLogLine(ctx, run.TenantID, run.RootID)
	if err != nil {
		return fmt.Errorf("read the root's log: %w", err)
	}
	copies := make([]record.Line, len(lines))
	for i, line := range lines {
		copies[i] = line.From(run)
		copies[i].Number = last + 1 + int32(i)
	}
	_, err = tx.AppendLog(ctx, run.RootID, copies)
	return err
}

// SaveDebugLog stores what a run's engine has logged under this lease, which the worker has masked.
func (s *Service) SaveDebugLog(ctx context.Context, lease Lease, t *Task, text string) error {
	return s.fenced(ctx, lease, func(tx *stacktx.Tx) error { return tx.SaveDebugLog(ctx, t.Run, lease.Fence, text) })
}
