package catalog

import (
	"cmp"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/git"
	"github.com/stackyard/stackyard/internal/module"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tree"
)

// An origin is how an item was last published from git or a registry, and so how its later versions are.
type origin struct {
	Remote    git.Remote  `json:"remote"`
	TagPrefix string      `json:"tag_prefix,omitempty"`
	Registry  string      `json:"registry,omitempty"` // in the place of the two above
	Subdir    string      `json:"subdir"`
	Engine    engine.Name `json:"engine"`
	Manifest  string      `json:"manifest"`
}

// originOf returns the item's origin, which is empty if it has none, provided that the actor may publish to the item.
func (s *Service) originOf(ctx context.Context, actor access.Actor, reach access.Reach, name string) (origin, error) {
	item, err := s.db.GetItem(ctx, actor.TenantID, name)
	if store.IsMissing(err) {
		return origin{}, nil
	}
	if err != nil {
		return origin{}, err
	}
	if err := checkPublisher(item, reach); err != nil {
		return origin{}, err
	}
	return s.openOrigin(item)
}

func (s *Service) openOrigin(item db.Item) (origin, error) {
	if item.Origin == nil {
		return origin{}, nil
	}
	return seal.OpenJSON[origin](s.keys, originAt(item.TenantID, item.Name), item.Origin)
}

func originAt(tenantID, item string) seal.Place { return seal.At("items.origin", tenantID, item) }

// A fetcher reads one publication's files from where they are kept.
type fetcher struct {
	*Publication

	client   *source.Client
	tenantID string
}

// fetch reads a publication's files from git or a registry, and returns the item's new origin. That is nil for an archive's URL.
func (s *Service) fetch(ctx context.Context, actor access.Actor, reach access.Reach, p *Publication) (*origin, error) {
	last, err := s.originOf(ctx, actor, reach, p.Item)
	if err != nil {
		return nil, err
	}
	client, err := s.sources.Client(ctx, actor.TenantID)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, endTransit := context.WithCancel(ctx)
	defer endTransit()
	f := fetcher{Publication: p, client: client, tenantID: actor.TenantID}
	if p.Registry != "" {
		from := &origin{Registry: p.Registry, Subdir: p.Subdir, Engine: p.Engine, Manifest: p.Manifest}
		return from, f.fromRegistry(ctx)
	}
	address, err := source.ParseAddress(p.Git.URL)
	if err != nil {
		return nil, err
	}
	if address.IsArchive {
		return nil, f.fromArchive(ctx, address)
	}
	return f.fromGit(ctx, address, last)
}

// versionTag parts a tag such as modules/app/v2.3.0 into its prefix and its version.
var versionTag = regexp.MustCompile(`^(|.*?[/@_-])v?(\d+\.\d+\.\d+(?:[-+][^/]+)?)$`)

// fromGit takes the item's credentials and tag prefix if the publication brings none, and has the same URL.
func (f fetcher) fromGit(ctx context.Context, address source.Address, last origin) (from *origin, err error) {
	if address.Ref != "" && f.Ref != "" && address.Ref != f.Ref {
		return nil, fault.New(fault.Invalid, "The URL names the ref %.80q, and the request names %.80q. Give one.", address.Ref, f.Ref)
	}
	from = &origin{Remote: git.Remote{URL: address.URL, Credentials: f.Git.Credentials}, TagPrefix: f.TagPrefix, Engine: f.Engine, Manifest: f.Manifest}
	if address.URL != last.Remote.URL {
		last = origin{}
	}
	from.Remote.Credentials = cmp.Or(from.Remote.Credentials, last.Remote.Credentials)
	repository := f.client.Repository(from.Remote)
	ref := cmp.Or(f.Ref, address.Ref)
	if f.TagPrefix != "" && !strings.HasPrefix(strings.TrimPrefix(ref, "refs/tags/"), f.TagPrefix) {
		ref, err = findTag(ctx, repository, f.TagPrefix, ref, f.Version)
		if err != nil {
			return nil, err
		}
	}
	if parts := versionTag.FindStringSubmatch(strings.TrimPrefix(ref, "refs/tags/")); parts != nil {
		from.TagPrefix = parts[1]
	} else {
		from.TagPrefix = cmp.Or(from.TagPrefix, last.TagPrefix)
	}
	if err := f.fromRepository(ctx, repository, ref); err != nil {
		return nil, err
	}
	f.Subdir = joinSubdirs(address.Subdir, f.Subdir)
	tagged := module.Root{Files: f.files, Dir: strings.TrimRight(from.TagPrefix, "/@_-")}
	if f.Subdir == "" && tagged.Exists() {
		f.Subdir = tagged.Dir
	}
	from.Subdir = f.Subdir
	return from, nil
}

