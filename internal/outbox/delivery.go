package outbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A Status is how a delivery stands.
type Status = db.DeliveryStatus

// The statuses.
const (
	Pending   = db.DeliveryStatusPending
	Delivered = db.DeliveryStatusDelivered
	Failed    = db.DeliveryStatusFailed
)

// A Delivery is one message for one receiver.
type Delivery struct {
	ID        string
	Kind      Kind
	Receiver  string // its name
	Lane      string
	EventID   int64 // 0 for a test
	EventType string
	Status    Status
	Attempts  []Attempt
	DueAt     *time.Time // of the next try
	CreatedAt time.Time
}

// An Attempt is a try that has ended.
type Attempt struct {
	At     time.Time `json:"at"`
	Error  string    `json:"error,omitempty"`
	Status int       `json:"status,omitempty"` // of a refusal
}

// A Filter narrows the deliveries. What it leaves empty does not count.
type Filter struct {
	ID, Receiver string
	Status       *Status
}

// Deliveries returns the log of deliveries, newest first.
func (s *Service) Deliveries(ctx context.Context, actor access.Actor, f Filter, page store.Page) (list store.List[Delivery], err error) {
	if err := actor.May(access.Audit); err != nil {
		return list, err
	}
	rows, err := s.db.ListDeliveries(ctx, db.ListDeliveriesParams{TenantID: actor.TenantID, ID: f.ID, Name: f.Receiver, Status: f.Status, Before: page.Cursor, MaxRows: page.Rows()})
	if err != nil {
		return list, fmt.Errorf("list deliveries: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListDeliveriesRow) string { return row.Delivery.ID }, toDelivery)
}

// Redeliver has a delivery tried again at once, with the same id, whatever became of it. A try that is under way is left to end.
func (s *Service) Redeliver(ctx context.Context, actor access.Actor, id string) (Delivery, error) {
	if err := actor.May(access.Administer); err != nil {
		return Delivery{}, err
	}
	err := s.db.InTxFor(ctx, actor.TenantID, func(tx *store.Tx) error {
		if _, err := tx.Redeliver(ctx, actor.TenantID, id); store.IsMissing(err) {
			return errNoDelivery(id)
		} else if err != nil {
			return fmt.Errorf("queue the delivery: %w", err)
		}
		return tenant.Audit(ctx, tx.Queries, actor, "delivery.redeliver", id, nil)
	})
	if err != nil {
		return Delivery{}, err
	}
	return s.delivery(ctx, actor, id)
}

// Test sends a message once, now, and returns its delivery.
func (s *Service) Test(ctx context.Context, actor access.Actor, to Receiver, eventType string, m Message) (Delivery, error) {
	params := s.newDelivery(to, event.Event{Type: eventType}, m)
	params.Delay = 2 * s.config.Timeout // which keeps the couriers off it
	d, err := s.db.CreateDelivery(ctx, params)
	if err == nil {
		err = s.try(ctx, to, d)
	}
	if err != nil {
		return Delivery{}, fmt.Errorf("record the test: %w", err)
	}
	return s.delivery(ctx, actor, params.ID)
}

func (s *Service) delivery(ctx context.Context, actor access.Actor, id string) (Delivery, error) {
	list, err := s.Deliveries(ctx, actor, Filter{ID: id}, store.Page{})
	if len(list.Items) == 0 {
		return Delivery{}, cmp.Or(err, errNoDelivery(id))
	}
	return list.Items[0], nil
}

func errNoDelivery(id string) error {
	return fault.New(fault.NotFound, "There is no delivery with the id %.80q.", id)
}

func toDelivery(row db.ListDeliveriesRow) (Delivery, error) {
	r := row.Delivery
	d := Delivery{ID: r.ID, Kind: row.Kind, Receiver: row.Name, Lane: r.Lane, EventID: r.EventID, EventType: r.EventType, Status: r.Status, CreatedAt: r.CreatedAt}
	if r.Status == Pending {
		d.DueAt = &r.DueAt
	}
	err := json.Unmarshal(r.Attempts, &d.Attempts)
	return d, err
}

// Post has messages delivered that no event has caused.
func (s *Service) Post(ctx context.Context, actor access.Actor, kind Kind, name, cause string, messages []Message) error {
	to, err := s.Get(ctx, actor, kind, name)
	if err != nil {
		return err
	}
	var deliveries []db.CreateDeliveryParams
	for _, m := range messages {
		deliveries = append(deliveries, s.newDelivery(to, event.Event{Type: cause}, m))
	}
	return s.record(ctx, deliveries, func(*store.Tx) (int64, error) { return 1, nil })
}
