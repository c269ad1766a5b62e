package stack

import (
	"context"
	"iter"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/record"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Progress is the next part of a run's log, with the run as it was just before.
type Progress struct {
	Run   Run
	Lines []record.Line
	More  bool // more lines can be had at once
}

// Log yields a run's log after the numbered line. To follow is to go on until the run is done,
// and to yield at least every second or so, if only with no lines.
func (s *Service) Log(ctx context.Context, actor access.Actor, runID string, after int32, follow bool) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		changed := s.db.Store.Watch(ctx, runID)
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
func (s *Service) LogText(ctx context.Context, actor access.Actor, runID string, after int32) (text []byte, err error) {
	for progress, err := range s.Log(ctx, actor, runID, after, false) {
		if err != nil {
			return nil, err
		}
		for _, line := range progress.Lines {
			text = append(text, line.Text...)
			text = append(text, '\n')
		}
	}
	return text, nil
}

// progress reads the run before the log: a worker stores its last lines before it ends the run, so none is missed.
func (s *Service) progress(ctx context.Context, actor access.Actor, runID string, after int32) (p Progress, err error) {
	run, err := s.db.VisibleRun(ctx, actor, runID)
	if err != nil {
		return Progress{}, err
	}
	p.Run, err = s.explainRun(ctx, run)
	if err != nil {
		return Progress{}, err
	}
	p.Lines, p.More, err = s.db.LogLines(ctx, run, after)
	if err != nil {
		return Progress{}, err
	}
	// Only when an apply is over is it known which of the values that it made are secret.
	knowsMore := run.IsDone() || run.Coordinates
	if !knowsMore || len(p.Lines) == 0 {
		return p, nil
	}
	secrets, err := s.db.Secrets(ctx, run)
	if err != nil {
		return Progress{}, err
	}
	mask := seal.NewMaskSparing(secrets.Clear, secrets.Found)
	for i, line := range p.Lines {
		p.Lines[i] = line.Masked(mask)
	}
	return p, nil
}

// DebugLog returns the engine's debug log of a run that asked for one. Each component's run has its own.
func (s *Service) DebugLog(ctx context.Context, actor access.Actor, runID string) ([]byte, error) {
	run, err := s.db.VisibleRun(ctx, actor, runID)
	if err != nil {
		return nil, err
	}
	if err := actor.MayIn(access.Administer, run.WorkspaceID); err != nil {
		return nil, err
	}
	text, err := s.db.DebugLog(ctx, run)
	if err != nil {
		return nil, err
	}
	switch {
	case !run.Options.Debug:
		return nil, fault.New(fault.NotFound, "Run %s was not started with debug, so it has no debug log.", run.ID)
	case run.Coordinates:
		return nil, fault.New(fault.NotFound, "Run %s has no engine of its own. Ask for the debug log of a component's run, which its plan lists.", run.ID)
	case text == nil:
		return nil, fault.New(fault.NotFound, "Run %s has no debug log. One is stored when a worker is done with the run, and kept for three days.", run.ID)
	}
	secrets, err := s.db.Secrets(ctx, run)
	if err != nil {
		return nil, err
	}
	if err := tenant.Audit(ctx, s.db.Queries, actor, "run.read_debug_log", run.StackID, tenant.Details{"run_id": run.ID}); err != nil {
		return nil, err
	}
	return []byte(secrets.Mask().Apply(string(text))), nil // a later lease may have learnt of more secrets
}
