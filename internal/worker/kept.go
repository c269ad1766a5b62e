package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/runner"
	"github.com/stackyard/stackyard/internal/tree"
)

// keepFiles stores the files that runs have made in the module's folder, after an apply. The state is stored by then,
// so a file that cannot be read is a warning.
func (a *attempt) keepFiles(applyErr error) error {
	if failure, isFromEngine := errors.AsType[*engine.Error](applyErr); isFromEngine && failure.Exceeded != "" {
		return nil // its files may be what has passed the limit, and would stop every later run too
	}
	memory := budget.Files.For(a.lease.TenantID)
	defer memory.Release()
	var files tree.Tree
	if a.task.Run.Action != lifecycle.Destroy || applyErr != nil {
		made, err := readMade(a.halt, a.folder, memory)
		if err != nil {
			a.journal.add(engine.Message{Level: "warn", Text: "The files that this run has made in the module's folder are not kept: " + err.Error()})
			return nil
		}
		if made == nil {
			return nil
		}
		a.warnOfTooLarge(made.tooLarge)
		files = made.files
	}
	if len(files) == 0 && a.task.Run.Action == lifecycle.Create {
		return nil
	}
	return a.retryUntilLeaseLost(func(ctx context.Context) error { return a.Runner.KeepFiles(ctx, a.lease, files) })
}

func (a *attempt) warnOfTooLarge(names []string) {
	const maxNames = 20
	if len(names) == 0 {
		return
	}
	text := fmt.Sprintf("A stack keeps %d MB and %d of the files that its runs make, so later runs will not have: %s",
		a.host.MaxKeptBytes()>>20, engine.MaxKeptFiles, strings.Join(names[:min(len(names), maxNames)], ", "))
	a.journal.add(engine.Message{Level: "warn", Text: text})
}

type madeFiles struct {
	files    tree.Tree
	tooLarge []string
}

// readMade returns nil if the folder cannot tell which files were made.
func readMade(ctx context.Context, folder *engine.Folder, memory *budget.Hold) (*madeFiles, error) {
	made, err := folder.FindMade()
	if err != nil {
		return nil, err
	}
	if made == nil {
		return nil, nil
	}
	_ = memory.Need(context.WithoutCancel(ctx), 2*made.Size) // it fails only when its context ends
	files, err := made.Read()
	return &madeFiles{files: files, tooLarge: made.TooLarge}, err
}

// salvageFiles makes one try to store what a dead worker's run has made. Its state comes first, and does not wait for this.
func (w *Worker) salvageFiles(ctx context.Context, folder *engine.Folder, lease runner.Lease) {
	memory := budget.Files.For(lease.TenantID)
	defer memory.Release()
	made, err := readMade(ctx, folder, memory)
	if err == nil && made != nil && len(made.files) > 0 {
		err = callDB(ctx, func(ctx context.Context) error { return w.Runner.KeepFiles(ctx, lease, made.files) })
	}
	if err != nil && !errors.Is(err, runner.ErrLeaseGone) {
		w.Log.Warn("files of an earlier run are not kept", "run", lease.RunID, "error", err)
	}
}
