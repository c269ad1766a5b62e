// Package rollout changes many stacks: it previews each, and then updates them in batches that stop on failure,
// each stack after those that it depends on.
package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Status is how far a rollout has come.
type Status = db.RolloutStatus

// The statuses.
const (
	Previewing = db.RolloutStatusPreviewing
	Previewed  = db.RolloutStatusPreviewed
	Running    = db.RolloutStatusRunning
	Stopped    = db.RolloutStatusStopped
	Done       = db.RolloutStatusDone
)

// A Rollout is one change on its way to the stacks that needed it when the rollout was made.
type Rollout struct {
	ID, Item, Version string
	Workspaces        []string // in order; none for the whole tenant
	Wait              string
	Outdated          bool
	Inputs, Unset     []string // names
	Status            Status
	Message           string
	Pace
	Verdicts, Outcomes map[string]int // how many stacks have each
	Runs               map[string]int // how many of its updates have each status
	ResumesAt          *time.Time     // while it waits between workspaces
	CreatedAt          time.Time
}

// A Pace says which stacks are upgraded, and how many at once.
type Pace struct {
	BatchSize          int32
	IncludeDestructive bool
	RetryFailed        bool
}

// A Member is one stack in a rollout.
type Member struct {
	db.RolloutStack
	Name, Workspace string
	RunStatus       lifecycle.RunStatus // of its update, as it is now
}

// A Service manages rollouts.
type Service struct {
	db      *store.Store
	keys    *seal.Keys
	catalog *catalog.Service
	stacks  *stack.Service
}

// NewService returns a Service.
func NewService(db *store.Store, keys *seal.Keys, items *catalog.Service, stacks *stack.Service) *Service {
	return &Service{db: db, keys: keys, catalog: items, stacks: stacks}
}

// A Request asks for a rollout. A component that is one stack's alone is never in one, since its parent decides what it has.
type Request struct {
	Item       string   // with Outdated, empty for all
	Version    string   // by default the latest
	Workspaces []string // in order; by default the whole tenant
	Wait       string   // between workspaces: a length of time, or Manual
	Change     Change
	Outdated   bool // update the outdated stacks, each at its own version
}

// Manual is the wait that lasts until someone starts the rollout again.
const Manual = "manual"

// A Change is what a rollout does to each stack's inputs.
type Change struct {
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
	Unset  []string                   `json:"unset,omitempty"`
}

func changeAt(tenantID, id string) seal.Place { return seal.At("rollouts.change", tenantID, id) }

func (s *Service) changeOf(row db.Rollout) (Change, error) {
	if row.Change == nil {
		return Change{}, nil
	}
	return seal.OpenJSON[Change](s.keys, changeAt(row.TenantID, row.ID), row.Change)
}

// Create begins to preview a change on all the stacks that it is for.
func (s *Service) Create(ctx context.Context, actor access.Actor, r Request) (Rollout, error) {
	row, err := s.newRow(ctx, actor, r)
	if err != nil {
		return Rollout{}, err
	}
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		created, err := tx.CreateRollout(ctx, row)
		if err != nil {
			return fmt.Errorf("record the rollout: %w", err)
		}
		fill := tx.FillRollout
		if r.Outdated {
			fill = tx.FillOutdatedRollout
		}
		if err := fill(ctx, actor.TenantID, row.ID); err != nil {
			return fmt.Errorf("find the rollout's stacks: %w", err)
		}
		if err := move(ctx, tx, actor, created, Previewing, "Previewing each stack."); err != nil {
			return err
		}
		return audit(ctx, tx, actor, "rollout.create", created)
	})
	if err != nil {
		return Rollout{}, err
	}
	return s.Get(ctx, actor, row.ID)
}

