package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/store/db"
)

// explainRun shows a run, and for a queued one says why it has not started.
func (s *Service) explainRun(ctx context.Context, run *lifecycle.Run) (Run, error) {
	shown, err := showRun(ctx, s.db.Reader, run)
	if err != nil {
		return Run{}, err
	}
	if run.Status != lifecycle.Queued {
		return shown, nil
	}
	facts, err := s.db.Queries.ExplainWait(ctx, run.StackID, run.Version, run.TenantID, run.WorkspaceID)
	if err != nil {
		return Run{}, fmt.Errorf("explain the wait: %w", err)
	}
	shown.WaitingReason = waitingReason(run, facts)
	return shown, nil
}

func waitingReason(run *lifecycle.Run, w db.ExplainWaitRow) string {
	hasWorker := func(status pool.Status) bool { return slices.Contains(w.WorkerStatuses, string(status)) }
	switch {
	case w.LeasedRun == run.ID:
		return "A worker has just taken it."
	case w.LeasedRun != "":
		return fmt.Sprintf("A worker is still at run %s of the same stack.", w.LeasedRun)
	case w.Paused && !run.OnlyReads():
		return "The service has been restored from a backup, and applies nothing until its operator resumes it."
	case w.Frozen && !run.OnlyReads() && run.Options.PassFreeze == "":
		return fmt.Sprintf("The workspace %q is frozen.", w.Workspace)
	case !w.Admitted:
		return fmt.Sprintf("The operator keeps the pool %q for other tenants: give the workspace another.", w.Pool)
	case w.WorkspaceFull:
		return fmt.Sprintf("The workspace %q is at its limit of concurrent runs, %d.", w.Workspace, w.WorkspaceLimit)
	case w.TenantFull:
		return fmt.Sprintf("The tenant is at its limit of concurrent runs, %d.", w.TenantLimit)
	case len(w.Engines) > 0 && !engine.Needs(w.Needs).AreMetBy(w.Engines):
		return fmt.Sprintf("It waits for a worker with %s. Those of the pool %q have only %s.",
			engine.Needs(w.Needs).InWords(), w.Pool, strings.Join(w.Engines, ", "))
	case hasWorker(pool.Ready):
		return fmt.Sprintf("It is in line for a worker of the pool %q.", w.Pool)
	case hasWorker(pool.LowDisk):
		return fmt.Sprintf("The workers of the pool %q are low on disk space.", w.Pool)
	default:
		return fmt.Sprintf("No worker serves the pool %q: start one with `stackyard worker --pool %s`.", w.Pool, w.Pool)
	}
}
