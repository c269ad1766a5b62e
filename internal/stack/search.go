package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/fault"
	"github.com/stackyard/stackyard/internal/label"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
)

// A Filter narrows a list of stacks. What it leaves empty does not count.
type Filter struct {
	Workspace        string
	Item             string
	Status           *lifecycle.StackStatus
	Drift            *lifecycle.DriftStatus
	ExternalRef      string
	Ticket           string // the number of any of its ServiceNow tickets
	Name             string
	Search           string   // a part of the name, in any letter case
	Owner            string   // or "me"
	Labels           []string // each as key=value
	ExpiresBefore    *time.Time
	Live             bool
	AwaitingApproval bool
	Outdated         bool
}

// List returns stacks, newest first.
func (s *Service) List(ctx context.Context, actor access.Actor, f Filter, page store.Page) (list store.List[Stack], err error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return list, err
	}
	query := db.ListStacksParams{
		TenantID:         actor.TenantID,
		WorkspaceIds:     reach,
		Item:             f.Item,
		Status:           (*db.StackStatus)(f.Status),
		Drift:            (*db.DriftStatus)(f.Drift),
		ExternalRef:      f.ExternalRef,
		Ticket:           f.Ticket,
		Name:             f.Name,
		ExpiresBefore:    f.ExpiresBefore,
		Live:             f.Live,
		AwaitingApproval: f.AwaitingApproval,
		Outdated:         f.Outdated,
		Before:           page.Cursor,
		MaxRows:          page.Rows(),
	}
	var faults fault.Fields
	query.Owners = ownersFor(actor, f.Owner, &faults)
	if labels := label.Parse("label", f.Labels, &faults); len(labels) > 0 {
		query.Labels, _ = json.Marshal(labels) // strings always encode
	}
	if faults != nil {
		return list, faults.Err()
	}
	if search := strings.TrimSpace(f.Search); search != "" {
		query.NamePattern = "%" + likeEscaper.Replace(search) + "%"
	}
	query.WorkspaceID, err = s.findWorkspaceID(ctx, actor, f.Workspace)
	if err != nil {
		return list, err
	}
	described, err := s.db.List(ctx, query)
	if err != nil {
		return list, err
	}
	cursorOf := func(d stacktx.Described) string { return d.Stack.ID }
	return store.NewList(page, described, cursorOf, func(d stacktx.Described) (Stack, error) { return showStack(ctx, s.db.Reader, d) })
}

// likeEscaper makes text stand for itself in a pattern of LIKE.
var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// ownersFor returns the subjects that a filter's owner stands for, or nil for all.
func ownersFor(actor access.Actor, owner string, faults *fault.Fields) []string {
	switch owner {
	case "":
		return nil
	case "me":
		if actor.OnBehalfOf != "" {
			return []string{actor.OnBehalfOf}
		}
		return append([]string{actor.Name}, actor.Groups...)
	case access.ServiceName:
		return []string{owner}
	default:
		return []string{access.ReadSubject("owner", owner, faults)}
	}
}

// findWorkspaceID returns "" for "", and for a name that no workspace has an id that none has.
func (s *Service) findWorkspaceID(ctx context.Context, actor access.Actor, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	w, err := s.db.Queries.FindWorkspace(ctx, actor.TenantID, name)
	if store.IsMissing(err) {
		return "none", nil
	}
	if err != nil {
		return "", fmt.Errorf("read workspace: %w", err)
	}
	return w.ID, nil
}

// A RunFilter narrows the runs of all stacks. What it leaves empty does not count.
type RunFilter struct {
	Workspace    string
	Status       lifecycle.RunStatus
	Action       lifecycle.Action
	BatchID      string
	Since, Until *time.Time // when they were asked for
}

// SearchRuns returns runs across stacks, newest first. A component's run is a part of its root, and is not listed.
func (s *Service) SearchRuns(ctx context.Context, actor access.Actor, f RunFilter, page store.Page) (list store.List[Run], err error) {
	runs, err := s.searchRuns(ctx, actor, f, page.Cursor, page.Rows())
	if err != nil {
		return list, err
	}
	return s.pageOf(ctx, runs, page)
}

func (s *Service) searchRuns(ctx context.Context, actor access.Actor, f RunFilter, before string, most int32) ([]*lifecycle.Run, error) {
	reach, err := actor.Reach(access.View)
	if err != nil {
		return nil, err
	}
	query := db.SearchRunsParams{TenantID: actor.TenantID, WorkspaceIds: reach, BatchID: f.BatchID, Before: before, MaxRows: most}
	query.WorkspaceID, err = s.findWorkspaceID(ctx, actor, f.Workspace)
	if err != nil {
		return nil, err
	}
	if f.Status != "" {
		query.Status = new(db.RunStatus(f.Status))
	}
	if f.Action != "" {
		query.Actions = append([]string{}, lifecycle.ShownAs(f.Action)...)
	}
	if f.Since != nil {
		query.Since = store.IDAt("run", f.Since.Add(-time.Microsecond))
	}
	if f.Until != nil && before == "" {
		query.Before = store.IDAt("run", *f.Until)
	}
	return s.db.SearchRuns(ctx, query)
}
