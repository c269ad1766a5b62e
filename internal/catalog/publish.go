package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"

	"github.com/stackyard/stackyard/api"
	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/git"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
	"github.com/stackyard/stackyard/internal/tree"
)

// A Publication asks for a new version.
type Publication struct {
	Item     string
	Version  string
	Subdir   string
	Engine   engine.Name // may be empty
	Manifest string      // for a module that someone else owns; it replaces any in the archive

	// The files come from a tar.gz or zip, from git, or from a registry.
	Archive io.Reader

	Git       *git.Remote // whose URL may be in Terraform's syntax for a source
	Ref       string
	TagPrefix string

	Registry        string // a module's address
	RegistryVersion string // or a constraint

	files          tree.Tree
	gitURL, commit string
	leftOut        api.LeftOut
	notes          []string
	isDiscovered   bool // and so it leaves the item's origin as it is, which may be newer by now

	beforeGrowing func(size int64) error // waits for room in memory; may be nil
}

func (p *Publication) check() error {
	var faults fault.Fields
	faults.CheckName("item", p.Item)
	faults.CheckName("version", p.Version)
	faults.CheckLabel("subdir", p.Subdir, 1000)
	faults.CheckLabel("git.tag_prefix", p.TagPrefix, 1000)
	faults.CheckLabel("registry.address", p.Registry, 1000)
	if p.Git != nil {
		faults.CheckLabel("git.url", p.Git.URL, 2000)
	}
	ways := 0
	for _, isGiven := range []bool{p.Archive != nil, p.Git != nil, p.Registry != ""} {
		if isGiven {
			ways++
		}
	}
	if ways != 1 {
		return fault.New(fault.Invalid, "Give an archive, a repository or a registry address, and only one of them.")
	}
	return faults.Err()
}

// Publish checks a module and records it, for a worker to prepare. A module with a fault in its own
// files leaves no trace. The same content again changes nothing; a version that failed is replaced.
// A new item from the publisher of some workspaces is limited to those.
func (s *Service) Publish(ctx context.Context, actor access.Actor, p Publication) (*Version, error) {
	reach, err := actor.Reach(access.Publish)
	if err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	memory := budget.Files.For(actor.TenantID)
	defer memory.Release()
	p.beforeGrowing = memory.Growing(ctx)
	var from *origin
	if p.Archive == nil {
		from, err = s.fetch(ctx, actor, reach, &p)
		if err != nil {
			return nil, err
		}
	}
	root, schema, err := p.Inspect()
	if err != nil {
		return nil, err
	}
	if err := s.checkComponents(ctx, actor, p.Item, schema); err != nil {
		return nil, err
	}
	if err := s.checkDependencies(ctx, actor.TenantID, schema); err != nil {
		return nil, err
	}
	row := db.CreateVersionParams{
		TenantID: actor.TenantID, ID: store.NewID("ver"), Item: p.Item, Name: p.Version,
		Engine: string(p.Engine), Subdir: root.Dir, Digest: root.Files.Digest(),
		Title: schema.Title, Category: schema.Category, Readme: root.Readme(),
		GitUrl: p.gitURL, GitCommit: p.commit, Warnings: p.Warnings(),
	}
	if row.Schema, err = json.Marshal(schema); err != nil {
		return nil, fmt.Errorf("encode the schema: %w", err)
	}
	root.Detach()
	root.AddProviders()
	root.AddInitValues(schema)
	files, err := s.Seal(actor, row.ID, root.Files)
	if err != nil {
		return nil, err
	}
	clear(root.Files) // so that they are not in memory beside the driver's copies of what is sealed
	var recorded db.Version
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) (err error) {
		if recorded, err = record(ctx, tx, actor, reach, row, files); err != nil || from == nil || p.isDiscovered {
			return err
		}
		return tx.SetItemOrigin(ctx, s.keys.SealJSON(originAt(actor.TenantID, p.Item), from), actor.TenantID, p.Item)
	})
	if err != nil {
		return nil, err
	}
	return toVersion(recorded)
}

