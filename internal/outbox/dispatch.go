package outbox

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// dispatch turns the next events of each tenant into deliveries, and reports whether there were any.
func (s *Service) dispatch(ctx context.Context) (bool, error) {
	news, err := s.db.ListDispatchesWithNews(ctx)
	errs := []error{err}
	for _, from := range news {
		errs = append(errs, s.dispatchPage(ctx, from))
	}
	return len(news) > 0, errors.Join(errs...)
}

// dispatchPage stores nothing if another process has moved the position meanwhile.
func (s *Service) dispatchPage(ctx context.Context, from db.Dispatch) error {
	service := access.Service(from.TenantID)
	events, err := event.NewFeed(s.db).Read(ctx, service, store.Page{Cursor: strconv.FormatInt(from.Position, 10), Limit: 200})
	if err != nil || len(events.Items) == 0 {
		return err
	}
	receivers, err := s.List(ctx, service)
	if err != nil {
		return err
	}
	var deliveries []db.CreateDeliveryParams
	for _, e := range events.Items {
		for _, r := range receivers {
			if e.CreatedAt.Before(r.CreatedAt) {
				continue
			}
			m, err := s.channels[r.Kind].Compose(ctx, r, e)
			if err != nil {
				return fmt.Errorf("compose event %d for %s: %w", e.ID, r.ID, err)
			}
			if m != nil {
				deliveries = append(deliveries, s.newDelivery(r, e, *m))
			}
		}
	}
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		moved, err := tx.AdvanceDispatch(ctx, events.Items[len(events.Items)-1].ID, from.TenantID, from.Position)
		for i := 0; i < len(deliveries) && moved > 0 && err == nil; i++ {
			if _, err = tx.CreateDelivery(ctx, deliveries[i]); store.IsMissing(err) { // its receiver has just been deleted
				err = nil
			}
		}
		return err
	})
}

func (s *Service) newDelivery(r Receiver, e event.Event, m Message) db.CreateDeliveryParams {
	id := store.NewID("dlv")
	return db.CreateDeliveryParams{
		TenantID: r.TenantID, ID: id, ReceiverID: r.ID, Lane: m.Lane, EventID: e.ID, EventType: e.Type, Body: s.keys.Seal(bodyAt(r.TenantID, id), m.Body),
	}
}

func bodyAt(tenantID, id string) seal.Place { return seal.At("deliveries.body", tenantID, id) }