func (s *Service) newRow(ctx context.Context, actor access.Actor, r Request) (row db.CreateRolloutParams, err error) {
	row = db.CreateRolloutParams{
		TenantID:     actor.TenantID,
		ID:           store.NewID("rol"),
		Workspaces:   r.Workspaces,
		Wait:         r.Wait,
		Item:         r.Item,
		Outdated:     r.Outdated,
		RequestedBy:  actor.Name,
		RequestedFor: actor.OnBehalfOf,
	}
	row.WorkspaceIds, err = s.scope(ctx, actor, r.Workspaces)
	if err != nil {
		return row, err
	}
	if err := r.check(); err != nil {
		return row, err
	}
	if len(r.Change.Inputs)+len(r.Change.Unset) > 0 {
		row.Change = s.keys.SealJSON(changeAt(row.TenantID, row.ID), r.Change)
	}
	row.Version, err = s.version(ctx, actor, r)
	return row, err
}

func (r Request) check() error {
	var faults fault.Fields
	if r.Wait != Manual {
		var wait time.Duration
		faults.ReadDuration("wait", r.Wait, &wait)
	}
	if r.Wait == "never" { // which could be read either way
		faults.Add("wait", "must be a length of time, or manual")
	}
	if r.Wait != "" && len(r.Workspaces) < 2 {
		faults.Add("wait", "is the pause between workspaces, so name at least two workspaces")
	}
	if len(slices.Compact(slices.Sorted(slices.Values(r.Workspaces)))) < len(r.Workspaces) {
		faults.Add("workspaces", "lists the same workspace twice")
	}
	if len(r.Change.Inputs)+len(r.Change.Unset) > 0 && r.Item == "" {
		faults.Add("item", "is required with inputs, since each item has its own")
	}
	return faults.Err()
}

// scope returns the ids of workspaces that the actor administers, or none for the whole tenant.
func (s *Service) scope(ctx context.Context, actor access.Actor, names []string) (ids []string, err error) {
	if len(names) == 0 {
		return nil, actor.May(access.Administer)
	}
	for _, name := range names {
		w, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, access.Administer, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, w.ID)
	}
	return ids, nil
}

// version returns the version that the stacks move to, or "" if each keeps its own.
func (s *Service) version(ctx context.Context, actor access.Actor, r Request) (string, error) {
	var faults fault.Fields
	switch {
	case r.Outdated && r.Version != "":
		faults.Add("version", "cannot go with outdated, where each stack keeps its version")
		return "", faults.Err()
	case r.Outdated && r.Item == "":
		return "", nil
	case r.Outdated:
		_, err := s.catalog.Item(ctx, actor, r.Item)
		return "", err
	case r.Item == "":
		faults.Add("item", "is required, unless the rollout is of outdated stacks")
		return "", faults.Err()
	}
	to, err := s.catalog.Offered(ctx, actor, r.Item, r.Version)
	if err != nil {
		return "", err
	}
	return to.Name, nil
}

// Start upgrades the stacks whose preview allows it, or goes on with those that a stopped rollout has not tried.
func (s *Service) Start(ctx context.Context, actor access.Actor, id string, pace Pace) (Rollout, error) {
	return s.change(ctx, actor, id, "rollout.start", func(tx *store.Tx, r db.Rollout) error {
		asksForMore := pace.RetryFailed || pace.IncludeDestructive && !r.IncludeDestructive
		if r.Status != Previewed && r.Status != Stopped && (r.Status != Done || !asksForMore) {
			return fault.New(fault.WrongStatus, "The rollout is %s. It can be started once it is previewed, or after it has stopped.", r.Status)
		}
		if pace.RetryFailed {
			if err := tx.RetryRolloutStacks(ctx, r.TenantID, r.ID); err != nil {
				return fmt.Errorf("take up the failed stacks: %w", err)
			}
		}
		r.BatchSize = cmp.Or(pace.BatchSize, r.BatchSize, 10)
		r.IncludeDestructive = pace.IncludeDestructive
		r.RequestedBy = actor.Name
		r.RequestedFor = actor.OnBehalfOf
		if r.ResumesAt != nil && time.Now().Before(*r.ResumesAt) { // a stop does not shorten a wait
			return move(ctx, tx, actor, r, Running, waitingMessage(r))
		}
		r.ResumesAt = nil
		return move(ctx, tx, actor, r, Running, "Upgrading.")
	})
}