// joinSubdirs takes a folder that is named twice for one.
func joinSubdirs(ofAddress, given string) string {
	if path.Clean(ofAddress) == path.Clean(given) {
		return given
	}
	return path.Join(ofAddress, given)
}

// findTag returns the tag under a prefix that the ref names, or without one the version. Any other ref stays as it is.
func findTag(ctx context.Context, repository git.Repository, prefix, ref, version string) (string, error) {
	wanted := versionTag.FindStringSubmatch(cmp.Or(ref, version))
	if ref != "" && wanted == nil {
		return ref, nil
	}
	tags, err := repository.Tags(ctx)
	if err != nil {
		return "", err
	}
	for _, tag := range tags {
		if wanted != nil && versionOfTag(tag, prefix) == wanted[2] {
			return "refs/tags/" + tag, nil
		}
	}
	return "", fault.New(fault.Invalid, "The repository has no tag for version %.80q under the prefix %.80q.", cmp.Or(ref, version), prefix)
}

// versionOfTag returns "" for a tag that is no version under the prefix. That may be given with or without its last / or its v.
func versionOfTag(tag, prefix string) string {
	parts := versionTag.FindStringSubmatch(tag)
	if parts == nil || !slices.Contains([]string{parts[1], parts[1] + "v", strings.TrimRight(parts[1], "/@_-")}, prefix) {
		return ""
	}
	return parts[2]
}

func (f fetcher) fromRepository(ctx context.Context, repository git.Repository, ref string) (err error) {
	f.gitURL = repository.URL
	f.files, f.commit, err = repository.Fetch(ctx, ref, git.Room{
		Pack:  func(pack io.Reader) io.Reader { return budget.Meter(ctx, f.tenantID, pack, tree.MaxPacked) },
		Files: f.beforeGrowing,
	})
	return err
}

func (f fetcher) fromArchive(ctx context.Context, address source.Address) error {
	archive, err := f.client.Download(ctx, address.URL)
	if err != nil {
		return err
	}
	defer archive.Close()
	f.Subdir = joinSubdirs(address.Subdir, f.Subdir)
	return f.unpack(budget.Meter(ctx, f.tenantID, archive, tree.MaxPacked))
}

func (f fetcher) fromRegistry(ctx context.Context) error {
	m, err := parseRegistryModule(f.Registry, f.Engine)
	if err != nil {
		return err
	}
	versions, err := f.client.Versions(ctx, m)
	if err != nil {
		return err
	}
	version, err := chooseVersion(versions, f.RegistryVersion, f.Version)
	if err != nil {
		return err
	}
	f.notes = append(f.notes, describeChoice(version, f.Version)...)
	address, err := f.client.Locate(ctx, m, version)
	if err != nil {
		return err
	}
	if address.IsArchive {
		return f.fromArchive(ctx, address)
	}
	f.Subdir = joinSubdirs(address.Subdir, f.Subdir)
	return f.fromRepository(ctx, f.client.Repository(git.Remote{URL: address.URL}), address.Ref)
}
