package stacktx

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
)

func linesAt(tenantID, runID string, last int32) seal.Place {
	return seal.At("logs.lines", tenantID, runID, strconv.Itoa(int(last)))
}

// AppendLog stores numbered lines, and reports whether they were new.
func (tx *Tx) AppendLog(ctx context.Context, runID string, lines []record.Line) (added bool, err error) {
	tenantID := tx.Actor.TenantID
	last := lines[len(lines)-1].Number
	rows, err := tx.Queries.AppendLog(ctx, tenantID, runID, last, tx.keys.SealJSON(linesAt(tenantID, runID, last), lines))
	if err != nil {
		return false, fmt.Errorf("store the log: %w", err)
	}
	return rows > 0, tx.Store.Announce(ctx, runID)
}

// LogLines returns a run's lines after the numbered one, as they are stored, and reports whether more can be had at once.
func (r Reader) LogLines(ctx context.Context, run *lifecycle.Run, after int32) (lines []record.Line, more bool, err error) {
	const batches = 32
	rows, err := r.Queries.ListLogs(ctx, run.TenantID, run.ID, after, batches)
	if err != nil {
		return nil, false, fmt.Errorf("read the log: %w", err)
	}
	for _, row := range rows {
		batch, err := seal.OpenJSON[[]record.Line](r.keys, linesAt(run.TenantID, run.ID, row.LastLine), row.Lines)
		if err != nil {
			return nil, false, err
		}
		lines = append(lines, slices.DeleteFunc(batch, func(line record.Line) bool { return line.Number <= after })...)
	}
	return lines, len(rows) == batches, nil
}

// AppendSteps stores what an engine has said of its resources, apart from the lines, which a worker may cut.
func (tx *Tx) AppendSteps(ctx context.Context, run *lifecycle.Run, steps []engine.Step) error {
	sealed := tx.keys.SealJSON(runAt("steps.batch", run), steps)
	if err := tx.Queries.AppendSteps(ctx, run.TenantID, run.ID, sealed); err != nil {
		return fmt.Errorf("store steps: %w", err)
	}
	return nil
}

// Steps returns all that AppendSteps has stored for a run.
func (r Reader) Steps(ctx context.Context, run *lifecycle.Run) (steps []engine.Step, err error) {
	batches, err := r.Queries.ListSteps(ctx, run.TenantID, run.ID)
	if err != nil {
		return nil, fmt.Errorf("read the run's steps: %w", err)
	}
	for _, sealed := range batches {
		batch, err := seal.OpenJSON[[]engine.Step](r.keys, runAt("steps.batch", run), sealed)
		if err != nil {
			return nil, err
		}
		steps = append(steps, batch...)
	}
	return steps, nil
}

func debugAt(run *lifecycle.Run, fence int32) seal.Place {
	return seal.At("debug_logs.text", run.TenantID, run.ID, strconv.Itoa(int(fence)))
}

// SaveDebugLog stores what the engine has logged under one lease.
func (tx *Tx) SaveDebugLog(ctx context.Context, run *lifecycle.Run, fence int32, text string) error {
	if err := tx.Queries.SaveDebugLog(ctx, run.TenantID, run.ID, fence, tx.keys.Seal(debugAt(run, fence), []byte(text))); err != nil {
		return fmt.Errorf("store the debug log: %w", err)
	}
	return nil
}

// DebugLog returns all that SaveDebugLog has stored for a run.
func (r Reader) DebugLog(ctx context.Context, run *lifecycle.Run) (text []byte, err error) {
	rows, err := r.Queries.ListDebugLogs(ctx, run.TenantID, run.ID)
	if err != nil {
		return nil, fmt.Errorf("read the debug log: %w", err)
	}
	for _, row := range rows {
		part, err := r.keys.Open(debugAt(run, row.Fence), row.Text)
		if err != nil {
			return nil, err
		}
		text = append(text, part...)
	}
	return text, nil
}
