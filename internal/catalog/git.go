package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	semver "github.com/hashicorp/go-version"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/budget"
	"github.com/stackyard/stackyard/internal/engine"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/git"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tree"
)

// An origin is how an item was last published from git, and so how its later tags are.
type origin struct {
	Remote   git.Remote  `json:"remote"`
	Subdir   string      `json:"subdir"`
	Engine   engine.Name `json:"engine"`
	Manifest string      `json:"manifest"`
}

// originOf returns the item's origin, which is empty if it has none, provided that the actor may publish to the item.
func (s *Service) originOf(ctx context.Context, actor access.Actor, reach access.Reach, name string) (origin, error) {
	item, err := s.db.GetItem(ctx, actor.TenantID, name)
	if store.IsMissing(err) {
		return origin{}, nil
	}
	if err == nil {
		err = checkPublisher(item, reach)
	}
	if err != nil || item.Origin == nil {
		return origin{}, err
	}
	return seal.OpenJSON[origin](s.keys, originAt(actor.TenantID, name), item.Origin)
}

func originAt(tenantID, item string) seal.Place { return seal.At("items.origin", tenantID, item) }

// fetch reads a publication's files from git, with the item's credentials if it brings none and has the same URL.
func (s *Service) fetch(ctx context.Context, actor access.Actor, reach access.Reach, p *Publication) error {
	last, err := s.originOf(ctx, actor, reach, p.Item)
	if err != nil {
		return err
	}
	if p.Git.Credentials == (git.Credentials{}) && p.Git.URL == last.Remote.URL {
		p.Git = &last.Remote
	}
	ctx, endTransit := context.WithCancel(ctx)
	defer endTransit()
	p.files, p.commit, err = p.Git.Fetch(ctx, s.guard, p.Ref, git.Room{
		Pack:  func(pack io.Reader) io.Reader { return budget.Meter(ctx, actor.TenantID, pack, tree.MaxPacked) },
		Files: p.beforeGrowing,
	})
	return err
}

// A Discovery is what became of one tag.
type Discovery struct {
	Tag     string
	Version *Version // nil if it was refused
	Error   string
}

var semverTag = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+].+)?$`)

// Discover publishes the repository's semver tags that the item has no version for: at a call the highest 20 that it can, of up to 100.
func (s *Service) Discover(ctx context.Context, actor access.Actor, item string) (found []Discovery, err error) {
	if _, err := s.findItem(ctx, actor, item); err != nil {
		return nil, err
	}
	reach, err := actor.Reach(access.Publish)
	if err != nil {
		return nil, err
	}
	from, err := s.originOf(ctx, actor, reach, item)
	if err != nil {
		return nil, err
	}
	if from.Remote.URL == "" {
		return nil, fault.New(fault.Invalid, "The item %q has not been published from git, so it has no repository to search.", item)
	}
	tags, err := s.newTags(ctx, actor, item, from.Remote)
	if err != nil {
		return nil, err
	}
	for i, accepted := 0, 0; i < min(len(tags), 100) && accepted < 20; i++ {
		tag := tags[i]
		d := Discovery{Tag: tag}
		d.Version, err = s.Publish(ctx, actor, Publication{
			Item: item, Version: strings.TrimPrefix(tag, "v"), Git: &from.Remote, Ref: "refs/tags/" + tag,
			Subdir: from.Subdir, Engine: from.Engine, Manifest: from.Manifest,
		})
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			d.Error = refusal.Message
		} else if err != nil {
			return nil, err
		} else {
			accepted++
		}
		found = append(found, d)
	}
	return found, nil
}

func (s *Service) newTags(ctx context.Context, actor access.Actor, item string, remote git.Remote) ([]string, error) {
	tags, err := remote.Tags(ctx, s.guard)
	if err != nil {
		return nil, err
	}
	versions, err := s.db.ListVersions(ctx, actor.TenantID, item)
	if err != nil {
		return nil, fmt.Errorf("list versions: %w", err)
	}
	tags = slices.DeleteFunc(tags, func(tag string) bool {
		_, err := semver.NewVersion(tag)
		return err != nil || !semverTag.MatchString(tag) ||
			slices.ContainsFunc(versions, func(v db.Version) bool { return strings.TrimPrefix(v.Name, "v") == strings.TrimPrefix(tag, "v") })
	})
	slices.SortFunc(tags, func(a, b string) int {
		return semver.Must(semver.NewVersion(b)).Compare(semver.Must(semver.NewVersion(a)))
	})
	return tags, nil
}
