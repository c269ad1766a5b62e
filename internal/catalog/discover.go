package catalog

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	semver "github.com/hashicorp/go-version"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store/db"
)

// One search tries so many releases, and publishes so many.
const (
	maxTried     = 100
	maxPublished = 20
)

// A Discovery is what became of one tag, or one of a registry's versions.
type Discovery struct {
	Tag     string
	Version *Version // nil if it was refused
	Error   string

	isFaulty bool // the module is, so that another try would end the same
}

// A release is a version at an item's origin.
type release struct {
	tag     string
	version *semver.Version
}

func (r release) is(v db.Version) bool { return isSameVersion(v.Name, r.version.Original()) }

// Discover publishes the highest releases at an item's origin that it has no version for, or a failed one.
func (s *Service) Discover(ctx context.Context, actor access.Actor, item string) ([]Discovery, error) {
	return s.discover(ctx, actor, item, func(release, []db.Version) bool { return true })
}

func (s *Service) discover(ctx context.Context, actor access.Actor, item string, isWanted func(release, []db.Version) bool) ([]Discovery, error) {
	from, err := s.originToSearch(ctx, actor, item)
	if err != nil {
		return nil, err
	}
	releases, err := s.releasesAt(ctx, actor.TenantID, from)
	if err != nil {
		return nil, err
	}
	versions, err := s.db.ListVersions(ctx, actor.TenantID, item)
	if err != nil {
		return nil, fmt.Errorf("list versions: %w", err)
	}
	releases = slices.DeleteFunc(releases, func(r release) bool {
		isPublished := slices.ContainsFunc(versions, func(v db.Version) bool { return r.is(v) && v.Status != Failed })
		return isPublished || !isWanted(r, versions)
	})
	slices.SortFunc(releases, func(a, b release) int { return b.version.Compare(a.version) })
	return s.publishReleases(ctx, actor, item, from, releases[:min(len(releases), maxTried)])
}

func (s *Service) originToSearch(ctx context.Context, actor access.Actor, item string) (origin, error) {
	if _, err := s.findItem(ctx, actor, item); err != nil {
		return origin{}, err
	}
	reach, err := actor.Reach(access.Publish)
	if err != nil {
		return origin{}, err
	}
	from, err := s.originOf(ctx, actor, reach, item)
	if err != nil {
		return origin{}, err
	}
	if from.Remote.URL == "" && from.Registry == "" {
		return origin{}, fault.New(fault.Invalid, "The item %q has not been published from git or a registry, so there is nowhere to search.", item)
	}
	return from, nil
}

func (s *Service) releasesAt(ctx context.Context, tenantID string, from origin) ([]release, error) {
	client, err := s.sources.Client(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if from.Registry != "" {
		m, err := parseRegistryModule(from.Registry, from.Engine)
		if err != nil {
			return nil, err
		}
		versions, err := client.Versions(ctx, m)
		return releasesAmong(versions, ""), err
	}
	tags, err := client.Repository(from.Remote).Tags(ctx)
	// A folder that has tags of its own does not go by those of the whole repository.
	if ofFolder := releasesAmong(tags, path.Clean(from.Subdir)+"/"); from.TagPrefix == "" && ofFolder != nil {
		return ofFolder, err
	}
	return releasesAmong(tags, from.TagPrefix), err
}

func releasesAmong(tags []string, prefix string) (releases []release) {
	for _, tag := range tags {
		if version, err := semver.NewVersion(versionOfTag(tag, prefix)); err == nil {
			releases = append(releases, release{tag: tag, version: version})
		}
	}
	return releases
}

func (s *Service) publishReleases(ctx context.Context, actor access.Actor, item string, from origin, releases []release) (found []Discovery, err error) {
	published := 0
	for _, r := range releases {
		if published == maxPublished {
			break
		}
		d := Discovery{Tag: r.tag}
		d.Version, err = s.Publish(ctx, actor, from.publication(item, r))
		refusal, isRefused := errors.AsType[*fault.Error](err)
		switch {
		case isRefused:
			d.Error = refusal.Message
			d.isFaulty = refusal.Fields != nil
		case err != nil:
			return nil, err
		default:
			published++
		}
		found = append(found, d)
	}
	return found, nil
}

func (o origin) publication(item string, r release) Publication {
	p := Publication{Item: item, Version: r.version.Original(), Subdir: o.Subdir, Engine: o.Engine, Manifest: o.Manifest, isDiscovered: true}
	if o.Registry != "" {
		p.Registry = o.Registry
		p.RegistryVersion = r.tag
		return p
	}
	p.Git = &o.Remote
	p.Ref = "refs/tags/" + r.tag
	return p
}
