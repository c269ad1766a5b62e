package catalog

import (
	"context"
	"fmt"
	"slices"

	semver "github.com/hashicorp/go-version"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// An Availability says whether a ready version is still offered. It never touches the version's stacks.
type Availability = db.VersionAvailability

// The availabilities. Between the two, a deprecated version can be ordered, and is the default only for want of another.
const (
	Available = db.VersionAvailabilityAvailable
	Retired   = db.VersionAvailabilityRetired // it takes no orders, and no stack can move to it
)

// SetAvailability deprecates or retires a version, or offers it again. The notice tells requesters why.
func (s *Service) SetAvailability(ctx context.Context, actor access.Actor, item, name string, to Availability, notice string) (*Version, error) {
	v, err := s.Version(ctx, actor, item, name)
	if err != nil {
		return nil, err
	}
	reach, err := actor.Reach(access.Publish)
	if err != nil {
		return nil, err
	}
	var faults fault.Fields
	if faults.CheckLabel("notice", notice, 500); faults != nil {
		return nil, faults.Err()
	}
	v.Availability, v.Notice = to, notice
	return v, s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		locked, err := tx.LockItem(ctx, actor.TenantID, item, nil)
		if err == nil {
			err = checkPublisher(locked, reach)
		}
		if err == nil {
			err = tx.SetAvailability(ctx, to, notice, actor.TenantID, v.ID)
		}
		if err != nil {
			return err
		}
		if err := tenant.Audit(ctx, tx.Queries, actor, "version.update", item, tenant.Details{"version": name, "availability": string(to)}); err != nil {
			return err
		}
		if err := event.Append(ctx, tx, actor, versionEvent(item, name, to)); err != nil {
			return err
		}
		return chooseLatest(ctx, tx, actor.TenantID, item)
	})
}

// chooseLatest settles which version an order gets by default, and so whose title the item has. The item is locked.
func chooseLatest(ctx context.Context, tx *store.Tx, tenantID, item string) error {
	offered, err := tx.ListOfferedVersions(ctx, tenantID, item)
	if err != nil {
		return fmt.Errorf("list versions: %w", err)
	}
	var latest db.ListOfferedVersionsRow
	for _, v := range slices.Backward(offered) { // oldest first
		switch alike := v.Availability == latest.Availability; {
		case latest.Name == "", alike && outranks(v.Name, latest.Name), !alike && v.Availability == Available:
			latest = v
		}
	}
	return tx.SetLatestVersion(ctx, latest.Name, tenantID, item)
}

// outranks reports whether a version beats one that was published before it. A fix to an old line
// does not, nor a pre-release a release. Between names that are not both numbered, the newer wins.
func outranks(name, earlier string) bool {
	next, nextErr := semver.NewVersion(name)
	current, currentErr := semver.NewVersion(earlier)
	if nextErr != nil || currentErr != nil {
		return true
	}
	if released := next.Prerelease() == ""; released != (current.Prerelease() == "") {
		return released
	}
	return next.GreaterThanOrEqual(current)
}
