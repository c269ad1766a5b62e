// Package rollout changes many stacks: it previews each, and then updates them in batches that stop on failure,
// each stack after those that it depends on.
package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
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
	Workspace         string // empty for the whole tenant
	Outdated          bool
	Status            Status
	Message           string
	Pace
	Verdicts, Outcomes map[string]int // how many stacks have each
	CreatedAt          time.Time
}

// A Pace says which stacks are upgraded, and how many at once.
type Pace struct {
	BatchSize          int32
	IncludeDestructive bool
}

// A Member is one stack in a rollout.
type Member struct {
	db.RolloutStack
	Name, Workspace string
}

// A Service manages rollouts.
type Service struct {
	db      *store.Store
	catalog *catalog.Service
	stacks  *stack.Service
}

// NewService returns a Service.
func NewService(db *store.Store, items *catalog.Service, stacks *stack.Service) *Service {
	return &Service{db: db, catalog: items, stacks: stacks}
}

// A Request asks for a rollout. A component that is one stack's alone is never in one, since its parent decides what it has.
type Request struct {
	Item      string // with Outdated, empty for all
	Version   string // by default the latest
	Workspace string // by default the whole tenant
	Outdated  bool   // update the outdated stacks, each at its own version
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
		Workspace:    r.Workspace,
		Item:         r.Item,
		Outdated:     r.Outdated,
		RequestedBy:  actor.Name,
		RequestedFor: actor.OnBehalfOf,
	}
	row.WorkspaceID, err = s.scope(ctx, actor, r.Workspace)
	if err != nil {
		return row, err
	}
	row.Version, err = s.version(ctx, actor, r)
	return row, err
}

// scope returns the id of a workspace that the actor administers, or "" for the whole tenant.
func (s *Service) scope(ctx context.Context, actor access.Actor, workspace string) (string, error) {
	if workspace == "" {
		return "", actor.May(access.Administer)
	}
	w, err := tenant.FindWorkspace(ctx, s.db.Queries, actor, access.Administer, workspace)
	return w.ID, err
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
		if r.Status != Previewed && r.Status != Stopped && (r.Status != Done || r.IncludeDestructive || !pace.IncludeDestructive) {
			return fault.New(fault.WrongStatus, "The rollout is %s. It can be started once it is previewed, or after it has stopped.", r.Status)
		}
		r.BatchSize, r.IncludeDestructive, r.RequestedBy, r.RequestedFor = cmp.Or(pace.BatchSize, r.BatchSize, 10), pace.IncludeDestructive, actor.Name, actor.OnBehalfOf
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
	switch reach, err := actor.Reach(access.View); {
	case err != nil:
		return err
	case store.IsMissing(queryErr), queryErr == nil && !reach.Has(r.WorkspaceID):
		return fault.New(fault.NotFound, "There is no rollout with the id %.80q.", id)
	case queryErr != nil:
		return fmt.Errorf("read the rollout: %w", queryErr)
	default:
		return actor.MayIn(p, r.WorkspaceID)
	}
}

func move(ctx context.Context, tx *store.Tx, actor access.Actor, r db.Rollout, to Status, message string) error {
	message = fault.Sentence(message)
	err := tx.SaveRollout(ctx, db.SaveRolloutParams{
		TenantID: r.TenantID, ID: r.ID, Status: to, Message: message, BatchSize: r.BatchSize, IncludeDestructive: r.IncludeDestructive,
		RequestedBy: r.RequestedBy, RequestedFor: r.RequestedFor,
	})
	if err != nil {
		return fmt.Errorf("save the rollout: %w", err)
	}
	data := map[string]string{"rollout_id": r.ID, "item": r.Item, "version": r.Version, "workspace": r.Workspace, "message": message}
	return event.Append(ctx, tx, actor, event.Event{Type: "rollout." + string(to), Data: data})
}

func audit(ctx context.Context, tx *store.Tx, actor access.Actor, action string, r db.Rollout) error {
	return tenant.Audit(ctx, tx.Queries, actor, action, r.Item, tenant.Details{"rollout_id": r.ID, "version": r.Version, "workspace": r.Workspace})
}
