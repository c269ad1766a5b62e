// Package catalog holds the items that can be ordered, and their immutable versions.
package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Status says whether a version can be ordered.
type Status = db.VersionStatus

// The statuses.
const (
	Preparing = db.VersionStatusPreparing
	Ready     = db.VersionStatusReady
	Failed    = db.VersionStatusFailed
)

// An Item is a catalog entry.
type Item struct {
	Name            string
	Title, Category string // of the latest version
	Latest          string // the version that an order gets by default; empty while none is offered
	Lifetimes       tenant.Lifetimes
	CreatedAt       time.Time

	HasOrigin        bool // it can be searched for new versions
	DiscoverInterval time.Duration
	DiscoverError    string

	Opening string // of its README; set in lists alone

	// Not set in lists.
	Readme     string
	Versions   []*Version // newest first
	Workspaces []string   // if it is limited to some, those that the actor can view
}

// A Version is a frozen module.
type Version struct {
	ID                string
	Item              string
	Name              string
	Status            Status
	Error             string
	Availability      Availability
	Notice            string // why it is deprecated or retired
	Readme            string
	Engine            engine.Name // empty while preparing, if the publisher chose none
	Subdir            string
	GitURL, GitCommit string // empty for an archive
	Digest            string
	Schema            module.Schema
	Lifetimes         tenant.Lifetimes // the item's
	Unmarked          []string         // outputs that hold secrets and do not say so; the schema has them as sensitive
	Warnings          []string         // of its publishing
	AddressInputs     []string         // those that decide where a provider connects to, once it is ready
	CreatedAt         time.Time
}

// EngineWorkspace returns the workspace that the engine is to use for a stack with this terraform.workspace.
// A module that never asks for the name is left in "default", where people expect to find its state.
func (v *Version) EngineWorkspace(name string) string {
	if v.Schema.UsesWorkspaceName {
		return name
	}
	return ""
}

// A Service manages the catalog.
type Service struct {
	Reader

	db      *store.Store
	keys    *seal.Keys
	sources *source.Service
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys, sources *source.Service) *Service {
	return &Service{Reader: Reader{db.Queries}, db: db, keys: keys, sources: sources}
}

// A Reader finds versions.
type Reader struct{ q *db.Queries }

// In returns a Reader that works within a transaction.
func (*Service) In(tx *store.Tx) Reader { return Reader{tx.Queries} }

// List returns the items that offer a version, by name. Each word of search must be in an item's name, title, category or README.
func (s *Service) List(ctx context.Context, actor access.Actor, search, category string, page store.Page) (store.List[Item], error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return store.List[Item]{}, err
	}
	words := strings.Fields(search)
	rows, err := s.db.ListItems(ctx, db.ListItemsParams{
		TenantID: actor.TenantID, WorkspaceIds: reach, Category: category, Words: words[:min(len(words), 10)], After: page.Cursor, MaxRows: page.Rows(),
	})
	if err != nil {
		return store.List[Item]{}, fmt.Errorf("list items: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListItemsRow) string { return row.Item.Name }, func(row db.ListItemsRow) (Item, error) {
		item := toItem(row.Item)
		item.Title, item.Category, item.Opening = row.Title, row.Category, row.Opening
		return item, nil
	})
}

// Categories returns those of the items that List would.
func (s *Service) Categories(ctx context.Context, actor access.Actor) ([]string, error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return nil, err
	}
	return s.db.ListCategories(ctx, actor.TenantID, reach)
}

// Item returns an item with its versions.
func (s *Service) Item(ctx context.Context, actor access.Actor, name string) (Item, error) {
	found, err := s.findItem(ctx, actor, name)
	if err != nil {
		return Item{}, err
	}
	item := toItem(found)
	workspaces, err := s.db.NameWorkspaces(ctx, actor.TenantID, found.WorkspaceIds)
	if err != nil {
		return item, fmt.Errorf("name the item's workspaces: %w", err)
	}
	for _, w := range workspaces {
		if actor.MayIn(access.View, w.ID) == nil {
			item.Workspaces = append(item.Workspaces, w.Name)
		}
	}
	rows, err := s.db.ListVersions(ctx, actor.TenantID, name)
	if err != nil {
		return item, fmt.Errorf("list versions: %w", err)
	}
	for _, row := range rows {
		version, err := toVersion(row)
		if err != nil {
			return item, err
		}
		if item.Versions = append(item.Versions, version); row.Name == item.Latest {
			item.Title, item.Category, item.Readme = row.Title, row.Category, row.Readme
		}
	}
	return item, nil
}

