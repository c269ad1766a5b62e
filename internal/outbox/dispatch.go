package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// dispatch turns the next events and audit entries of each tenant into deliveries, and reports whether there were any.
func (s *Service) dispatch(ctx context.Context, log *slog.Logger) (bool, error) {
	news, err := s.db.ListDispatchesWithNews(ctx)
	errs := []error{err}
	for _, from := range news {
		errs = append(errs, s.dispatchPage(ctx, log, from))
	}
	entries, err := s.db.ListUnsentAudit(ctx, pageSize)
	errs = append(errs, err)
	for _, entry := range entries {
		errs = append(errs, s.dispatchAudit(ctx, log, entry))
	}
	return len(news)+len(entries) > 0, errors.Join(errs...)
}

const pageSize = 200

// dispatchPage stores nothing if another process has moved the position meanwhile.
func (s *Service) dispatchPage(ctx context.Context, log *slog.Logger, from db.Dispatch) error {
	service := access.Service(from.TenantID)
	events, err := event.NewFeed(s.db).Read(ctx, service, store.Page{Cursor: strconv.FormatInt(from.Position, 10), Limit: pageSize})
	if err != nil || len(events.Items) == 0 {
		return err
	}
	receivers, err := s.List(ctx, service)
	if err != nil {
		return err
	}
	deliveries, err := s.compose(ctx, log, receivers, events.Items)
	if err != nil {
		return err
	}
	return s.record(ctx, deliveries, func(tx *store.Tx) (int64, error) {
		return tx.AdvanceDispatch(ctx, events.Items[len(events.Items)-1].ID, from.TenantID, from.Position)
	})
}

// dispatchAudit gives an entry of the audit trail, as an event, to the receivers that have asked for those.
func (s *Service) dispatchAudit(ctx context.Context, log *slog.Logger, row db.ListUnsentAuditRow) error {
	entry, err := tenant.ToAuditEntry(db.ListAuditRow{Audit: row.Audit, Workspace: row.Workspace})
	if err != nil {
		return err
	}
	data := map[string]string{"action": entry.Action, "object": entry.Object, "object_name": entry.ObjectName, "workspace": entry.Workspace}
	for key, value := range entry.Details {
		data["details."+key] = value
	}
	e := event.Event{ID: entry.ID, Type: event.AuditEntry, Actor: entry.Actor, OnBehalfOf: entry.OnBehalfOf, Data: data, CreatedAt: entry.CreatedAt}
	receivers, err := s.List(ctx, access.Service(row.Audit.TenantID))
	if err != nil {
		return err
	}
	deliveries, err := s.compose(ctx, log, slices.DeleteFunc(receivers, func(r Receiver) bool { return !r.WantsAudit }), []event.Event{e})
	if err != nil {
		return err
	}
	return s.record(ctx, deliveries, func(tx *store.Tx) (int64, error) { return tx.TakeUnsentAudit(ctx, row.Audit.TenantID, entry.ID) })
}

// compose makes a delivery that fails at once of a message that cannot be written, so that it shows, and holds up no other.
func (s *Service) compose(ctx context.Context, log *slog.Logger, receivers []Receiver, events []event.Event) (deliveries []db.CreateDeliveryParams, err error) {
	for _, e := range events {
		for _, r := range receivers {
			channel := s.channels[r.Kind]
			if channel == nil || e.CreatedAt.Before(r.CreatedAt) {
				continue
			}
			messages, err := channel.Compose(ctx, r, e)
			if err != nil && (store.IsOutage(err) || ctx.Err() != nil) {
				return nil, fmt.Errorf("compose event %d for %s: %w", e.ID, r.ID, err)
			}
			if err != nil {
				log.Error("message not written", "tenant", r.TenantID, "receiver", r.Name, "event", e.ID, "error", err)
				messages = []Message{{}}
			}
			for _, m := range messages {
				deliveries = append(deliveries, s.newDelivery(r, e, m))
			}
		}
	}
	return deliveries, nil
}

// record stores deliveries, if take shows by changing a row that no other process has.
func (s *Service) record(ctx context.Context, deliveries []db.CreateDeliveryParams, take func(*store.Tx) (int64, error)) error {
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		taken, err := take(tx)
		if err != nil || taken == 0 {
			return err
		}
		for _, delivery := range deliveries {
			_, err := tx.CreateDelivery(ctx, delivery)
			if err != nil && !store.IsMissing(err) { // its receiver may have just been deleted
				return err
			}
		}
		return nil
	})
}

func (s *Service) newDelivery(r Receiver, e event.Event, m Message) db.CreateDeliveryParams {
	id := store.NewID("dlv")
	return db.CreateDeliveryParams{
		TenantID: r.TenantID, ID: id, ReceiverID: r.ID, Lane: m.Lane, EventID: e.ID, EventType: e.Type, Body: s.keys.Seal(bodyAt(r.TenantID, id), m.Body),
	}
}

func bodyAt(tenantID, id string) seal.Place { return seal.At("deliveries.body", tenantID, id) }
