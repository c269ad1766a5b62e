package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/tree"
)

// prepare runs a version's one init. An error makes River deliver the job again.
func (w *Worker) prepare(halt context.Context, job store.PrepareJob) error {
	actor := access.Service(job.TenantID)
	var version *catalog.Version
	err := callDB(halt, func(ctx context.Context) (err error) {
		version, err = w.Catalog.Take(ctx, actor, job.VersionID, w.self)
		return err
	})
	if version == nil { // it needs no preparing any more, or could not be taken
		return err
	}
	var module engine.Module
	prepareErr := err // such as that the pool no longer works for the tenant
	if prepareErr == nil {
		module, prepareErr = w.prepareModule(halt, actor, version)
	}
	wasHalted := prepareErr != nil && halt.Err() != nil
	if wasHalted || errors.Is(prepareErr, errUnread) {
		return prepareErr
	}
	return callDB(halt, func(ctx context.Context) error {
		if prepareErr != nil {
			return w.Catalog.Fail(ctx, actor, *version, allProblems(prepareErr))
		}
		return w.Catalog.Freeze(ctx, actor, *version, module)
	})
}

var errUnread = errors.New("the version's files could not be read")

func (w *Worker) prepareModule(ctx context.Context, actor access.Actor, version *catalog.Version) (module engine.Module, err error) {
	err = callDB(ctx, func(ctx context.Context) (err error) {
		module, err = w.Catalog.Module(ctx, actor, version)
		return err
	})
	if store.IsOutage(err) {
		return module, errors.Join(errUnread, err)
	}
	if err != nil {
		return module, err
	}
	if module.Engine == "" {
		module.Engine = w.host.Default()
	}
	module.Files, err = w.initWithBestEngine(ctx, version, module)
	return module, err
}

// wrongEngine has the engines' words for a version constraint that they do not meet. OpenTofu changes its own in 1.12.
var wrongEngine = regexp.MustCompile(` Core version|Incompatible module`)

// initWithBestEngine goes on to a lower version of the engine if a child module, which only init finds, refuses a higher.
func (w *Worker) initWithBestEngine(ctx context.Context, version *catalog.Version, module engine.Module) (files tree.Tree, err error) {
	binaries, err := w.host.Binaries(module.Engine, version.Schema.RequiredVersions)
	if err != nil {
		return nil, err
	}
	for _, binary := range binaries {
		module.Binary = binary
		files, err = w.initModule(ctx, version.ID, module)
		if err == nil || !wrongEngine.MatchString(allProblems(err)) {
			break
		}
	}
	return files, err
}

func (w *Worker) initModule(ctx context.Context, versionID string, module engine.Module) (files tree.Tree, err error) {
	folder, err := w.host.Open(versionID+"-"+rand.Text(), json.RawMessage("{}")) // a version may be prepared twice at once
	if err != nil {
		return nil, err
	}
	defer func() {
		if err := folder.Remove(); err != nil {
			w.Log.Warn("folder not removed", "version", versionID, "error", err)
		}
	}()
	deadline := time.Now().Add(w.config.PlanTimeout + w.config.Engine.StopGrace)
	if err := folder.Renew(deadline, deadline); err != nil {
		return nil, err
	}
	err = withTimeLimit(ctx, w.config.PlanTimeout, func(ctx context.Context) (err error) {
		files, err = folder.Prepare(ctx, module)
		return err
	})
	return files, err
}

func allProblems(err error) string {
	if limit, overdue := errors.AsType[timeLimit](err); overdue {
		return "Preparing was stopped: " + limit.Error() + "."
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok && len(failure.Problems) > 0 {
		text := strings.Join(failure.Problems, " | ")
		if strings.Contains(text, "Unreadable module directory") {
			text += " | For a module that uses ../, publish a folder that holds it all, and name the root module's with subdir."
		}
		return text
	}
	return err.Error()
}