// findItem takes an item that is offered in no workspace that the actor can view for one that does not exist.
func (r Reader) findItem(ctx context.Context, actor access.Actor, name string) (db.Item, error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return db.Item{}, err
	}
	row, err := r.q.GetItem(ctx, actor.TenantID, name)
	if store.IsMissing(err) || err == nil && !visibleWithin(row, reach) {
		return db.Item{}, fault.New(fault.NotFound, "There is no item named %.80q in the catalog. Check the name, or publish it.", name)
	}
	return row, err
}

// Version returns one version, whatever its status.
func (r Reader) Version(ctx context.Context, actor access.Actor, item, name string) (*Version, error) {
	found, err := r.findItem(ctx, actor, item)
	if err != nil {
		return nil, err
	}
	return r.findVersion(ctx, found, name)
}

func (r Reader) findVersion(ctx context.Context, item db.Item, name string) (*Version, error) {
	row, err := r.q.FindVersion(ctx, item.TenantID, item.Name, name)
	if store.IsMissing(err) {
		return nil, fault.New(fault.NotFound, "The item %q has no version %.80q. Get the item to see its versions.", item.Name, name)
	}
	if err != nil {
		return nil, fmt.Errorf("read version: %w", err)
	}
	version, err := toVersion(row)
	if err == nil {
		version.Lifetimes = toItem(item).Lifetimes
	}
	return version, err
}

// Orderable returns the named version, or the latest for "", and fails unless it is ready and offered in the workspace.
func (r Reader) Orderable(ctx context.Context, actor access.Actor, workspaceID, item, name string) (*Version, error) {
	found, err := r.findItem(ctx, actor, item)
	if err != nil {
		return nil, err
	}
	if !offeredIn(found, workspaceID) {
		return nil, fault.New(fault.Forbidden, "The item %q is not offered in this workspace. Get the item to see where it is.", item)
	}
	return r.offered(ctx, found, name)
}

// Offered is Orderable for no workspace in particular.
func (r Reader) Offered(ctx context.Context, actor access.Actor, item, name string) (*Version, error) {
	found, err := r.findItem(ctx, actor, item)
	if err != nil {
		return nil, err
	}
	return r.offered(ctx, found, name)
}

func (r Reader) offered(ctx context.Context, found db.Item, name string) (*Version, error) {
	item := found.Name
	if name = cmp.Or(name, found.LatestVersion); name == "" {
		return nil, fault.New(fault.VersionNotReady, "No version of %q is offered. Get the item to see whether its versions are preparing, failed or retired.", item)
	}
	version, err := r.findVersion(ctx, found, name)
	switch {
	case err != nil:
		return nil, err
	case version.Status == Preparing:
		return nil, fault.New(fault.VersionNotReady, "Version %s of %q is still being prepared. Try again shortly.", name, item)
	case version.Availability == Retired:
		return nil, fault.New(fault.VersionRetired, "%s", strings.TrimSpace(fmt.Sprintf("Version %s of %q is retired; choose another. %s", name, item, version.Notice)))
	case version.Status == Failed:
		return nil, fault.New(fault.VersionNotReady, "Version %s of %q could not be prepared: %s", name, item, version.Error)
	}
	return version, nil
}

func toItem(row db.Item) Item {
	return Item{
		Name: row.Name, Latest: row.LatestVersion, CreatedAt: row.CreatedAt,
		Lifetimes: tenant.Lifetimes{Default: row.DefaultLifetime, Max: row.MaxLifetime},
		HasOrigin: row.Origin != nil, DiscoverInterval: row.DiscoverInterval, DiscoverError: row.DiscoverError,
	}
}

func toVersion(row db.Version) (*Version, error) {
	v := &Version{
		ID: row.ID, Item: row.Item, Name: row.Name, Status: row.Status, Error: row.Error,
		Availability: row.Availability, Notice: row.Notice, Readme: row.Readme, GitURL: row.GitUrl, GitCommit: row.GitCommit,
		Engine: engine.Name(row.Engine), Subdir: row.Subdir, Digest: row.Digest, Unmarked: row.Unmarked,
		AddressInputs: row.AddressInputs, Warnings: row.Warnings, CreatedAt: row.CreatedAt,
	}
	if err := json.Unmarshal(row.Schema, &v.Schema); err != nil {
		return nil, fmt.Errorf("read the schema of %s %s: %w", row.Item, row.Name, err)
	}
	for i, out := range v.Schema.Outputs {
		v.Schema.Outputs[i].Sensitive = out.Sensitive || slices.Contains(row.Unmarked, out.Name)
	}
	return v, nil
}
