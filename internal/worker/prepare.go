package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/pool"
	"github.com/stackyard/stackyard/internal/store"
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
	p := preparation{Worker: w, actor: actor, version: version}
	prepareErr := err // such as that the pool no longer works for the tenant
	if prepareErr == nil {
		if err := p.leaveToBetterPeer(halt); err != nil {
			return err
		}
		prepareErr = p.withBestEngine(halt)
	}
	wasHalted := prepareErr != nil && halt.Err() != nil
	if wasHalted || errors.Is(prepareErr, errUnread) {
		return prepareErr
	}
	return callDB(halt, func(ctx context.Context) error {
		if prepareErr != nil {
			return w.Catalog.Fail(ctx, actor, *version, allProblems(prepareErr)+p.advice())
		}
		return w.Catalog.Freeze(ctx, actor, *version, p.module, p.sealed)
	})
}

// A preparation is a worker's work on one version.
type preparation struct {
	*Worker

	actor   access.Actor
	version *catalog.Version

	placeholders string // the file with values that only init and validate get

	// The result.
	module engine.Module // with its configuration alone
	sealed catalog.SealedFiles
}

func (p *preparation) engine() engine.Name { return cmp.Or(p.version.Engine, p.host.Default()) }

// leaveToBetterPeer returns nil if this worker has the version's engine, and also if no other has: the publisher is then told.
func (p *preparation) leaveToBetterPeer(halt context.Context) error {
	needs := engine.NeedsOf(p.engine(), p.version.Schema.RequiredVersions)
	if needs.AreMetBy(p.self.Engines) {
		return nil
	}
	return p.leaveToPeer(halt, func(peer pool.Peer) bool { return needs.AreMetBy(peer.Engines) })
}

// wrongEngine has the engines' words for a version constraint that they do not meet. OpenTofu changes its own in 1.12.
var wrongEngine = regexp.MustCompile(` Core version|Incompatible module`)

// withBestEngine goes on to a lower version of the engine if a child module, which only init finds, refuses a higher.
func (p *preparation) withBestEngine(ctx context.Context) error {
	binaries, err := p.host.Binaries(p.engine(), p.version.Schema.RequiredVersions)
	for _, binary := range binaries {
		err = p.inNewFolder(ctx, binary)
		if err == nil || !wrongEngine.MatchString(allProblems(err)) {
			break
		}
	}
	return err
}

func (p *preparation) inNewFolder(ctx context.Context, binary engine.Binary) error {
	folder, err := p.host.Open(p.version.ID+"-"+rand.Text(), json.RawMessage("{}")) // a version may be prepared twice at once
	if err != nil {
		return err
	}
	defer func() {
		if err := folder.Remove(); err != nil {
			p.Log.Warn("folder not removed", "version", p.version.ID, "error", err)
		}
	}()
	folder.FetchBy(p.routeOf(p.actor.TenantID))
	deadline := time.Now().Add(p.config.PlanTimeout + p.config.Engine.StopGrace)
	if err := folder.Renew(deadline, deadline); err != nil {
		return err
	}
	return withTimeLimit(ctx, p.config.PlanTimeout, func(ctx context.Context) error {
		if err := p.unpack(ctx, folder, binary); err != nil {
			return err
		}
		if err := folder.Init(ctx); err != nil {
			return err
		}
		if err := p.pack(ctx, folder); err != nil { // before any provider's code has run
			return err
		}
		return folder.Validate(ctx)
	})
}

func (p *preparation) advice() string {
	if p.placeholders == "" {
		return ""
	}
	return " | The variables of a provider's for_each were empty for this check. If that is the cause, give each a default, in the module or the manifest."
}

var errUnread = errors.New("the version's files could not be read")

func (p *preparation) unpack(ctx context.Context, folder *engine.Folder, binary engine.Binary) (err error) {
	memory := budget.Files.For(p.actor.TenantID)
	defer memory.Release()
	p.module, err = p.Catalog.Module(ctx, p.actor, p.version, memory)
	if store.IsOutage(err) {
		return errors.Join(errUnread, err)
	}
	if err != nil {
		return err
	}
	p.module.Engine = binary.Name
	p.module.Binary = binary
	p.placeholders = module.Root{Files: p.module.Files, Dir: p.module.Subdir}.AddPlaceholders(&p.version.Schema, binary.Name == engine.Tofu)
	err = folder.Unpack(p.module)
	p.module.Files = nil
	return err
}

func (p *preparation) pack(ctx context.Context, folder *engine.Folder) error {
	memory := budget.Files.For(p.actor.TenantID)
	defer memory.Release()
	if err := memory.Need(ctx, 2*folder.Size()); err != nil {
		return err
	}
	files, err := folder.Pack()
	if err != nil {
		return err
	}
	delete(files, p.placeholders)
	p.module.Files = module.Configuration(files)
	p.sealed, err = p.Catalog.Seal(p.actor, p.version.ID, files)
	return err
}

// needsVariable has the engines' words for a variable that init must know.
var needsVariable = regexp.MustCompile(`No value for required variable|Failed to request input|Unable to compute static value`)

func allProblems(err error) string {
	if limit, overdue := errors.AsType[timeLimit](err); overdue {
		return "Preparing was stopped: " + limit.Error() + "."
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok && len(failure.Problems) > 0 && failure.Exceeded == "" {
		text := strings.Join(failure.Problems, " | ")
		if strings.Contains(text, "Unreadable module directory") {
			text += " | For a module that uses ../, publish a folder that holds it all, and name the root module's with subdir."
		}
		if needsVariable.MatchString(text) {
			text += " | A variable that a module's source reads needs a default, or a constant value in the manifest."
		}
		return text
	}
	return err.Error()
}
