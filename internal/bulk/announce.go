package bulk

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/event"
	"github.com/stackyard/stackyard/internal/stack"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// What the last event about a bulk order has said.
const (
	announcedWait = "awaiting_approval"
	announcedDone = "done"
)

// Announce emits one event for each bulk order whose runs have all come to await approval, and one when they have all ended.
// Any number of processes may call it at once.
func (s *Service) Announce(ctx context.Context) error {
	open, err := s.db.ListOpenBulkOrders(ctx)
	errs := []error{err}
	for _, order := range open {
		errs = append(errs, s.announce(ctx, order))
	}
	return errors.Join(errs...)
}

func (s *Service) announce(ctx context.Context, order db.ListOpenBulkOrdersRow) error {
	counts, err := s.db.CountBatch(ctx, order.TenantID, order.ID)
	if err != nil {
		return fmt.Errorf("count the runs of %s: %w", order.ID, err)
	}
	waiting, isAtWork := stack.Tally(counts)
	news := announcedDone
	if waiting > 0 {
		news = announcedWait
	}
	if isAtWork || news == order.Announced {
		return nil
	}
	var parts []string
	for _, c := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", c.Runs, strings.ReplaceAll(string(c.Status), "_", " ")))
	}
	data := map[string]string{
		"bulk_order_id": order.ID,
		"item":          order.Item,
		"workspace":     order.Workspace,
		"requester":     order.Requester,
		"message":       "Its runs: " + strings.Join(parts, ", ") + ".",
	}
	return s.db.InTx(ctx, func(tx *store.Tx) error {
		changed, err := tx.AnnounceBulkOrder(ctx, news, order.TenantID, order.ID, order.Announced)
		if err != nil || changed == 0 {
			return err
		}
		return event.Append(ctx, tx, access.Service(order.TenantID), event.Event{Type: "bulk." + news, Data: data})
	})
}
