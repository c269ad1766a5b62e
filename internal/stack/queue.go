package stack

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/tenant"
)

// A draft is a run that has passed its checks, and is yet to be recorded.
type draft struct {
	id      string // by default a new one
	action  Action
	version *catalog.Version
	inputs  seal.Values
	options options

	preview, aside, scheduled bool

	parent  *db.Run // that coordinates it
	address string  // of its component within the parent's stack; empty for that stack's own module
}

// start records a run on a stack that admits it, and sets it going.
func (s *Service) start(ctx context.Context, l *locked, d draft) error {
	if err := s.follow(ctx, l, d); err != nil {
		return err
	}
	return l.enqueue(ctx)
}

// follow records a run as the next of its stack. Unless it is aside, it ends those that give way to it.
func (s *Service) follow(ctx context.Context, l *locked, d draft) error {
	d.id = store.NewID("run")
	if !d.aside {
		if err := l.makeWay(ctx, d.id); err != nil {
			return err
		}
	}
	if err := s.recordRun(ctx, l, d); err != nil {
		return err
	}
	// A user's coordinator decides for itself when the last has let go.
	l.stack.Leaving = l.stack.Leaving || d.action == Destroy && d.parent == nil && !d.aside
	return l.saveStack(ctx)
}

func (l *locked) makeWay(ctx context.Context, nextID string) error {
	return l.eachOpenRun(ctx, func() error {
		switch {
		case l.run.Status == AwaitingApproval:
			return l.move(ctx, Superseded, "Superseded by run "+nextID+nothingApplied(l.run))
		case l.run.Scheduled:
			return l.stop(ctx, givingWay, true) // it writes nothing, so killing it loses nothing
		default:
			return nil
		}
	})
}

// recordRun stores a run with its event and its audit entry. The caller saves the stack.
func (s *Service) recordRun(ctx context.Context, l *locked, d draft) (err error) {
	key := db.Run{TenantID: l.stack.TenantID, ID: d.id}
	row := db.CreateRunParams{
		TenantID: key.TenantID, ID: d.id, StackID: l.stack.ID, WorkspaceID: l.stack.WorkspaceID,
		Action: d.action, Preview: d.preview, Aside: d.aside, Scheduled: d.scheduled, Version: d.version.Name,
		Status: Queued, Message: "Waiting for a worker.", StackWas: l.stack.Status, RequestedBy: l.actor.Name, RequestedFor: l.actor.OnBehalfOf, PreapprovedBy: l.actor.ApprovedBy,
		Inputs: s.keys.SealJSON(runAt("runs.inputs", key), d.inputs), Options: s.keys.SealJSON(runAt("runs.options", key), d.options),
	}
	if d.action == Create {
		row.StackWas = db.StackStatusFailed // if the first run never applies, what is left is a stack that failed
	}
	if p := d.parent; p != nil {
		row.ParentID, row.RootID, row.Path = &p.ID, rootOf(*p), within(p.Path, d.address)
		row.RequestedBy, row.RequestedFor, row.PreapprovedBy = p.RequestedBy, p.RequestedFor, p.PreapprovedBy
	}
	if row.Coordinates, err = d.coordinates(ctx, l); err != nil {
		return err
	} else if row.Coordinates {
		row.Status, row.Message = Waiting, "Waiting on components."
	}
	if l.run, err = l.CreateRun(ctx, row); err != nil {
		return fmt.Errorf("record run: %w", err)
	}
	if !d.aside {
		l.stack.RunID, l.stack.Status = d.id, stackStatus(l.run)
	}
	if err := l.record(ctx, "run."+string(row.Status)); err != nil || d.scheduled || d.parent != nil {
		return err
	}
	return l.audit(ctx, d.auditedAs(), tenant.Details{
		"item": l.stack.Item, "version": d.version.Name, "external_ref": l.stack.ExternalRef, "preapproved_by": l.actor.ApprovedBy,
		"imports": strings.TrimPrefix(strconv.Itoa(len(d.options.Imports)), "0"),
	})
}

// coordinates reports whether the run has components to see to: those of its version, or those that the stack still has.
func (d draft) coordinates(ctx context.Context, l *locked) (bool, error) {
	switch {
	case d.parent != nil && d.address == "", d.action == Rollback, d.action == Abandon:
		return false, nil
	case d.version.Schema.Coordinates(), l.stack.Outputs != nil:
		return true, nil
	case d.action == Create:
		return false, nil
	default:
		return l.HasLinks(ctx, l.stack.TenantID, l.stack.ID)
	}
}

func (d draft) auditedAs() string {
	if d.preview {
		return "stack.preview"
	}
	return "stack." + string(d.action)
}

// within joins two addresses, of which either may be empty.
func within(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }
