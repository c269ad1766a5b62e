package tenant

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Details say more about an audited action. They hold names, and never a value that could be secret.
type Details map[string]string

// Audit appends to the actor's tenant's audit trail. A change passes its transaction's queries,
// so that both happen or neither. A read of secrets calls it first, and fails if it does.
func Audit(ctx context.Context, q *db.Queries, actor access.Actor, action, object string, details Details) error {
	said := Details{}
	maps.Copy(said, details)
	maps.DeleteFunc(said, func(_, value string) bool { return value == "" })
	encoded, err := json.Marshal(said)
	if err == nil {
		err = q.AppendAudit(ctx, db.AppendAuditParams{
			TenantID: actor.TenantID, Actor: actor.Name, OnBehalfOf: actor.OnBehalfOf, Action: action, Object: object, Details: encoded,
		})
	}
	if err != nil {
		return fmt.Errorf("audit %s: %w", action, err)
	}
	return nil
}

// An AuditEntry is one thing that someone did.
type AuditEntry struct {
	Action     string
	Actor      string
	CreatedAt  time.Time
	Details    map[string]string
	ID         int64
	Object     string
	OnBehalfOf string
}

// An AuditFilter narrows the trail. What it leaves empty does not count.
type AuditFilter struct {
	Actor, OnBehalfOf, Action, Object string
	Since, Until                      *time.Time
}

// ListAudit returns the trail, newest first.
func (d *Directory) ListAudit(ctx context.Context, actor access.Actor, f AuditFilter, page store.Page) (list store.List[AuditEntry], err error) {
	if err := actor.May(access.Administer); err != nil {
		return list, err
	}
	before, err := page.Number()
	if err != nil {
		return list, err
	}
	rows, err := d.db.ListAudit(ctx, db.ListAuditParams{
		TenantID: actor.TenantID, Actor: f.Actor, OnBehalfOf: f.OnBehalfOf, Action: f.Action, Object: f.Object,
		Since: f.Since, Until: f.Until, Before: before, MaxRows: page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("read the audit trail: %w", err)
	}
	return store.NewList(page, rows, func(row db.Audit) string { return strconv.FormatInt(row.ID, 10) }, func(row db.Audit) (AuditEntry, error) {
		e := AuditEntry{ID: row.ID, Actor: row.Actor, OnBehalfOf: row.OnBehalfOf, Action: row.Action, Object: row.Object, CreatedAt: row.CreatedAt}
		err := json.Unmarshal(row.Details, &e.Details)
		return e, err
	})
}
