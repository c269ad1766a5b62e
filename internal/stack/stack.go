// Package stack has what people do to stacks and runs. Each call takes an Actor, and each verb has a file of its own.
//
// Package lifecycle has the rules, and package runner what workers do.
package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackyard/stackyard/internal/access"
	"github.com/stackyard/stackyard/internal/catalog"
	"github.com/stackyard/stackyard/internal/lifecycle"
	"github.com/stackyard/stackyard/internal/seal"
	"github.com/stackyard/stackyard/internal/stack/internal/stacktx"
	"github.com/stackyard/stackyard/internal/stack/outdated"
	"github.com/stackyard/stackyard/internal/store"
	"github.com/stackyard/stackyard/internal/store/db"
	"github.com/stackyard/stackyard/internal/workspace"
)

// A Service serves people.
type Service struct {
	db         *stacktx.DB
	items      *catalog.Service
	workspaces *workspace.Service
}

// NewService returns a Service.
func NewService(s *store.Store, keys *seal.Keys, items *catalog.Service, workspaces *workspace.Service) *Service {
	return &Service{db: stacktx.New(s, keys, items, workspaces), items: items, workspaces: workspaces}
}

// A Stack is a stack as people see it.
type Stack struct {
	ID                 string
	Name               string
	Workspace          string
	Item               string
	Version            string
	Inputs             map[string]json.RawMessage // secrets masked
	ExternalRef        string
	Owner              string
	Status             lifecycle.StackStatus
	Run                Run // its current one
	ProtectedBy        string
	ParentID           string // of an owned component
	Shared             bool
	Retained           bool
	OutputsStale       bool // its last apply did not succeed, so its outputs are from before that
	Drift              lifecycle.DriftState
	ExpiresAt          *time.Time
	ExpiryHeld         string // why it is past its time, and not being destroyed
	TerraformWorkspace string
	CreatedAt          time.Time

	Dependencies map[string]string // the ids of their stacks, by name
	VisibleTo    []string          // the names of other workspaces
	OutdatedBy   []string

	IsLive bool
	IsBusy bool // its current run keeps it from taking another

	ownership access.Ownership
}

// Permits fails unless the actor has a permission on the stack. With it, a page offers only what can be done.
func (s Stack) Permits(actor access.Actor, p access.Permission) error {
	return actor.MayOn(p, s.ownership)
}

// Get returns a stack.
func (s *Service) Get(ctx context.Context, actor access.Actor, id string) (Stack, error) {
	described, err := s.db.Describe(ctx, actor, id)
	if err != nil {
		return Stack{}, err
	}
	return showStack(ctx, s.db.Reader, described)
}

// A Filter narrows a list of stacks. What it leaves empty does not count.
type Filter struct {
	Workspace        string
	Item             string
	Status           *lifecycle.StackStatus
	Drift            *lifecycle.DriftStatus
	ExternalRef      string
	Ticket           string // the number of any of its ServiceNow tickets
	Name             string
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
		Live:             f.Live,
		AwaitingApproval: f.AwaitingApproval,
		Outdated:         f.Outdated,
		Before:           page.Cursor,
		MaxRows:          page.Rows(),
	}
	if f.Workspace != "" {
		w, err := s.db.Queries.FindWorkspace(ctx, actor.TenantID, f.Workspace)
		if store.IsMissing(err) {
			return list, nil
		}
		if err != nil {
			return list, fmt.Errorf("read workspace: %w", err)
		}
		query.WorkspaceID = w.ID
	}
	described, err := s.db.List(ctx, query)
	if err != nil {
		return list, err
	}
	cursorOf := func(d stacktx.Described) string { return d.Stack.ID }
	return store.NewList(page, described, cursorOf, func(d stacktx.Described) (Stack, error) { return showStack(ctx, s.db.Reader, d) })
}

func showStack(ctx context.Context, r stacktx.Reader, d stacktx.Described) (Stack, error) {
	run, err := showRun(ctx, r, d.Run)
	if err != nil {
		return Stack{}, err
	}
	inputs := d.Stack.Inputs.Redacted().Plain()
	for name, value := range inputs {
		if value == nil {
			inputs[name] = json.RawMessage(`"` + seal.Hidden + `"`)
		}
	}
	s := d.Stack
	outdatedBy := s.OutdatedBy
	if d.NeedsRecheck {
		outdatedBy, err = outdated.Find(ctx, r, s)
		if err != nil {
			return Stack{}, err
		}
	}
	visibleTo, err := nameWorkspaces(ctx, r, s)
	if err != nil {
		return Stack{}, err
	}
	return Stack{
		ID:                 s.ID,
		Name:               s.Name,
		Workspace:          d.Workspace,
		Item:               s.Item,
		Version:            s.Version,
		Inputs:             inputs,
		ExternalRef:        s.ExternalRef,
		Owner:              s.Owner,
		Status:             s.Status,
		Run:                run,
		ProtectedBy:        s.ProtectedBy,
		ParentID:           s.ParentID,
		Shared:             s.Kind == lifecycle.SharedComponent,
		Retained:           s.Retained,
		OutputsStale:       s.OutputsState != nil,
		Drift:              s.Drift,
		ExpiresAt:          s.Expiry.At,
		ExpiryHeld:         s.Expiry.HeldBecause,
		TerraformWorkspace: s.TerraformWorkspace,
		CreatedAt:          s.CreatedAt,
		Dependencies:       s.Dependencies.StackIDs(),
		VisibleTo:          visibleTo,
		OutdatedBy:         outdatedBy,
		IsLive:             s.IsLive(),
		IsBusy:             d.Run.IsBusy(),
		ownership:          s.Ownership(),
	}, nil
}

// changeStack calls change with a stack under its lock. Whatever may lock its components too must say so.
func (s *Service) changeStack(ctx context.Context, actor access.Actor, p access.Permission, id string, locks lockScope, change func(*stacktx.Tx, *lifecycle.Stack) error) error {
	unlocked, err := s.db.PermittedStack(ctx, actor, p, id)
	if err != nil {
		return err
	}
	return s.db.InTx(ctx, actor, func(tx *stacktx.Tx) error {
		if locks == withTree {
			if err := tx.LockTrees(ctx, unlocked.WorkspaceID); err != nil {
				return err
			}
		}
		stack, err := tx.Lock(ctx, id)
		if err != nil {
			return err
		}
		return change(tx, stack)
	})
}

// A lockScope says whether a change may go on to lock the other stacks of a tree.
type lockScope int

const (
	stackAlone lockScope = iota
	withTree
)
