package stack

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Line is a line of a run's log, with secrets masked.
type Line struct {
	Number int32        `json:"number"` // from 1, without gaps
	Time   time.Time    `json:"time"`
	Level  string       `json:"level"`
	Text   string       `json:"text"`
	Step   *engine.Step `json:"step,omitempty"`
}

// Masked returns the line with the mask's secrets hidden.
func (l Line) Masked(mask seal.Mask) Line {
	if l.Text = mask.Apply(l.Text); l.Step != nil {
		step := *l.Step
		step.Address, step.ID = mask.Address(step.Address), mask.Apply(step.ID)
		l.Step = &step
	}
	return l
}

// Report stores what a run's engine has said. Sending the same again does no harm.
// Steps are stored apart from the lines, which a worker may cut.
func (s *Service) Report(ctx context.Context, lease Lease, t *Task, lines []Line, steps []engine.Step) error {
	return s.fenced(ctx, lease, func(tx *store.Tx) error {
		if len(steps) > 0 {
			sealed := s.keys.SealJSON(seal.At("steps.batch", lease.TenantID, lease.RunID), steps)
			if err := tx.AppendSteps(ctx, lease.TenantID, lease.RunID, sealed); err != nil {
				return fmt.Errorf("store steps: %w", err)
			}
		}
		if len(lines) == 0 {
			return nil
		}
		if added, err := s.appendLog(ctx, tx, lease.TenantID, lease.RunID, lines); err != nil || !added || !t.IsCoordinated() {
			return err
		}
		return s.copyToRoot(ctx, tx, t.run, lines)
	})
}

func (s *Service) appendLog(ctx context.Context, tx *store.Tx, tenantID, runID string, lines []Line) (added bool, err error) {
	last := lines[len(lines)-1].Number
	rows, err := tx.AppendLog(ctx, tenantID, runID, last, s.keys.SealJSON(linesAt(tenantID, runID, last), lines))
	if err != nil {
		return false, fmt.Errorf("store the log: %w", err)
	}
	return rows > 0, tx.Announce(ctx, runID)
}

// copyToRoot adds a component's lines to the log of the run that people follow, each under the component's address.
func (s *Service) copyToRoot(ctx context.Context, tx *store.Tx, run db.Run, lines []Line) error {
	if err := tx.LockName(ctx, run.TenantID, "log/"+run.RootID); err != nil {
		return err
	}
	last, err := tx.LastLogLine(ctx, run.TenantID, run.RootID)
	if err != nil {
		return err
	}
	copies := slices.Clone(lines)
	for i := range copies {
		line := &copies[i]
		if line.Number = last + 1 + int32(i); run.Path != "" {
			line.Text = run.Path + ": " + line.Text
		}
		if line.Step != nil {
			line.Step = new(*line.Step)
			line.Step.Address = within(run.Path, line.Step.Address)
		}
	}
	_, err = s.appendLog(ctx, tx, run.TenantID, run.RootID, copies)
	return err
}

// Progress is the next part of a run's log, with the run as it was just before.
type Progress struct {
	Run   Run
	Lines []Line
	More  bool // more lines can be had at once
}

// Log yields a run's log after the numbered line. To follow is to go on until the run is done,
// and to yield at least every second or so, if only with no lines.
func (s *Service) Log(ctx context.Context, actor tenant.Actor, runID string, after int32, follow bool) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		changed := s.db.Watch(ctx, runID)
		for {
			p, err := s.progress(ctx, actor, runID, after)
			if !yield(p, err) || err != nil {
				return
			}
			if len(p.Lines) > 0 {
				after = p.Lines[len(p.Lines)-1].Number
			}
			if p.More {
				continue
			}
			if !follow || p.Run.Done() {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-changed:
			case <-time.After(time.Second):
			}
		}
	}
}

// LogText returns a run's log so far, after the numbered line.
func (s *Service) LogText(ctx context.Context, actor tenant.Actor, runID string, after int32) (text []byte, err error) {
	for progress, err := range s.Log(ctx, actor, runID, after, false) {
		if err != nil {
			return nil, err
		}
		for _, line := range progress.Lines {
			text = append(append(text, line.Text...), '\n')
		}
	}
	return text, nil
}

// progress reads the run before the log: a worker stores its last lines before it ends the run, so none is missed.
func (s *Service) progress(ctx context.Context, actor tenant.Actor, runID string, after int32) (p Progress, err error) {
	const batches = 32
	if p.Run, err = s.GetRun(ctx, actor, runID); err != nil {
		return p, err
	}
	rows, err := s.db.ListLogs(ctx, actor.TenantID, runID, after, batches)
	if err != nil {
		return p, fmt.Errorf("read the log: %w", err)
	}
	p.More = len(rows) == batches
	// Only when the apply is over is it known which of the values that it made are secret.
	var secrets Secrets
	if (p.Run.Done() || p.Run.Coordinates) && len(rows) > 0 {
		if secrets, err = s.secretsOf(ctx, s.db.Queries, actor.TenantID, runID); err != nil {
			return p, err
		}
	}
	mask := seal.NewMaskSparing(secrets.Clear, secrets.Found)
	for _, row := range rows {
		lines, err := seal.OpenJSON[[]Line](s.keys, linesAt(actor.TenantID, runID, row.LastLine), row.Lines)
		if err != nil {
			return p, err
		}
		for _, line := range lines {
			if line.Number > after {
				p.Lines = append(p.Lines, line.Masked(mask))
			}
		}
	}
	return p, nil
}

func linesAt(tenantID, runID string, last int32) seal.Place {
	return seal.At("logs.lines", tenantID, runID, strconv.Itoa(int(last)))
}
