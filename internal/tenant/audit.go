package tenant

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// Details say more about an audited action. They never hold a value that could be secret.
type Details map[string]string

// WithFormer adds KEY.before for each detail that was different before a change.
func (d Details) WithFormer(before Details) Details {
	all := maps.Clone(d)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(d)), slices.Collect(maps.Keys(before))) {
		if d[key] != before[key] {
			all[key] = cmp.Or(d[key], None)
			all[key+".before"] = cmp.Or(before[key], None)
		}
	}
	return all
}

// None stands in the trail for a setting that has no value.
const None = "(none)"

// Audit appends to the actor's tenant's audit trail. A change passes its transaction's queries,
// so that both happen or neither. A read of secrets calls it first, and fails if it does.
// An entry belongs to the workspace that it is about, that its stack is in, or that its details name.
func Audit(ctx context.Context, q *db.Queries, actor access.Actor, action, object string, details Details) error {
	said := Details{}
	maps.Copy(said, details)
	maps.DeleteFunc(said, func(_, value string) bool { return value == "" })
	entry := db.AppendAuditParams{TenantID: actor.TenantID, Actor: actor.Name, OnBehalfOf: actor.OnBehalfOf, Action: action, Object: object}
	entry.Details, _ = json.Marshal(said) // strings always encode
	switch family, _, _ := strings.Cut(action, "."); family {
	case "workspace":
		entry.Workspace = object
	case "stack", "run", "claim":
		entry.StackID = object
	default:
		entry.Workspace = details["workspace"]
	}
	if err := q.AppendAudit(ctx, entry); err != nil {
		return fmt.Errorf("audit %s: %w", action, err)
	}
	return nil
}

// An AuditEntry is one thing that someone did.
type AuditEntry struct {
	ID         int64
	CreatedAt  time.Time
	Actor      string
	OnBehalfOf string
	Action     string
	Object     string
	ObjectName string // of a stack, as it was then
	Workspace  string
	RunStatus  string // of the run that the entry is about, as it is now
	Details    map[string]string
}

// An AuditFilter narrows the trail. What it leaves empty does not count.
type AuditFilter struct {
	Actor, OnBehalfOf, Action string
	Object                    string // or a stack's name
	Workspace                 string
	Since, Until              *time.Time
}

// ListAudit returns the trail, newest first. A role in some workspaces shows their part of it.
func (d *Directory) ListAudit(ctx context.Context, actor access.Actor, f AuditFilter, page store.Page) (list store.List[AuditEntry], err error) {
	reach, err := actor.Reach(access.Audit)
	if err != nil {
		return list, err
	}
	before, err := page.Number()
	if err != nil {
		return list, err
	}
	rows, err := d.db.ListAudit(ctx, db.ListAuditParams{
		TenantID:     actor.TenantID,
		WorkspaceIds: reach,
		Workspace:    f.Workspace,
		Actor:        f.Actor,
		OnBehalfOf:   f.OnBehalfOf,
		Action:       f.Action,
		Object:       f.Object,
		Since:        f.Since,
		Until:        f.Until,
		Before:       before,
		MaxRows:      page.Rows(),
	})
	if err != nil {
		return list, fmt.Errorf("read the audit trail: %w", err)
	}
	return store.NewList(page, rows, func(row db.ListAuditRow) string { return strconv.FormatInt(row.Audit.ID, 10) }, ToAuditEntry)
}

// ToAuditEntry converts a row of the trail.
func ToAuditEntry(row db.ListAuditRow) (AuditEntry, error) {
	a := row.Audit
	entry := AuditEntry{
		ID:         a.ID,
		CreatedAt:  a.CreatedAt,
		Actor:      a.Actor,
		OnBehalfOf: a.OnBehalfOf,
		Action:     a.Action,
		Object:     a.Object,
		ObjectName: a.ObjectName,
		Workspace:  row.Workspace,
		RunStatus:  row.RunStatus,
	}
	err := json.Unmarshal(a.Details, &entry.Details)
	return entry, err
}