// Inspect reads the archive and the module's schema, and settles the engine if the files call for one. It needs no server.
func (p *Publication) Inspect() (module.Root, *module.Schema, error) {
	root, err := p.read()
	if err != nil {
		return root, nil, err
	}
	if p.Engine == "" && root.HasTofuFiles() {
		p.Engine = engine.Tofu
	}
	isTofu := p.Engine == engine.Tofu
	schema, err := root.Read(isTofu)
	if err != nil {
		return root, nil, err
	}
	furnished := module.Root{Files: maps.Clone(root.Files), Dir: root.Dir}
	furnished.AddProviders()
	faults := append(schema.FixSources(root, isTofu), furnished.CheckOrderable(isTofu)...)
	return root, schema, faults.Err()
}

func (p *Publication) unpack(from io.Reader) error {
	archive, err := io.ReadAll(from)
	if err != nil {
		return fmt.Errorf("receive the archive: %w", err)
	}
	p.files, err = tree.FromUpload(archive, p.beforeGrowing)
	return err
}

func (p *Publication) read() (module.Root, error) {
	root := module.Root{Dir: path.Clean(p.Subdir)}
	if !fs.ValidPath(root.Dir) {
		return root, fault.New(fault.Invalid, "The subdir must be a folder within the archive, such as modules/database.")
	}
	if p.Archive != nil {
		if err := p.unpack(p.Archive); err != nil {
			return root, err
		}
	}
	root.Files = p.files
	p.files = nil
	root.Files.Drop(module.IsLeftover)
	p.dropStates(root)
	if inner, wrapped := root.Files.Unwrap(); wrapped && !root.Exists() {
		root.Files = inner
	}
	if err := p.dropIgnored(root); err != nil {
		return root, err
	}
	if !root.Exists() {
		return root, fault.New(fault.Invalid, "There are no .tf files in the folder %q. If the module is elsewhere, say where with subdir.", root.Dir)
	}
	if p.Manifest != "" {
		root.Files[path.Join(root.Dir, module.ManifestName)] = tree.File{Mode: tree.Regular, Data: []byte(p.Manifest)}
	}
	return root, root.Files.CheckLinks()
}

func record(ctx context.Context, tx *store.Tx, actor access.Actor, reach access.Reach, v db.CreateVersionParams, files SealedFiles) (db.Version, error) {
	item, err := tx.LockItem(ctx, v.TenantID, v.Item, reach)
	if err == nil {
		err = checkPublisher(item, reach)
	}
	if err != nil {
		return db.Version{}, err
	}
	switch old, err := tx.FindVersion(ctx, v.TenantID, v.Item, v.Name); {
	case store.IsMissing(err):
	case err != nil:
		return old, err
	case old.Status == Failed:
		if err := tx.DeleteVersion(ctx, v.TenantID, old.ID); err != nil {
			return old, err
		}
	case old.Digest == v.Digest && old.Subdir == v.Subdir && (v.Engine == "" || v.Engine == old.Engine):
		return old, nil
	default:
		return old, fault.New(fault.VersionExists,
			"Version %s of %q exists with other content or settings, and versions never change. Publish this as a new version.", v.Name, v.Item)
	}
	row, err := tx.CreateVersion(ctx, v)
	if err != nil {
		return row, err
	}
	if err := tx.SaveVersionFiles(ctx, v.TenantID, v.ID, files.sealed, files.size); err != nil {
		return row, err
	}
	if err := event.Append(ctx, tx, actor, versionEvent(v.Item, v.Name, Preparing)); err != nil {
		return row, err
	}
	if err := tenant.Audit(ctx, tx.Queries, actor, "version.publish", v.Item, tenant.Details{"version": v.Name, "digest": v.Digest, "commit": v.GitCommit}); err != nil {
		return row, err
	}
	return row, enqueue(ctx, tx, v.TenantID, v.ID)
}

func versionEvent[T Status | Availability](item, version string, status T) event.Event {
	return event.Event{Type: "version." + string(status), Data: map[string]string{"item": item, "version": version}}
}
