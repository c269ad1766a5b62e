package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	semver "github.com/hashicorp/go-version"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/source"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// Schedule has an item's origin searched now and at each interval, such as 1h; or for "never", no more.
func (s *Service) Schedule(ctx context.Context, actor access.Actor, item, interval string) error {
	if _, err := s.originToSearch(ctx, actor, item); err != nil {
		return err
	}
	var faults fault.Fields
	var every time.Duration
	faults.ReadDuration("discover_interval", interval, &every)
	if every > 0 && every < time.Minute {
		faults.Add("discover_interval", "must be at least 1m, or never")
	}
	if err := faults.Err(); err != nil {
		return err
	}
	var first *time.Time
	if every > 0 {
		first = new(time.Now())
	}
	return s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := tx.ScheduleDiscovery(ctx, every, first, actor.TenantID, item); err != nil {
			return fmt.Errorf("schedule the search: %w", err)
		}
		return tenant.Audit(ctx, tx.Queries, actor, "item.update", item, tenant.Details{"discover_interval": fault.Duration(every)})
	})
}

// NotePush has the items searched whose repository lies under the hook's source, and is named in the push.
// It believes nothing else that the push says, and so suits any git host.
func (s *Service) NotePush(ctx context.Context, push source.Push) error {
	hooked, err := s.sources.Verify(ctx, push)
	if err != nil {
		return err
	}
	items, err := s.db.ListItemsWithOrigin(ctx, push.TenantID)
	if err != nil {
		return fmt.Errorf("list items: %w", err)
	}
	said := bytes.ToLower(push.Body)
	var names []string
	for _, item := range items {
		from, err := s.openOrigin(item)
		if err != nil {
			return err
		}
		repository := strings.TrimSuffix(path.Base(strings.ReplaceAll(from.Remote.URL, ":", "/")), ".git")
		if hooked.Covers(from.Remote.URL) && bytes.Contains(said, []byte(strings.ToLower(repository))) {
			names = append(names, item.Name)
		}
	}
	return s.db.DiscoverNow(ctx, push.TenantID, names)
}

// A watch does the searches that are due: a few at once, and one for each tenant, since a repository may take minutes to answer.
type watch struct {
	*Service

	log *slog.Logger

	mu   sync.Mutex
	busy map[string]bool // by tenant
}

// Watch searches the origins of the items that are due, until ctx ends.
func (s *Service) Watch(ctx context.Context, log *slog.Logger) {
	w := watch{Service: s, log: log, busy: map[string]bool{}}
	var searches sync.WaitGroup
	defer searches.Wait()
	for {
		if item := w.take(ctx); item != nil {
			searches.Go(func() { w.search(ctx, *item) })
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// take returns nil if nothing is due, or nothing can be done now.
func (w *watch) take(ctx context.Context) *db.Item {
	const atOnce = 4
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.busy) == atOnce {
		return nil
	}
	item, err := w.db.TakeDueDiscovery(ctx, slices.AppendSeq([]string{}, maps.Keys(w.busy)))
	if err != nil {
		return nil // the reaper reports outages
	}
	w.busy[item.TenantID] = true
	return &item
}

func (w *watch) search(ctx context.Context, item db.Item) {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.busy, item.TenantID)
	}()
	found, err := w.discover(ctx, access.Service(item.TenantID), item.Name, func(r release, versions []db.Version) bool {
		hasFailed := slices.ContainsFunc(versions, func(v db.Version) bool { return r.is(v) && !failedToFetch.MatchString(v.Error) })
		return !hasFailed && !slices.Contains(item.RefusedTags, r.tag) && isAboveLowest(r.version, versions)
	})
	end := db.EndDiscoveryParams{TenantID: item.TenantID, Name: item.Name, TakenUntil: item.DiscoverAt, RefusedTags: item.RefusedTags}
	if refusal, isRefused := errors.AsType[*fault.Error](err); isRefused {
		end.DiscoverError = refusal.Message
	} else if err != nil {
		w.log.Warn("search for new versions not done", "tenant", item.TenantID, "item", item.Name, "error", err)
		return
	}
	for _, d := range found {
		if d.Error != "" {
			end.DiscoverError = fault.Sentence(d.Tag + ": " + d.Error)
		}
		if d.isFaulty {
			end.RefusedTags = append(end.RefusedTags, d.Tag)
		}
	}
	if err := w.db.EndDiscovery(ctx, end); err != nil {
		w.log.Warn("search for new versions not recorded", "tenant", item.TenantID, "item", item.Name, "error", err)
	}
}

// failedToFetch has the words for a failure that may pass.
var failedToFetch = regexp.MustCompile(`cannot be reached|Failed to (download|install|query|retrieve)|Error accessing remote`)

// isAboveLowest keeps a search that nobody has asked for from publishing a repository's whole past.
func isAboveLowest(version *semver.Version, published []db.Version) bool {
	hasNumbers := false
	for _, v := range published {
		other, err := semver.NewVersion(v.Name)
		if err == nil && version.GreaterThan(other) {
			return true
		}
		hasNumbers = hasNumbers || err == nil
	}
	return !hasNumbers
}
