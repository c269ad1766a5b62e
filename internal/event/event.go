// Package event records what happens, and serves it as a feed in order and with no gaps.
//
// A sequence cannot order the feed: its numbers commit out of order, so a reader would pass over
// one that commits late. Instead writers leave an event unnumbered, and readers number those that
// have committed. Only readers take the feed's lock, so no order waits for another.
package event

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// An Event is one thing that happened. It never holds a secret.
type Event struct {
	Type    string // such as run.succeeded
	StackID string
	RunID   string
	Data    map[string]string

	// Set when read.
	ID         int64
	Actor      string
	OnBehalfOf string
	CreatedAt  time.Time
}

// Append records an event, which exists if and only if the transaction commits.
func Append(ctx context.Context, tx *store.Tx, actor access.Actor, e Event) error {
	data, err := json.Marshal(e.Data)
	if err == nil {
		err = tx.AppendEvent(ctx, db.AppendEventParams{
			TenantID: actor.TenantID, Type: e.Type, Actor: actor.Name, OnBehalfOf: actor.OnBehalfOf,
			StackID: e.StackID, RunID: e.RunID, Data: data,
		})
	}
	if err != nil {
		return fmt.Errorf("record %s: %w", e.Type, err)
	}
	return nil
}

// A Feed reads events.
type Feed struct{ db *store.Store }

// NewFeed returns a Feed.
func NewFeed(db *store.Store) *Feed { return &Feed{db: db} }

// Read returns the tenant's events after the page's cursor. There is always a next cursor.
func (f *Feed) Read(ctx context.Context, actor access.Actor, page store.Page) (store.List[Event], error) {
	var list store.List[Event]
	if err := actor.May(access.View); err != nil {
		return list, err
	}
	after, err := page.Number()
	if err != nil {
		return list, err
	}
	if err := f.number(ctx, actor.TenantID, page.Size()); err != nil {
		return list, fmt.Errorf("number events: %w", err)
	}
	rows, err := f.db.ListEvents(ctx, actor.TenantID, after, page.Size())
	if err != nil {
		return list, fmt.Errorf("list events: %w", err)
	}
	for _, row := range rows {
		after = *row.Position
		e := Event{ID: after, Type: row.Type, Actor: row.Actor, OnBehalfOf: row.OnBehalfOf, StackID: row.StackID, RunID: row.RunID, CreatedAt: row.CreatedAt}
		if err := json.Unmarshal(row.Data, &e.Data); err != nil {
			return list, fmt.Errorf("read event %d: %w", after, err)
		}
		list.Items = append(list.Items, e)
	}
	list.Next = strconv.FormatInt(after, 10)
	return list, nil
}

// number gives the next positions to the oldest events that have none.
func (f *Feed) number(ctx context.Context, tenantID string, most int32) error {
	if waiting, err := f.db.HasUnnumberedEvents(ctx, tenantID); err != nil || !waiting {
		return err
	}
	return f.db.InTxFor(ctx, tenantID, func(tx *store.Tx) error {
		if err := tx.LockFeed(ctx, tenantID); err != nil {
			return err
		}
		return tx.NumberEvents(ctx, tenantID, most)
	})
}