// Stop starts no more runs. Those under way go on.
func (s *Service) Stop(ctx context.Context, actor access.Actor, id string) (Rollout, error) {
	return s.change(ctx, actor, id, "rollout.stop", func(tx *store.Tx, r db.Rollout) error {
		if r.Status != Running && r.Status != Previewing {
			return fault.New(fault.WrongStatus, "The rollout is %s, so there is nothing to stop.", r.Status)
		}
		return move(ctx, tx, actor, r, Stopped, "Stopped by "+actor.Person()+"; runs that were under way go on.")
	})
}

func (s *Service) change(ctx context.Context, actor access.Actor, id, action string, do func(*store.Tx, db.Rollout) error) (Rollout, error) {
	err := s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		r, err := tx.LockRollout(ctx, actor.TenantID, id)
		if err := check(actor, access.Administer, r, id, err); err != nil {
			return err
		}
		if err := do(tx, r); err != nil {
			return err
		}
		return audit(ctx, tx, actor, action, r)
	})
	if err != nil {
		return Rollout{}, err
	}
	return s.Get(ctx, actor, id)
}

// check turns a query's result into what the actor may know. A rollout for the whole tenant needs a role there.
func check(actor access.Actor, p access.Permission, r db.Rollout, id string, queryErr error) error {
	if _, err := actor.Reach(access.View); err != nil {
		return err
	}
	if queryErr != nil && !store.IsMissing(queryErr) {
		return fmt.Errorf("read the rollout: %w", queryErr)
	}
	if queryErr != nil || mayThroughout(actor, access.View, r) != nil {
		return fault.New(fault.NotFound, "There is no rollout with the id %.80q.", id)
	}
	return mayThroughout(actor, p, r)
}

func mayThroughout(actor access.Actor, p access.Permission, r db.Rollout) error {
	if len(r.WorkspaceIds) == 0 {
		return actor.May(p)
	}
	for _, id := range r.WorkspaceIds {
		if err := actor.MayIn(p, id); err != nil {
			return err
		}
	}
	return nil
}

// move gives a rollout its next status, with an event.
func move(ctx context.Context, tx *store.Tx, actor access.Actor, r db.Rollout, to Status, message string) error {
	r.Status = to
	r.Message = fault.Sentence(message)
	if err := save(ctx, tx, r); err != nil {
		return err
	}
	return announce(ctx, tx, actor, r, "rollout."+string(to))
}

func save(ctx context.Context, tx *store.Tx, r db.Rollout) error {
	err := tx.SaveRollout(ctx, db.SaveRolloutParams{
		TenantID:           r.TenantID,
		ID:                 r.ID,
		Status:             r.Status,
		Message:            r.Message,
		BatchSize:          r.BatchSize,
		IncludeDestructive: r.IncludeDestructive,
		RequestedBy:        r.RequestedBy,
		RequestedFor:       r.RequestedFor,
		Stage:              r.Stage,
		ResumesAt:          r.ResumesAt,
		Announced:          r.Announced,
	})
	if err != nil {
		return fmt.Errorf("save the rollout: %w", err)
	}
	return nil
}

func announce(ctx context.Context, tx *store.Tx, actor access.Actor, r db.Rollout, eventType string) error {
	data := map[string]string{
		"rollout_id": r.ID,
		"item":       r.Item,
		"version":    r.Version,
		"workspace":  strings.Join(r.Workspaces, ","),
		"requester":  cmp.Or(r.RequestedFor, r.RequestedBy),
		"message":    r.Message,
	}
	return event.Append(ctx, tx, actor, event.Event{Type: eventType, Data: data})
}

func audit(ctx context.Context, tx *store.Tx, actor access.Actor, action string, r db.Rollout) error {
	details := tenant.Details{"rollout_id": r.ID, "version": r.Version, "include_destructive": strconv.FormatBool(r.IncludeDestructive)}
	if len(r.Workspaces) == 0 {
		return tenant.Audit(ctx, tx.Queries, actor, action, r.Item, details)
	}
	for _, name := range r.Workspaces { // each has its own part of the trail
		details["workspace"] = name
		if err := tenant.Audit(ctx, tx.Queries, actor, action, r.Item, details); err != nil {
			return err
		}
	}
	return nil
}
