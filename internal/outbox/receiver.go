package outbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// maxReceivers bounds a tenant's, since each multiplies the work for every event.
const maxReceivers = 50

// A Receiver is another system that is told of events. Receivers are for the admins of the whole tenant.
type Receiver struct {
	TenantID, ID, Name string
	Kind               Kind
	Settings           json.RawMessage // its channel's, secrets included
	Paused             bool            // its deliveries wait
	WantsAudit         bool            // it gets the entries of the audit trail too
	CreatedAt          time.Time

	Changed tenant.Details // what a Change is to put in the audit trail
}

// Settings decodes a receiver's settings, which its own channel has encoded.
func Settings[T any](r Receiver) (settings T) {
	_ = json.Unmarshal(r.Settings, &settings) // a new receiver has none
	return settings
}

// Change calls change with a receiver under its lock, stores it, and audits that as action. If it is missing and create is set, it starts with no settings.
func (s *Service) Change(ctx context.Context, actor access.Actor, kind Kind, name, action string, create bool, change func(*Receiver) error) (r Receiver, err error) {
	if err := actor.May(access.Administer); err != nil {
		return r, err
	}
	err = s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if err := tx.LockName(ctx, actor.TenantID, "receivers"); err != nil {
			return err
		}
		if r, err = s.find(ctx, tx.Queries, actor.TenantID, kind, name); create && fault.Is(err, fault.NotFound) {
			r, err = s.create(ctx, tx, actor.TenantID, kind, name)
		}
		if err != nil {
			return err
		}
		if err := change(&r); err != nil {
			return err
		}
		row := db.SaveReceiverParams{TenantID: r.TenantID, ID: r.ID, Paused: r.Paused, WantsAudit: r.WantsAudit}
		row.Settings = s.keys.Seal(settingsAt(r.TenantID, r.ID), r.Settings)
		if err := tx.SaveReceiver(ctx, row); err != nil {
			return fmt.Errorf("save the receiver: %w", err)
		}
		return tenant.Audit(ctx, tx.Queries, actor, action, name, r.Changed)
	})
	return r, err
}

func (s *Service) create(ctx context.Context, tx *store.Tx, tenantID string, kind Kind, name string) (Receiver, error) {
	others, err := tx.ListReceivers(ctx, tenantID)
	if err != nil {
		return Receiver{}, fmt.Errorf("count receivers: %w", err)
	}
	if len(others) >= maxReceivers {
		return Receiver{}, fault.New(fault.QuotaReached, "The tenant has %d receivers, which is the limit. Delete a webhook first.", maxReceivers)
	}
	id := store.NewID("rcv")
	row, err := tx.CreateReceiver(ctx, db.CreateReceiverParams{TenantID: tenantID, ID: id, Kind: kind, Name: name, Settings: s.keys.Seal(settingsAt(tenantID, id), nil)})
	if err != nil {
		return Receiver{}, fmt.Errorf("record the receiver: %w", err)
	}
	return s.open(row)
}

// GiveToAll gives each tenant that has none a receiver of a kind that needs no settings. Its name is that of the kind.
func (s *Service) GiveToAll(ctx context.Context, kind Kind) error {
	tenants, err := s.db.ListTenantsWithoutReceiver(ctx, kind)
	if err != nil {
		return fmt.Errorf("list the tenants without %s: %w", kind, err)
	}
	for _, tenantID := range tenants {
		id := store.NewID("rcv")
		row := db.CreateReceiverParams{TenantID: tenantID, ID: id, Kind: kind, Name: string(kind), Settings: s.keys.Seal(settingsAt(tenantID, id), nil)}
		if _, err := s.db.CreateReceiver(ctx, row); err != nil && !store.Violates(err, "receiver_name_is_unique") {
			return fmt.Errorf("record the receiver: %w", err)
		}
	}
	return nil
}

// Delete removes a receiver with its deliveries.
func (s *Service) Delete(ctx context.Context, actor access.Actor, kind Kind, name, action string) (Receiver, error) {
	r, err := s.Get(ctx, actor, kind, name)
	if err != nil {
		return r, err
	}
	return r, s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		return cmp.Or(tx.DeleteReceiver(ctx, r.TenantID, r.ID), tenant.Audit(ctx, tx.Queries, actor, action, name, nil))
	})
}

// Get returns a receiver.
func (s *Service) Get(ctx context.Context, actor access.Actor, kind Kind, name string) (Receiver, error) {
	if err := actor.May(access.Administer); err != nil {
		return Receiver{}, err
	}
	return s.find(ctx, s.db.Queries, actor.TenantID, kind, name)
}

// Show is Get for a caller that only displays the receiver, which an auditor may.
func (s *Service) Show(ctx context.Context, actor access.Actor, kind Kind, name string) (Receiver, error) {
	if err := actor.May(access.Audit); err != nil {
		return Receiver{}, err
	}
	return s.find(ctx, s.db.Queries, actor.TenantID, kind, name)
}

// List returns all the tenant's receivers, by kind and name.
func (s *Service) List(ctx context.Context, actor access.Actor) ([]Receiver, error) {
	if err := actor.May(access.Audit); err != nil {
		return nil, err
	}
	rows, err := s.db.ListReceivers(ctx, actor.TenantID)
	receivers := make([]Receiver, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		receivers[i], err = s.open(rows[i])
	}
	return receivers, err
}

func (s *Service) find(ctx context.Context, q *db.Queries, tenantID string, kind Kind, name string) (Receiver, error) {
	switch row, err := q.FindReceiver(ctx, tenantID, kind, name); {
	case store.IsMissing(err) && kind == ServiceNow:
		return Receiver{}, fault.New(fault.NotFound, "The tenant has no ServiceNow instance. Connect one first.")
	case store.IsMissing(err):
		return Receiver{}, fault.New(fault.NotFound, "There is no webhook named %.80q.", name)
	case err != nil:
		return Receiver{}, fmt.Errorf("read the receiver: %w", err)
	default:
		return s.open(row)
	}
}

func (s *Service) open(row db.Receiver) (Receiver, error) {
	settings, err := s.keys.Open(settingsAt(row.TenantID, row.ID), row.Settings)
	return Receiver{TenantID: row.TenantID, ID: row.ID, Name: row.Name, Kind: row.Kind, Settings: settings, Paused: row.Paused, WantsAudit: row.WantsAudit, CreatedAt: row.CreatedAt}, err
}

func settingsAt(tenantID, id string) seal.Place { return seal.At("receivers.settings", tenantID, id) }
